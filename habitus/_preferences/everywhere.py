"""The way to a user's scope for everywhere, which is no workspace."""

from habitus_actors.preferences.state import everywhere_of, names_of_everywhere
from habitus_codecs.identity import Lineage

from .._gateway.client import ScopeClient


def client_for_everywhere(client: ScopeClient) -> ScopeClient:
    there = ScopeClient(client.gateway, client.subject, names_of_everywhere(client.names))
    there.id = everywhere_of(client.id)
    return there


def is_everywhere(client: ScopeClient) -> bool:
    return client.names.workspace == "*"


def principal(client: ScopeClient, lineage: Lineage) -> bytes:
    """A lineage's digest differs from scope to scope. This one is the same in all of a user's."""
    return client.gateway.digests.lineage(names_of_everywhere(client.names), lineage)
