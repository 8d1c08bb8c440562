"""The full export: all that is held on one user, as one JSON document."""

import json
import re
from typing import Any

from msgspec import Struct

from habitus_actors.preferences.state import everywhere_of
from habitus_actors.storage.users import Holdings, Rows

from ._gateway.client import ScopeClient

FORMAT, VERSION = "habitus-user", 1


async def export(client: ScopeClient) -> str:
    """Return the JSON document of every row that is held on the client's user."""
    await client.allow("manage", "user:export")
    held = await client.gateway.store(Holdings(client.user))
    own = held.pop(client.user)
    document = {
        "format": FORMAT,
        "version": VERSION,
        "user": client.names.user,
        "exported_at": client.gateway.now(),
        "scopes": [_scope(id, rows) for id, rows in held.items()],
        "approvals": {
            "settings": next(iter(own["choices"]), None),
            "entries": own["entries"],
            "audit": own["audit"],
            "calls": own["pins"],
            "sessions": own["sessions"],
            "dead_calls": own["dead_calls"],
        },
        "memories": own["memories"],
        "dead_ids": own["dead_ids"],
        "host_operations": own["operations"],
        "outbox": own["outbox"],
    }
    return json.dumps(document, default=_plain, indent=2)


def _scope(id: bytes, rows: Rows) -> dict[str, Any]:
    """Return one scope's part of the document. A scope without evidence has no stored names."""
    state = next(iter(rows["scopes"]), None)
    names = state and state.names
    return {
        "id": id,
        "workspace": names.workspace if names else None,
        "preset": names.preset if names else None,
        "everywhere": id == everywhere_of(id),
        "state": state,
        "signals": rows["signals"],
        "history": rows["history"],
        "receipts": rows["receipts"],
        "proposals": rows["memories"],
        "outbox": rows["outbox"],
    }


def _plain(value: bytes | Struct) -> object:
    """Return bytes as hex, and a struct as all its fields, even those that its stored form leaves out.

    A field goes by its encoded name, in snake case, so that a rename in the code leaves the document alone.
    """
    if isinstance(value, bytes):
        return value.hex()
    names = zip(value.__struct_encode_fields__, value.__struct_fields__, strict=True)
    return {_snake_case(encoded): getattr(value, attribute) for encoded, attribute in names}


def _snake_case(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)
