"""MCP resources. Each belongs to a toolset."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from urllib.parse import unquote

from mcp import MCPError, types

from ctxmode.session.call import Call
from ctxmode.tools.memory import conversations, graph


@dataclass(frozen=True, slots=True)
class Resource:
    """One resource, or a template for many."""

    toolset: str
    uri: str
    description: str
    read: Callable[[Call, str], str]
    """Gets what stands for the URI's variable."""
    mime_type: str = "text/plain"

    @property
    def is_template(self) -> bool:
        return "{" in self.uri

    @property
    def name(self) -> str:
        return self.uri.split("/")[2]


RESOURCES = [
    Resource(
        "graph",
        graph.GRAPH_URI,
        "The knowledge graph, up to 1 MB of it.",
        lambda call, _: graph.read_graph(call, graph.PageArguments(budget=1_000_000)).text,
        "application/json",
    ),
    Resource(
        "conversations",
        "context://recent",
        "The last 50 messages of all workspaces.",
        lambda call, _: conversations.recent(call, None),
    ),
    Resource(
        "conversations", "context://workspace/{+path}", "The last 50 messages of one workspace.", conversations.recent
    ),
]


class Resources:
    """The resources of the toolsets that a server offers."""

    def __init__(self, toolsets: Collection[str]) -> None:
        self.offered = [resource for resource in RESOURCES if resource.toolset in toolsets]

    async def list_fixed(self, *_: object) -> types.ListResourcesResult:
        listed = [
            types.Resource(uri=one.uri, name=one.name, description=one.description, mime_type=one.mime_type)
            for one in self.offered
            if not one.is_template
        ]
        return types.ListResourcesResult(resources=listed)

    async def list_templates(self, *_: object) -> types.ListResourceTemplatesResult:
        listed = [
            types.ResourceTemplate(
                uri_template=one.uri, name=one.name, description=one.description, mime_type=one.mime_type
            )
            for one in self.offered
            if one.is_template
        ]
        return types.ListResourceTemplatesResult(resource_templates=listed)

    def read(self, call: Call, uri: str) -> types.ReadResourceResult:
        for one in self.offered:
            start = one.uri.partition("{")[0]
            if uri == one.uri or (one.is_template and uri.startswith(start)):
                text = one.read(call, unquote(uri.removeprefix(start)))
                return types.ReadResourceResult(
                    contents=[types.TextResourceContents(uri=uri, text=text, mime_type=one.mime_type)]
                )
        raise MCPError(types.INVALID_PARAMS, f"No such resource. Use: {', '.join(one.uri for one in self.offered)}.")
