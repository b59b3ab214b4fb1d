"""Here `host` drives the system's Firefox, through WebDriver BiDi."""

import os
import shutil
from contextlib import closing

import pytest
from playwright.sync_api import sync_playwright

from panelhost.testing import Host

# Stock Firefox cannot emulate media features.
NO_EMULATION = dict.fromkeys(("color_scheme", "reduced_motion", "forced_colors", "contrast"), "null")
# No name resolves, so that the browser's own background requests go nowhere.
PREFERENCES = {"network.dns.disabled": True, "media.peerconnection.ice.loopback": True}


@pytest.fixture(scope="module")
def firefox():
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Firefox is not installed.")
    with sync_playwright() as playwright:
        launched = playwright.firefox.launch(
            channel="moz-firefox", executable_path=program, firefox_user_prefs=PREFERENCES
        )
        with closing(launched):
            yield launched


@pytest.fixture
def host(tmp_path, firefox):
    with closing(Host(tmp_path, lambda: firefox.new_context(**NO_EMULATION))) as started:
        yield started
