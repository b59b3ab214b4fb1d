from core.test_storage import *  # noqa: F403

del test_the_owner_sees_exports_erases_and_imports_an_apps_data  # noqa: F821 (it needs a download)
