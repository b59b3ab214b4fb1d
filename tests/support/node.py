import os
import shutil

import pytest

needs_node = pytest.mark.skipif(not shutil.which("npm") and os.environ.get("CI") != "true", reason="needs Node")
