"""Reads across all of a user's scopes. Each is a few queries, however many scopes there are."""

from msgspec import Struct

from habitus_codecs.identity import Scope
from habitus_codecs.reports import Transition

from ..preferences import offers
from ..preferences.draft import Rulebook
from ..preferences.precedence import own_choice
from ..preferences.state import Change, everywhere_of
from . import states
from .scopes import named, view_scope
from .store import Read, Tx, under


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
    """Every scope that holds evidence, and those that the caller `knows`. The others have no stored name."""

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
            if own.state and (names := own.state.names or self.knows.get(id)):
                d = view_scope(tx, self.rules, id, own, everywhere, self.now)
                chosen = {key: value for key in d.state.topics if (value := own_choice(d, key))}
                is_open = offers.ends(d).get("offer", 0) > self.now
                offered = offers.changes(d) if is_open else ()
                places.append(Place(names, own.paused, chosen, offered))
        return places


class Changes(Read[list[tuple[Scope, Transition]]], frozen=True):
    """The history of every scope, newest first. A damaged row is left out."""

    owner: bytes

    def run(self, tx: Tx) -> list[tuple[Scope, Transition]]:
        scopes = named(tx, self.owner)
        changes = []
        for id, body in tx.rows(
            "SELECT id, body FROM keys JOIN history ON vault = alias WHERE id BETWEEN ? AND ?"
            " ORDER BY serial DESC",
            *under(self.owner),
        ):
            if id in scopes and (change := scopes[id][0].open(body, Transition)):
                changes.append((scopes[id][1], change))
        return sorted(changes, key=lambda found: -found[1].at)
