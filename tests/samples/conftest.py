import pytest


@pytest.fixture
def host(host):
    host.options.append("--samples")
    return host
