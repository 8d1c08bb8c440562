"""JSON-RPC lines. What we do not change stays the bytes that it was."""

import hashlib
import re
from typing import Any

import msgspec
from msgspec import Raw, Struct

_MARKUP = re.compile(r"[\\`*_\[\]<>&~$]")
_fields = msgspec.json.Decoder(dict[str, Raw]).decode
_items = msgspec.json.Decoder(list[Raw]).decode
encode = msgspec.json.encode


class Envelope(Struct):
    id: str | int | None = None
    method: str | None = None
    params: Raw = Raw(b"{}")
    result: Raw = Raw()  # empty for an error


envelope = msgspec.json.Decoder(Envelope).decode


def label(id: str) -> str:
    """An agent's id may be any string, and Habitus takes only short, printable ones."""
    return hashlib.sha256(id.encode(errors="surrogatepass")).hexdigest()


def request(id: str | int, method: str, params: object) -> bytes:
    return encode({"jsonrpc": "2.0", "id": id, "method": method, "params": params})


def error(id: str | int, text: str) -> bytes:
    return encode({"jsonrpc": "2.0", "id": id, "error": {"code": -32603, "message": text}})


def result(id: str | int, value: object) -> bytes:
    return encode({"jsonrpc": "2.0", "id": id, "result": value})


def message(session: str, text: str) -> bytes:
    """Shown as the agent's own words, since the protocol has no others. The model never sees it."""
    update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}
    params = {"sessionId": session, "update": update}
    return encode({"jsonrpc": "2.0", "method": "session/update", "params": params})


def aside(session: str, text: str) -> bytes:
    """A paragraph of its own. It may quote a command, which must not be drawn as Markdown."""
    return message(session, "\n\n" + _MARKUP.sub(r"\\\g<0>", text) + "\n\n")


def extended(document: bytes | Raw, path: tuple[str, ...], more: list[Any]) -> Raw:
    """The document, with `more` at the end of the list that `path` leads to."""
    if not path:
        return Raw(encode([*_items(document), *more]))
    fields = _fields(document)
    return Raw(encode({**fields, path[0]: extended(fields[path[0]], path[1:], more)}))
