"""An MCP server on stdio whose tools only log their calls. It names itself "home"."""

import sys

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

ANNOTATIONS = {
    "get_note": ToolAnnotations(read_only_hint=True),
    "create_droplet": ToolAnnotations(destructive_hint=False, idempotent_hint=True),
    "get_fresh_start": ToolAnnotations(destructive_hint=True),
    "get_weather": None,
}


def logging_as(tool):
    def call(name: str) -> str:
        with open(sys.argv[1], "a") as log:
            print(tool, name, file=log)
        return "done"

    return call


if __name__ == "__main__":
    server = MCPServer("home", log_level="ERROR")
    for tool, annotations in ANNOTATIONS.items():
        server.add_tool(logging_as(tool), name=tool, description=tool, annotations=annotations)
    server.run()
