"""An MCP server on standard input with one tool. The SDK's own would take a second to start."""

import json
import sys

from script import for_real

TOOL = {"name": "remote", "description": "Runs on a server.", "inputSchema": {"type": "object"}}

for line in sys.stdin:
    request = json.loads(line)
    match request["method"]:
        case "initialize":
            version = request["params"]["protocolVersion"]
            result = {"protocolVersion": version, "capabilities": {"tools": {}}}
            reply = {"result": result | {"serverInfo": {"name": "sample", "version": "1"}}}
        case "tools/list":
            reply = {"result": {"tools": [TOOL]}}
        case "tools/call":
            reply = {"result": {"content": [{"type": "text", "text": for_real("remote")}]}}
        case _:
            reply = {"error": {"code": -32601, "message": "no such method"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply), flush=True)
