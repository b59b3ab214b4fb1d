from core import test_sandbox
from core.test_sandbox import *  # noqa: F403

del test_webrtc_is_blocked  # noqa: F821
del test_downloads_work  # noqa: F821 (Playwright does not report Firefox's downloads)


def test_webrtc_is_open_as_the_security_page_says(host, site):
    host.panel("demo")
    assert test_sandbox.reaches_by_webrtc(host.open("demo").frame, site)
