"""The rules as the manual states them, with no code of the product: lists of facts, read afresh each time."""

from dataclasses import dataclass, field
from itertools import count, takewhile

DAY = 86_400_000
LIFETIME, WINDOW = 30 * DAY, 90 * DAY
STREAK, THRESHOLD, CAP = 6, 2, 50
LANGUAGE = "response.language"

admissions = count(1)


@dataclass(order=True)
class Said:
    position: int
    at: int
    key: str
    value: str


@dataclass
class Scope:
    """The language is learned from turns here, and every other key from explicit choices."""

    counted: list[Said] = field(default_factory=list)
    floors: dict[tuple[str, str], int] = field(default_factory=dict)
    language: str | None = None
    cutoff: int = 0
    paused: bool = False
    lineage: str = "first"

    def begin(self, now, key, value):
        return None if self.paused else Said(next(admissions), now, key, value)

    def complete(self, now, said):
        if said is None or self.paused or said.position < self.cutoff:
            return False
        before = self.active(now).get(LANGUAGE)
        self.counted.append(said)
        if said.key == LANGUAGE:
            newest_first = reversed(self._standing(now, LANGUAGE))
            run = list(takewhile(lambda other: other.value == said.value, newest_first))
            floor = self.floors.get((LANGUAGE, said.value), 0)
            self.language = said.value if sum(s.position > floor for s in run) >= STREAK else before
        return True

    def active(self, now):
        """As stored, so also while paused."""
        found = {}
        for key in {said.key for said in self.counted}:
            standing = self._standing(now, key)
            if key == LANGUAGE:
                standing = [said for said in standing if said.value == self.language]
            for last in standing[-1:]:
                if now < last.at + LIFETIME and last.position > self.floors.get((key, last.value), 0):
                    found[key] = last.value
        return found

    def overlay(self, now):
        return {} if self.paused else self.active(now)

    def _standing(self, now, key):
        return sorted(said for said in self.counted if said.key == key and now < said.at + WINDOW)

    def pause(self, now):
        self.paused, self.cutoff = True, next(admissions)

    def resume(self, now):
        self.paused = False

    def rollback(self, now, key):
        self.cutoff = next(admissions)
        if value := self.active(now).get(key):
            self.floors[key, value] = self.cutoff

    def forget(self, now):
        self.counted, self.language, self.cutoff = [], None, next(admissions)

    def rotate(self, now, lineage):
        if lineage != self.lineage:
            self.forget(now)
            self.lineage, self.paused = lineage, False


@dataclass
class Ledger:
    """One user's approvals. A call is (workspace, command)."""

    entries: dict[tuple[str, str], tuple[int, int]] = field(default_factory=dict)
    allows: dict[str, int] = field(default_factory=dict)
    erasures: int = 0

    def count(self, now, call):
        confirmations, last_at = self.entries.get(call, (0, now))
        return confirmations if now - last_at <= LIFETIME else 0

    def check(self, now, call, session):
        if self.count(now, call) < THRESHOLD or self.allows.get(session, 0) >= CAP:
            return "ask"
        self.allows[session] = self.allows.get(session, 0) + 1
        return "allow"

    def confirm(self, now, call):
        self.entries[call] = (self.count(now, call) + 1, now)

    def reset(self, call):
        self.entries.pop(call, None)

    def erase(self):
        self.entries.clear()
        self.erasures += 1
