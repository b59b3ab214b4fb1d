from core.test_bridge import *  # noqa: F403
