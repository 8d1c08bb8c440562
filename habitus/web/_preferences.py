"""The rows of the preferences card. Each says how a value stands, so that the page has only to word it."""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from habitus_codecs.catalog import KEYS, PROMOTABLE, Catalog
from habitus_codecs.memory import MemoryRecord
from habitus_codecs.reports import Preference, Status

from ._words import Words, in_both, value_names

MEMORY = PROMOTABLE[0]
# With these standings a key is listed. The other keys wait behind "Add a preference".
_IN_USE = ("active", "held", "confirmed", "proposed", "sending", "gathering", "noted")


class Line(Struct, frozen=True, omit_defaults=True):
    """One value of a key.

    Attributes:
        standing: Its badge, as the name of a `state.*` text.
        notes: The names of the texts that explain it, after `why`.
        needs: What a memory proposal still lacks.
        until: When it expires, if it does.
        confidence: In percent, for what was inferred.
        again: The name of the button that chooses this value.
        inherited: It is the choice for all workspaces, and is changed there.
        instead: The value that applies here after its rollback.
    """

    value: str
    standing: str
    why: Words | None = None
    notes: tuple[str, ...] = ()
    needs: dict[str, int] = {}
    until: int | None = None
    confidence: int | None = None
    again: Literal["keep", "use", "renew", "again"] | None = None
    inherited: bool = False
    can_roll_back: bool = False
    instead: str | None = None


class Row(Struct, frozen=True):
    """One key. `values` are those that can be chosen, each with the library's words for it, if any."""

    key: str
    group: Literal["style", "habit", "other"]
    values: dict[str, Words | None]
    current: str
    in_use: bool
    lines: list[Line]


class Card(Struct, frozen=True):
    """What the library reports of one scope.

    Attributes:
        shared: The choices for all workspaces, paused or not. Empty for that scope itself.
        memories: This scope's records in the built-in memory.
    """

    catalog: Catalog
    status: Status
    preferences: Sequence[Preference]
    shared: Mapping[str, str]
    memories: Sequence[MemoryRecord]
    is_everywhere: bool

    def rows(self) -> list[Row]:
        """In the catalog's order, then memory, then any other key that has evidence."""
        spoken = [key for key, entry in self.catalog.entries.items() if entry.tier == "T1"]
        memory = [] if self.is_everywhere else [MEMORY]
        return [
            self._row(key) for key in dict.fromkeys([*spoken, *memory, *(p.key for p in self.preferences)])
        ]

    def _row(self, key: str) -> Row:
        own = [p for p in self.preferences if p.key == key]
        own.sort(key=lambda p: (p.state != "active", p.basis != "explicit", -p.confidence_bps))
        lines = [self._line(p) for p in own]
        if shared := self.shared.get(key):
            lines = self._with_inherited(key, shared, own, lines)
        if (
            key == MEMORY
            and not any(line.standing == "confirmed" for line in lines)
            and self._has("confirmed")
        ):
            others = [line for line in lines if line.value != PROMOTABLE[1]]
            lines = [Line(PROMOTABLE[1], "confirmed", notes=("proposal.outlived",)), *others]
        used = [line.value for line in lines if line.standing in _IN_USE]
        current = self.status.active.get(key) or next(iter(used), "")
        return Row(key, _group(key), value_names(self.catalog, key), current, bool(used), lines)

    def _with_inherited(self, key: str, shared: str, own: list[Preference], lines: list[Line]) -> list[Line]:
        """Each value is listed once: as this workspace's own choice if it is that, else as inherited."""
        chosen = next((p.value for p in own if _is_chosen(p)), None)
        if chosen == shared:
            return [replace(lines[0], notes=(*lines[0].notes, "inherited.too")), *lines[1:]]
        notes = ("inherited", *self._remarks(key, shared, chosen=chosen is None))
        if self.status.everywhere_paused:
            notes = ("inherited", "inherited.paused")
        elif chosen:
            notes = ("inherited", "inherited.overruled")
        standing = (
            "active" if self.status.active.get(key) == shared and key in self.status.everywhere else "held"
        )
        inherited = Line(shared, standing, notes=notes, inherited=True)
        others = [
            line for line in lines if line.value != shared or (standing, line.standing) == ("held", "active")
        ]
        return [*others[:1], inherited, *others[1:]] if chosen else [inherited, *others]

    def _line(self, p: Preference) -> Line:
        if p.tier == "T2":
            return self._proposal(p)
        why = in_both(p.why)
        if p.claim != "tentative":
            return Line(p.value, p.claim if p.state == "inactive" else p.state, why)
        chosen = _is_chosen(p)
        confidence = None if chosen or p.basis == "observed" else round(p.confidence_bps / 100)
        if p.state == "shadow":
            return Line(p.value, "held" if chosen else "shadow", why, confidence=confidence, again="use")
        return Line(
            p.value,
            "active" if self.status.active.get(p.key) == p.value else "held",
            why,
            notes=(*(["lasting"] if p.lasting else []), *self._remarks(p.key, p.value, chosen=chosen)),
            until=None if p.lasting else p.expires_at,
            confidence=confidence,
            again=None if p.lasting else "renew" if chosen else "keep",
            can_roll_back=True,
            instead=self.status.everywhere.get(p.key) if not self.is_everywhere else None,
        )

    def _remarks(self, key: str, value: str, *, chosen: bool) -> list[str]:
        remarks = ["no-room"] if key in self.status.dropped else []
        if chosen and self.catalog.is_kept(key, value) and self.status.mode == "active":
            remarks.append("kept")
        return remarks

    def _proposal(self, p: Preference) -> Line:
        """A T2 value, which never reaches the overlay."""
        if p.claim == "confirmed":
            notes = () if self._has("confirmed") else ("proposal.kept",)
            return Line(p.value, "confirmed", in_both(p.why), notes)
        if any(o.key == p.key and o is not p and o.basis == "explicit" for o in self.preferences):
            return Line(p.value, "replaced")
        if p.claim == "rejected":
            return Line(p.value, "rejected", notes=("proposal.rejected",), again="again")
        if p.claim == "expired" and p.reason == "owner-rejected":
            return Line(p.value, "deleted", notes=("proposal.deleted",), again="again")
        if p.claim == "expired":
            return Line(p.value, "expired", in_both(p.why))
        if p.basis == "observed":
            return Line(p.value, "shadow", in_both(p.why))
        if (p.key, p.value) != PROMOTABLE:
            return Line(p.value, "noted", notes=("proposal.noted",), until=p.expires_at, again="renew")
        return self._on_its_way(p)

    def _on_its_way(self, p: Preference) -> Line:
        if self._has("pending"):
            return Line(p.value, "proposed", notes=("proposal.here",))
        if p.promotion == "submitted":
            return Line(p.value, "proposed", notes=("proposal.submitted",))
        if p.promotion == "pending":
            return Line(p.value, "sending", notes=("proposal.pending",))
        ended = (f"proposal.{p.promotion}",) if p.promotion in ("expired", "conflicted") else ()
        can_help = p.needs.get("choice") or p.needs.get("any")
        return Line(p.value, "gathering", notes=ended, needs=p.needs, again="again" if can_help else None)

    def _has(self, state: str) -> bool:
        return any(record.state == state for record in self.memories)


def _is_chosen(p: Preference) -> bool:
    return p.claim == "tentative" and p.basis == "explicit"


def _group(key: str) -> Literal["style", "habit", "other"]:
    entry = KEYS.get(key)
    if entry is None or entry.tier != "T1":
        return "other"
    return "habit" if entry.habit else "style"
