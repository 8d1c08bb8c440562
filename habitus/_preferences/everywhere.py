"""The way to a user's scope for everywhere, which holds their choices for all workspaces."""

from habitus_actors.preferences.state import everywhere_of, names_of_everywhere
from habitus_codecs.identity import Lineage

from .._gateway.client import ScopeClient


def client_for_everywhere(client: ScopeClient) -> ScopeClient:
    """Return a client for the same subject and user, aimed at the user's scope for everywhere."""
    everywhere = ScopeClient(client.gateway, client.subject, names_of_everywhere(client.names))
    everywhere.id = everywhere_of(client.id)
    return everywhere


def is_everywhere(client: ScopeClient) -> bool:
    return client.names.workspace == "*"


def principal(client: ScopeClient, lineage: Lineage) -> bytes:
    """Return the digest by which the user's scope for everywhere knows this lineage.

    A lineage's digest differs from scope to scope, so each scope also stores this one, which they can
    compare.
    """
    return client.gateway.digests.lineage(names_of_everywhere(client.names), lineage)
