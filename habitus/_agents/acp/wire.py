"""Reads and writes JSON-RPC lines. What the proxy does not change stays the bytes that it was."""

import hashlib
import re
from typing import Any

import msgspec
from msgspec import Raw, Struct

_MARKUP = re.compile(r"[\\`*_\[\]<>&~$]")
_decode_fields = msgspec.json.Decoder(dict[str, Raw]).decode
_decode_items = msgspec.json.Decoder(list[Raw]).decode
encode = msgspec.json.encode


class Envelope(Struct):
    """A request, a notification or a response, with its contents left undecoded."""

    id: str | int | None = None
    method: str | None = None
    params: Raw = Raw(b"{}")
    result: Raw = Raw()  # empty for an error


envelope = msgspec.json.Decoder(Envelope).decode


def label(id: str) -> str:
    """Return an id that Habitus takes.

    An agent's may be any string, and Habitus needs a short, printable one.
    """
    return hashlib.sha256(id.encode(errors="surrogatepass")).hexdigest()


def request(id: str | int, method: str, params: object) -> bytes:
    return encode({"jsonrpc": "2.0", "id": id, "method": method, "params": params})


def error(id: str | int, text: str) -> bytes:
    return encode({"jsonrpc": "2.0", "id": id, "error": {"code": -32603, "message": text}})


def result(id: str | int, value: object) -> bytes:
    return encode({"jsonrpc": "2.0", "id": id, "result": value})


def message(session: str, text: str) -> bytes:
    """Return a line that shows text as the agent's words, since the protocol has no others.

    No model sees it.
    """
    update = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}
    params = {"sessionId": session, "update": update}
    return encode({"jsonrpc": "2.0", "method": "session/update", "params": params})


def aside(session: str, text: str) -> bytes:
    """Return a `message` that is a paragraph of its own.

    Markdown is escaped, since it may quote a command.
    """
    return message(session, "\n\n" + _MARKUP.sub(r"\\\g<0>", text) + "\n\n")


def extended(document: bytes | Raw, path: tuple[str, ...], more: list[Any]) -> Raw:
    """Return the document with `more` added to the list that `path` leads to.

    Other values keep their bytes.
    """
    if not path:
        return Raw(encode([*_decode_items(document), *more]))
    fields = _decode_fields(document)
    return Raw(encode({**fields, path[0]: extended(fields[path[0]], path[1:], more)}))
