import pytest

from support.scripted import model  # noqa: F401


@pytest.fixture
def host(host):
    host.options.append("--samples")
    return host
