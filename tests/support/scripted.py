import pytest

from panelhost.testing.model import ScriptedModel


@pytest.fixture
def model(host):
    """A scripted model that the host is pointed at."""
    with ScriptedModel() as started:
        host.env |= started.env
        yield started
