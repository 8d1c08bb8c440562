"""The rows of the preferences card. Each says how a value stands, so that the page has only to word it."""

from collections.abc import Mapping, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from habitus_codecs.catalog import KEYS, PROMOTABLE, Catalog
from habitus_codecs.memory import MemoryRecord
from habitus_codecs.reports import Preference, Status

from ._words import Words, in_both, value_names

# This is the one key and value that can be proposed to the memory.
MEMORY, _REMEMBER = PROMOTABLE
# With these standings a key is listed. The other keys wait behind "Add a preference".
_IN_USE = ("active", "held", "confirmed", "proposed", "sending", "gathering", "noted")


class Line(Struct, frozen=True, omit_defaults=True):
    """One value of a key.

    Attributes:
        standing: The value's badge, as the name of a `state.*` text.
        why: The library's reason for the standing.
        notes: The names of the page's own texts that are shown after `why`.
        needs: What a memory proposal still lacks.
        until: When it expires, if it does.
        confidence: How sure Habitus is of an inferred value, in percent.
        again: The name of the button that chooses this value.
        inherited: Whether this is the choice for all workspaces, and is changed there.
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
    """One key of the card.

    Attributes:
        group: The heading under which "Add a preference" lists the key.
        values: The values that can be chosen, each with the library's words for it, if it has any.
        current: The value that the key's menu shows, or "" for none.
        in_use: Whether the key is listed without pressing "Add a preference".
        lines: The values that have any evidence, with the one that applies first.
    """

    key: str
    group: Literal["style", "habit", "other"]
    values: dict[str, Words | None]
    current: str
    in_use: bool
    lines: list[Line]


class Card(Struct, frozen=True):
    """What the library reports of one scope.

    Attributes:
        shared: The choices for all workspaces, paused or not. It is empty if that scope itself is shown.
        memories: This scope's records in the built-in memory.
        is_everywhere: Whether this is the scope of the choices for all workspaces.
    """

    catalog: Catalog
    status: Status
    preferences: Sequence[Preference]
    shared: Mapping[str, str]
    memories: Sequence[MemoryRecord]
    is_everywhere: bool

    def rows(self) -> list[Row]:
        """Return the overlay's keys in the catalog's order, then memory, then any other that has evidence."""
        keys = [key for key, entry in self.catalog.entries.items() if entry.tier == "T1"]
        if not self.is_everywhere:
            keys.append(MEMORY)
        keys += [preference.key for preference in self.preferences]
        return [self._row(key) for key in dict.fromkeys(keys)]

    def _row(self, key: str) -> Row:
        """Return a key's row, with a line for each of its own values and for one that it inherits."""
        own = sorted((each for each in self.preferences if each.key == key), key=_listing_order)
        lines = [self._line(preference) for preference in own]
        if shared := self.shared.get(key):
            lines = self._with_inherited(key, shared, own, lines)
        if key == MEMORY:
            lines = self._with_kept_memory(lines)
        in_use = [line.value for line in lines if line.standing in _IN_USE]
        return Row(
            key=key,
            group=_group(key),
            values=value_names(self.catalog, key),
            current=self.status.active.get(key) or next(iter(in_use), ""),
            in_use=bool(in_use),
            lines=lines,
        )

    def _with_kept_memory(self, lines: list[Line]) -> list[Line]:
        """Put a confirmed memory first if it has outlived its preference, as it does after a forget."""
        if not self._has_memory("confirmed") or any(line.standing == "confirmed" for line in lines):
            return lines
        others = [line for line in lines if line.value != _REMEMBER]
        return [Line(_REMEMBER, "confirmed", notes=("proposal.outlived",)), *others]

    def _with_inherited(self, key: str, shared: str, own: list[Preference], lines: list[Line]) -> list[Line]:
        """Add the line of `shared`, the choice for all workspaces, to the `lines` of this one's `own` values.

        This workspace's own choice stays first. If the two choices are the same, its line only gets a note.
        """
        chosen = next((preference.value for preference in own if _is_chosen(preference)), None)
        if chosen == shared:
            return [replace(lines[0], notes=(*lines[0].notes, "inherited.too")), *lines[1:]]
        applies = self.status.active.get(key) == shared and key in self.status.everywhere
        if self.status.everywhere_paused:
            remarks = ["inherited.paused"]
        elif chosen:
            remarks = ["inherited.overruled"]
        else:
            remarks = self._remarks(key, shared, chosen=True)
        inherited = Line(
            shared, "active" if applies else "held", notes=("inherited", *remarks), inherited=True
        )
        # An own line of the same value stays only if it is what keeps that value active here.
        others = [
            line for line in lines if line.value != shared or (line.standing == "active" and not applies)
        ]
        return [*others[:1], inherited, *others[1:]] if chosen else [inherited, *others]

    def _line(self, preference: Preference) -> Line:
        """Return the line of one of this scope's own values."""
        if preference.tier == "T2":
            return self._proposal(preference)
        key, value, why = preference.key, preference.value, in_both(preference.why)
        if preference.claim != "tentative":
            return Line(value, preference.claim if preference.state == "inactive" else preference.state, why)
        chosen = _is_chosen(preference)
        confidence = (
            None if chosen or preference.basis == "observed" else round(preference.confidence_bps / 100)
        )
        if preference.state == "shadow":
            return Line(value, "held" if chosen else "shadow", why, confidence=confidence, again="use")
        line = Line(
            value=value,
            standing="active" if self.status.active.get(key) == value else "held",
            why=why,
            notes=tuple(self._remarks(key, value, chosen=chosen)),
            confidence=confidence,
            can_roll_back=True,
            instead=None if self.is_everywhere else self.status.everywhere.get(key),
        )
        if preference.lasting:
            return replace(line, notes=("lasting", *line.notes))
        return replace(line, until=preference.expires_at, again="renew" if chosen else "keep")

    def _remarks(self, key: str, value: str, *, chosen: bool) -> list[str]:
        """Return the notes, where true, that a value missed the overlay, and that calls are held to it."""
        remarks = ["no-room"] if key in self.status.dropped else []
        if chosen and self.catalog.is_kept(key, value) and self.status.mode == "active":
            remarks.append("kept")
        return remarks

    def _proposal(self, preference: Preference) -> Line:
        """Return the line of a T2 value, which never reaches the overlay but may go to the memory."""
        value, claim, why = preference.value, preference.claim, in_both(preference.why)
        if claim == "confirmed":
            # If the built-in memory has no record of it, the host's own memory keeps it.
            return Line(
                value, "confirmed", why, notes=() if self._has_memory("confirmed") else ("proposal.kept",)
            )
        rivals = [each for each in self.preferences if each.key == preference.key and each is not preference]
        if any(rival.basis == "explicit" for rival in rivals):
            return Line(value, "replaced")
        if claim == "rejected":
            return Line(value, "rejected", notes=("proposal.rejected",), again="again")
        if claim == "expired" and preference.reason == "owner-rejected":
            return Line(value, "deleted", notes=("proposal.deleted",), again="again")
        if claim == "expired":
            return Line(value, "expired", why)
        if preference.basis == "observed":
            return Line(value, "shadow", why)
        if (preference.key, value) != PROMOTABLE:
            return Line(value, "noted", notes=("proposal.noted",), until=preference.expires_at, again="renew")
        return self._open_proposal(preference)

    def _open_proposal(self, preference: Preference) -> Line:
        """Return the line of a proposal that awaits an answer, is being sent, or still gathers evidence."""
        value, promotion, needs = preference.value, preference.promotion, preference.needs
        if self._has_memory("pending"):
            return Line(value, "proposed", notes=("proposal.here",))
        if promotion == "submitted":
            return Line(value, "proposed", notes=("proposal.submitted",))
        if promotion == "pending":
            return Line(value, "sending", notes=("proposal.pending",))
        ended = (f"proposal.{promotion}",) if promotion in ("expired", "conflicted") else ()
        would_choosing_help = needs.get("choice") or needs.get("any")
        return Line(
            value, "gathering", notes=ended, needs=needs, again="again" if would_choosing_help else None
        )

    def _has_memory(self, state: str) -> bool:
        """Whether the built-in memory has a record of this scope in this state."""
        return any(record.state == state for record in self.memories)


def _listing_order(preference: Preference) -> tuple[bool, bool, int]:
    """Return a sort key that puts active values first, then chosen ones, then the most confident."""
    return preference.state != "active", preference.basis != "explicit", -preference.confidence_bps


def _is_chosen(preference: Preference) -> bool:
    """Whether the owner chose this value, and it has not been rolled back, replaced or let expire."""
    return preference.claim == "tentative" and preference.basis == "explicit"


def _group(key: str) -> Literal["style", "habit", "other"]:
    """Return the heading under which "Add a preference" lists a key."""
    entry = KEYS.get(key)
    if entry is None or entry.tier != "T1":
        return "other"
    return "habit" if entry.habit else "style"
