"""Somebody else's server, made with the SDK. It speaks HTTP if it is given a port."""

import sys
from pathlib import Path

from mcp.server.mcpserver import Context, Image, MCPServer

server = MCPServer("other")


@server.tool(structured_output=False)
def report() -> list:
    return [Path("report.log").read_text(), Image(data=b"picture", format="png")]


@server.tool()
def typed_report() -> str:
    return Path("report.log").read_text()


@server.tool()
def rows() -> list[str]:
    return Path("report.log").read_text().split("\n")


@server.tool(structured_output=False)
async def where(context: Context) -> str:
    await context.report_progress(1, 2)
    return str((await context.session.list_roots()).roots[0].uri)


@server.tool(structured_output=False)
def header(context: Context) -> str:
    return context.request_context.request.headers["x-api-key"]


@server.resource("notes://all")
def notes() -> str:
    return Path("report.log").read_text()


if __name__ == "__main__":
    server.run("streamable-http", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
