"""The rules of approvals as the manual states them, with no code of the product."""

from dataclasses import dataclass, field

from .model import CAP, LIFETIME, THRESHOLD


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
