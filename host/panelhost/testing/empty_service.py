"""Lists the tools of a service that a test has made up, so that the agent can offer them. Stand-ins do the work."""

import json
import sys

if __name__ == "__main__":
    tools = [{"name": name, "inputSchema": {"type": "object"}} for name in sys.argv[1:]]
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            result = {"capabilities": {"tools": {}}, "tools": tools}  # it answers `initialize` and `tools/list` alike
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
