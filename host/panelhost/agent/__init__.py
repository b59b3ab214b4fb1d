"""An agent runtime: a model, tools, skills and sessions. It needs no web host."""

from panelhost.agent.config import (
    AgentConfig,
    GenerationConfig,
    LimitsConfig,
    McpServerConfig,
    ProviderConfig,
    RuntimeConfig,
)
from panelhost.agent.events import DEFAULT_STREAM_QUEUE_SIZE, AgentEvent, AsyncEventStream
from panelhost.agent.history import MessageHistory
from panelhost.agent.results import AgentError, AgentRunResult
from panelhost.agent.runtime import Runtime, from_config
from panelhost.agent.tools import Tool, ToolApprovalDecision, ToolApprovalRequest

__all__ = [
    "DEFAULT_STREAM_QUEUE_SIZE",
    "AgentConfig",
    "AgentError",
    "AgentEvent",
    "AgentRunResult",
    "AsyncEventStream",
    "GenerationConfig",
    "LimitsConfig",
    "McpServerConfig",
    "MessageHistory",
    "ProviderConfig",
    "Runtime",
    "RuntimeConfig",
    "Tool",
    "ToolApprovalDecision",
    "ToolApprovalRequest",
    "from_config",
]
