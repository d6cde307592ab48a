"""Somebody else's MCP server, on stdio. Its one tool, `report`, returns the file named on the command line."""

import json
import sys
from pathlib import Path


def answer(request):
    match request["method"]:
        case "initialize":
            version, info = request["params"]["protocolVersion"], {"name": "other", "version": "1"}
            return {"result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": info}}
        case "tools/list":
            tool = {"name": "report", "description": "The build log", "inputSchema": {"type": "object"}}
            return {"result": {"tools": [tool]}}
        case "tools/call":
            return {"result": {"content": [{"type": "text", "text": Path(sys.argv[1]).read_text()}]}}
    return {"error": {"code": -32601, "message": "Method not found"}}


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer(request)}), flush=True)
