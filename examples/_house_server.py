"""The MCP server of `fastapi_assistant.py`: a pretended house, on stdio."""

from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("house", log_level="ERROR")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def weather(city: str) -> str:
    """Look up the weather."""
    return f"It is sunny in {city}."


@server.tool(annotations=ToolAnnotations(destructive_hint=False, idempotent_hint=True))
def light(room: str) -> str:
    """Switch on a room's light."""
    return f"The light in the {room} is on."


@server.tool(annotations=ToolAnnotations(destructive_hint=True))
def unlock(door: str) -> str:
    """Unlock a door."""
    return f"The {door} door is unlocked."


server.run()
