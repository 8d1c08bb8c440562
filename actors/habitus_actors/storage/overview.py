"""Reads across all of a user's scopes. Each is a few queries, however many scopes there are."""

from msgspec import Struct

from habitus_codecs.identity import Scope
from habitus_codecs.reports import Transition

from ..preferences import offers
from ..preferences.draft import Rulebook
from ..preferences.precedence import own_choice
from ..preferences.state import Change, everywhere_of
from . import states
from .scopes import glance
from .store import Read, Tx, under
from .vaults import Vault


class Place(Struct, frozen=True):
    """How one scope stands.

    Attributes:
        chosen: Its own explicit choices, by key.
        offered: What its open offer would change.
    """

    names: Scope
    paused: bool
    chosen: dict[str, str]
    offered: tuple[Change, ...]


class Places(Read[list[Place]], frozen=True):
    """Every scope that holds evidence, the one for everywhere included."""

    rules: Rulebook
    owner: bytes
    now: int

    def run(self, tx: Tx) -> list[Place]:
        ids = [id for (id,) in tx.rows("SELECT id FROM keys WHERE id BETWEEN ? AND ?", *under(self.owner))]
        everywhere, *found = states.load(tx, everywhere_of(self.owner), *ids)
        places = []
        for id, own in zip(ids, found, strict=True):
            if own.state and own.state.names:
                d = glance(tx, self.rules, id, own, everywhere, self.now)
                chosen = {key: value for key in d.state.topics if (value := own_choice(d, key))}
                is_open = offers.ends(d).get("offer", 0) > self.now
                offered = offers.changes(d) if is_open else ()
                places.append(Place(own.state.names, own.paused, chosen, offered))
        return places


class _Names(Struct):
    """The one field of a scope's state that `Changes` needs."""

    names: Scope | None = None


class Changes(Read[list[tuple[Scope, Transition]]], frozen=True):
    """The history of every scope, newest first. A damaged row is left out."""

    owner: bytes

    def run(self, tx: Tx) -> list[tuple[Scope, Transition]]:
        scopes = {}
        for alias, key, body in tx.rows(
            "SELECT alias, key, body FROM keys JOIN scopes ON vault = alias WHERE id BETWEEN ? AND ?",
            *under(self.owner),
        ):
            vault = Vault(alias, key)
            if (state := vault.open(body, _Names)) and state.names:
                scopes[alias] = vault, state.names
        changes = []
        for alias, body in tx.rows(
            "SELECT alias, body FROM keys JOIN history ON vault = alias WHERE id BETWEEN ? AND ?"
            " ORDER BY serial DESC",
            *under(self.owner),
        ):
            if alias in scopes and (change := scopes[alias][0].open(body, Transition)):
                changes.append((scopes[alias][1], change))
        return sorted(changes, key=lambda found: -found[1].at)
