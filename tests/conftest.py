from contextlib import closing

import pytest
from hypothesis import settings
from playwright.sync_api import expect

from support.probe import install_probe
from support.site import Site

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
expect.set_options(timeout=30_000)


@pytest.fixture
def app(host):
    """An open app, `demo`, that holds every action of the probe service."""
    host.panel("demo", actions=install_probe(host))
    return host.open("demo")


@pytest.fixture
def site():
    with closing(Site()) as started:
        yield started
