"""The OpenAI Agents SDK's many kinds of call, each as a tool's name and arguments."""

import json
import shlex
from typing import Any, Literal, NamedTuple

from agents import ToolApprovalItem
from pydantic import BaseModel

_HEADERS = {"create_file": "Add File", "update_file": "Update File", "delete_file": "Delete File"}


class ItemCall(NamedTuple):
    """A call as Habitus reads it.

    Attributes:
        args: None if the call has no plain arguments. It then has no signature, and is asked about.
        release: When learning may release the call. Only wide signatures know the SDK's own tools.
        also: Other pairs of a tool's name and arguments, by which a deny rule may know the call.
    """

    tool: str
    args: object
    release: Literal["always", "wide", "never"] = "always"
    also: tuple[tuple[str, object], ...] = ()


def read_item(item: ToolApprovalItem) -> ItemCall:
    """Translate one of the SDK's calls. A kind that is not known gets no arguments, so it is asked about."""
    name = item.qualified_name or item.name or ""
    match fields(item.raw_item):
        case {"type": "function_call", "arguments": arguments}:
            args = parsed(arguments)
            if server := server_of(item):  # Two servers may offer tools of one name.
                return ItemCall(f"mcp__{server}__{name}", args, also=((name, args),))
            return ItemCall(name, args)
        case {"type": "mcp_approval_request", "server_label": server, "arguments": arguments}:
            args = parsed(arguments)
            return ItemCall(name, None, also=((name, args), (f"mcp__{server}__{name}", args)))
        case {"type": "shell_call", "action": {"commands": [str(command)]}}:
            return ItemCall(name, {"command": command}, release="wide")
        case {"type": "shell_call", "action": {"commands": [*commands]}}:
            # Only the executor knows whether these share a shell, so they are not one script.
            each = tuple((name, {"command": command}) for command in commands)
            args = {"command": "\n".join(map(str, commands)), "commands": commands}
            return ItemCall(name, args, release="never", also=each)
        case {"type": "local_shell_call", "action": {"command": [*words]}}:
            return ItemCall(name, None, also=(("shell", {"command": shlex.join(words)}),))
        case {"type": "custom_tool_call", "name": "apply_patch", "input": str(patch)}:
            return ItemCall(name, {"command": patch}, release="wide")
        case {"type": "apply_patch_call", "operations": [_, *_] as operations}:
            return ItemCall(name, None, also=tuple((name, _as_patch(each)) for each in operations))
        case {"type": "apply_patch_call", "operation": dict(operation)}:
            return ItemCall(name, _as_patch(operation), release="wide")
    return ItemCall(name, None)


def server_of(item: ToolApprovalItem) -> str | None:
    """Return the name of the local MCP server whose tool is called, or None for any other tool."""
    return item.tool_origin.mcp_server_name if item.tool_origin else None


def fields(raw: Any) -> dict[str, Any]:
    """Return the fields of a raw item, which the SDK gives as a pydantic model or as a dict."""
    return raw.model_dump(exclude_none=True) if isinstance(raw, BaseModel) else dict(raw)


def _as_patch(operation: dict[str, Any]) -> dict[str, str] | None:
    """Write one file operation as the arguments of the textual `apply_patch` tool.

    Return None if that format cannot say exactly what the operation does.
    """
    match {key: value for key, value in operation.items() if value is not None}:
        case {"type": str(kind), "path": str(path), **rest} if kind in _HEADERS and set(rest) <= {"diff"}:
            if path.isprintable() and path == path.strip():
                diff = [str(rest["diff"]).removesuffix("\n")] if rest.get("diff") else []
                lines = ["*** Begin Patch", f"*** {_HEADERS[kind]}: {path}", *diff, "*** End Patch"]
                return {"command": "\n".join(lines)}
    return None


def parsed(arguments: str) -> Any:
    """Return a call's arguments from their JSON, or the text itself if it is not JSON."""
    try:
        return json.loads(arguments or "{}")
    except (ValueError, RecursionError):
        return arguments
