"""Reads across all of a user's scopes. Each is a few queries, however many scopes there are."""

from msgspec import Struct

from habitus_codecs.identity import Scope
from habitus_codecs.reports import Transition

from ..preferences import offers
from ..preferences.draft import Draft, Rulebook
from ..preferences.precedence import own_choice
from ..preferences.state import Change, everywhere_of
from . import states
from .scopes import named, view_scope
from .store import Read, Tx, under


class Place(Struct, frozen=True):
    """How one scope stands.

    Attributes:
        chosen: The explicit choices that were made in this very scope, by key.
        offered: What the scope's open offer would change, or nothing if no offer is open.
    """

    names: Scope
    paused: bool
    chosen: dict[str, str]
    offered: tuple[Change, ...]


class Places(Read[list[Place]], frozen=True):
    """Returns how each of a user's scopes stands, without any that is damaged or has no known name.

    A scope stores its names only beside evidence. `knows` has the names of further scopes, by digest.
    """

    rules: Rulebook
    owner: bytes
    now: int
    knows: dict[bytes, Scope]

    def run(self, tx: Tx) -> list[Place]:
        stored = tx.rows("SELECT id FROM keys WHERE id BETWEEN ? AND ?", *under(self.owner))
        ids = list({id for (id,) in stored if id != self.owner} | self.knows.keys())
        everywhere, *found = states.load(tx, everywhere_of(self.owner), *ids)
        places = []
        for id, own in zip(ids, found, strict=True):
            if own.state is None:
                continue
            if names := own.state.names or self.knows.get(id):
                draft = view_scope(tx, self.rules, id, own, everywhere, self.now)
                places.append(_place(names, own.paused, draft))
        return places


def _place(names: Scope, paused: bool, draft: Draft) -> Place:
    chosen = {key: value for key in draft.state.topics if (value := own_choice(draft, key))}
    is_offer_open = offers.ends(draft).get("offer", 0) > draft.now
    return Place(names, paused, chosen, offered=offers.changes(draft) if is_offer_open else ())


class Changes(Read[list[tuple[Scope, Transition]]], frozen=True):
    """Returns the history of all of a user's scopes, newest first. A damaged row is left out."""

    owner: bytes

    def run(self, tx: Tx) -> list[tuple[Scope, Transition]]:
        scopes = named(tx, self.owner)
        changes = []
        for id, body in tx.rows(
            "SELECT id, body FROM keys JOIN history ON vault = alias WHERE id BETWEEN ? AND ?"
            " ORDER BY serial DESC",
            *under(self.owner),
        ):
            if id in scopes:
                vault, names = scopes[id]
                if change := vault.open(body, Transition):
                    changes.append((names, change))
        return sorted(changes, key=lambda found: -found[1].at)
