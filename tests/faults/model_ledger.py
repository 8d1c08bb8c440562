"""The rules of approvals as the manual states them, with no code of the product."""

from dataclasses import dataclass, field

from .model import CAP, DAY, LIFETIME, THRESHOLD

ALWAYS_LIFETIME = 90 * DAY


@dataclass
class Learned:
    count: int = 0
    confirmed_at: int = 0
    always: bool = False
    used_at: int = 0  # It is noted once a day.

    def stands(self, now):
        if self.always:
            return now <= max(self.confirmed_at, self.used_at) + ALWAYS_LIFETIME
        return now <= self.confirmed_at + LIFETIME


@dataclass
class Ledger:
    """One user's approvals. A call is (workspace, command)."""

    entries: dict[tuple[str, str], Learned] = field(default_factory=dict)
    always_ask: set[tuple[str, str]] = field(default_factory=set)
    allows: dict[str, int] = field(default_factory=dict)
    erasures: int = 0

    def _standing(self, now, call):
        learned = self.entries.get(call)
        return learned if learned and learned.stands(now) else Learned()

    def count(self, now, call):
        return self._standing(now, call).count

    def is_always_allowed(self, now, call):
        return self._standing(now, call).always

    def check(self, now, call, session):
        learned = self._standing(now, call)
        if learned.count < THRESHOLD or self.allows.get(session, 0) >= CAP:
            return "ask"
        self.allows[session] = self.allows.get(session, 0) + 1
        if learned.always and now - learned.used_at >= DAY:
            learned.used_at = now
        return "allow"

    def confirm(self, now, call, always):
        self.entries[call] = learned = self._standing(now, call)
        learned.count = max(learned.count, THRESHOLD) if always else learned.count + 1
        learned.confirmed_at, learned.always = now, learned.always or always

    def deny(self, call, always=False):
        self.entries.pop(call, None)
        if always:
            self.always_ask.add(call)

    def revoke(self, call):
        self.entries.pop(call, None)
        self.always_ask.discard(call)

    def erase(self):
        self.entries.clear()
        self.always_ask.clear()
        self.erasures += 1
