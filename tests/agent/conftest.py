import pytest

from panelhost.agent import Runtime, Tool
from panelhost.testing.model import ScriptedModel


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """No test may see the developer's own model or key."""
    for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY", "PANELHOST_MODEL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PANELHOST_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def model(private_home, monkeypatch):
    with ScriptedModel() as model:
        for name, value in model.env.items():
            monkeypatch.setenv(name, value)
        yield model


@pytest.fixture
async def runtime(model):
    numbers = {
        "type": "object",
        "properties": {"a": {"type": "number"}, "b": {"type": "number"}},
        "required": ["a", "b"],
    }
    async with Runtime(
        tools=[Tool("divide", "Divide a by b.", lambda given: given["a"] / given["b"], numbers)]
    ) as runtime:
        yield runtime
