"""The rules as the manual states them, with no code of the product: lists of facts, read afresh each time."""

from dataclasses import dataclass, field, replace
from itertools import count, takewhile

HOUR = 3_600_000
DAY = 24 * HOUR
LIFETIME, WINDOW = 30 * DAY, 90 * DAY
STREAK, THRESHOLD, CAP = 6, 2, 50
LANGUAGE = "response.language"

admissions = count(1)


@dataclass(order=True)
class Said:
    position: int
    at: int
    key: str | None  # None: a turn that is no evidence
    value: str | None
    paused: bool = False


@dataclass
class Scope:
    """The language is learned from turns here, and every other key from explicit choices."""

    counted: list[Said] = field(default_factory=list)
    floors: dict[tuple[str, str], int] = field(default_factory=dict)
    language: str | None = None
    cutoff: int = 0
    forgotten: int = 0
    paused: bool = False
    lineage: str = "first"

    def begin(self, now, key, value):
        return Said(next(admissions), now, key, value, self.paused)

    def complete(self, now, said):
        if said.paused or self.paused or said.position < self.cutoff:
            return False
        before = self.active(now).get(LANGUAGE)
        barred = said.position < self.floors.get((said.key, said.value), 0)
        if said.key == LANGUAGE or (said.key and not barred and not self.lapsed(now, said.key, said.at)):
            self.counted.append(said)
        if said.key == LANGUAGE:
            newest_first = reversed(self._standing(now, LANGUAGE))
            run = list(takewhile(lambda other: other.value == said.value, newest_first))
            floor = self.floors.get((LANGUAGE, said.value), 0)
            self.language = said.value if sum(s.position > floor for s in run) >= STREAK else before
        return True

    def release(self, now):
        """Without offers, a message brings none."""

    def active(self, now):
        """As stored, so also while paused."""
        found = {}
        for key in {said.key for said in self.counted}:
            standing = self._standing(now, key)
            if key == LANGUAGE:
                standing = [said for said in standing if said.value == self.language]
            for last in standing[-1:]:
                supported = max(said.at for said in standing if said.value == last.value)
                if not self.lapsed(now, key, supported) and last.position > self.floors.get(
                    (key, last.value), 0
                ):
                    found[key] = last.value
        return found

    def overlay(self, now):
        return {} if self.paused else self.active(now)

    def _standing(self, now, key):
        return sorted(
            said for said in self.counted if said.key == key and not self.lapsed(now, key, said.at, WINDOW)
        )

    def lapsed(self, now, key, at, lifetime=LIFETIME):
        return now >= at + lifetime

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
        self.forgotten = self.cutoff

    def rotate(self, now, lineage):
        if lineage != self.lineage:
            self.forget(now)
            self.lineage, self.paused = lineage, False


@dataclass
class Lasting(Scope):
    """A scope whose choices never expire."""

    offered: int | None = None  # in the scope for everywhere: when the user last got an offer

    def lapsed(self, now, key, at, lifetime=LIFETIME):
        return key == LANGUAGE and now >= at + lifetime

    def choose(self, now, key, value):
        return Scope.complete(self, now, self.begin(now, key, value))

    def forget(self, now):
        super().forget(now)
        self.offered = None

    def withdraw(self, now, key, value):
        if self.active(now).get(key) == value:
            self.floors[key, value] = next(admissions)


@dataclass
class Asked:
    """An offer. A wish is (key, value, against)."""

    wish: tuple[str, str, bool]
    at: int
    position: int
    shared: str | None
    urgent: bool


@dataclass
class Workspace(Lasting):
    """With offers, and under the user's choices for `everywhere`. The language is never hinted here."""

    everywhere: Lasting | None = None
    hints: list[tuple[int, tuple[str, str, bool]]] = field(default_factory=list)
    asked: list[Asked] = field(default_factory=list)
    queued: list[Asked] = field(default_factory=list)
    ignored: dict[tuple[str, str, bool], int] = field(default_factory=dict)
    quiet: dict[tuple[str, str, bool], int] = field(default_factory=dict)

    def shared(self, now):
        return self.everywhere.overlay(now) if self.everywhere.lineage == self.lineage else {}

    def overlay(self, now):
        return {} if self.paused else self.shared(now) | self.active(now)

    def complete(self, now, said):
        counted = super().complete(now, said)
        if (
            counted
            and self.counted
            and self.counted[-1] is said
            and max(self._about(said.key)) == said.position
        ):
            self.hints = [hint for hint in self.hints if hint[1][0] != said.key]
        return counted

    def _about(self, key):
        return [said.position for said in self.counted if said.key == key]

    def choose_everywhere(self, now, key, value):
        if self.paused:
            return False
        self.everywhere.rotate(now, self.lineage)
        return self.everywhere.choose(now, key, value)

    def _stands(self, now, asked, days):
        key, value, against = asked.wish
        shared = self.shared(now).get(key)
        overtaken = max(self._about(key), default=0) > asked.position or shared not in (None, asked.shared)
        if overtaken or now >= asked.at + days * DAY:
            return False
        return (
            value in (self.active(now).get(key), shared) if against else self.overlay(now).get(key) != value
        )

    def open(self, now):
        return [asked for asked in self.asked if self._stands(now, asked, 1)]

    def offer(self, now):
        return {
            key: None if against else value for key, value, against in (a.wish for a in self.open(now))
        } or None

    def _ask(self, now, due):
        for wish in (asked.wish for asked in due):
            self.hints = [hint for hint in self.hints if hint[1] != wish]
            self.ignored[wish] = self.ignored.get(wish, 0) + 1
            self.quiet[wish] = now + (7 if self.ignored[wish] == 1 else 90) * DAY
        self.asked, self.everywhere.offered = [replace(asked, at=now) for asked in due], now
        return self.offer(now)

    def _may_ask(self, now, due):
        offered = self.everywhere.offered
        return any(asked.urgent for asked in due) or offered is None or now >= offered + DAY

    def release(self, now):
        """After the owner's message has counted: the queued offer, if it is made now."""
        if self.open(now):
            return None
        due = [a for a in self.queued if self._stands(now, a, 7) and self.quiet.get(a.wish, 0) <= now]
        if due and not self._may_ask(now, due):
            return None
        self.queued = []
        return self._ask(now, due) if due else None

    def hint(self, now, wish, lasting):
        """The offer that it leads to."""
        if self.paused:
            return None
        key, value, against = wish
        if self.ignored.get(wish) == 2 and now < self.quiet[wish]:
            self.quiet[wish] = now + 90 * DAY
        elif self.ignored.get(wish) == 2:
            self.ignored[wish] = 0
        # It breaks the run of each wish that it speaks against.
        self.hints = [h for h in self.hints if h[1][0] != key or (h[1][1] == value) != against]
        self.queued = [
            a for a in self.queued if a.wish[0] != key or (a.wish[1] == value) == (a.wish[2] == against)
        ]
        self.hints += [] if against else [(now, wish)]
        alike = [at for at, other in self.hints if other == wish and at > now - 14 * DAY]
        in_force = self.overlay(now).get(key) == value
        due = in_force if against else not in_force and (lasting or len(alike) >= 3)
        if not due or now < self.quiet.get(wish, 0):
            return None
        asked = Asked(wish, now, next(admissions), self.shared(now).get(key), lasting or against)
        if key in (self.offer(now) or [key]) and self._may_ask(now, [asked]):
            return self._ask(now, [asked])
        others = [a for a in self.queued if a.wish[0] != key and self._stands(now, a, 7)]
        self.queued = [replace(a, at=now, position=asked.position) for a in (*others, asked)]
        return None

    def answer(self, now, accept, everywhere):
        answered = self.open(now)
        for asked in answered if accept else ():
            key, value, against = asked.wish
            if everywhere and not against and not self.choose_everywhere(now, key, value):
                return
        for asked in answered:
            key, value, against = wish = asked.wish
            if accept and against:
                self.withdraw(now, key, value)
                if asked.shared == value and self.shared(now):
                    self.everywhere.withdraw(now, key, value)
            elif accept and everywhere:
                self.withdraw(now, key, self.active(now).get(key))
            elif accept:
                self.choose(now, key, value)
                self.hints = [hint for hint in self.hints if hint[1][0] != key]
            self.hints = [hint for hint in self.hints if hint[1] != wish]
            self.asked, self.ignored[wish], self.quiet[wish] = [], 0, 0 if accept else now + 90 * DAY

    def pause(self, now):
        for wish in (asked.wish for asked in self.open(now)):
            self.hints = [hint for hint in self.hints if hint[1] != wish]
            self.ignored[wish], self.quiet[wish] = self.ignored[wish] - 1, 0
        super().pause(now)
        self.asked, self.queued = [], []

    def forget(self, now):
        super().forget(now)
        self.hints, self.asked, self.queued, self.ignored, self.quiet = [], [], [], {}, {}
