"""The time by which rows may be deleted.

Whether something has expired is judged by the clock as it reads, because that can be undone. Deleting cannot,
so it goes by the confirmed time. That follows the clock as long as the clock moves in plausible steps. A leap
is believed only once a second reading, a day or more beyond it, shows that the clock has not come back. So
after a real absence deleting starts a day late, and after a false jump nothing is gone.
"""

from msgspec import Struct, json

from habitus_codecs.config import DAY

from .store import Tx, decoded, insert

PLAUSIBLE_STEP = 2 * DAY
PROBATION = DAY
_STEP = DAY // 24


class Readings(Struct, frozen=True):
    """`leap` is a reading that was too far past the confirmed time, and is not believed yet."""

    confirmed: int
    leap: int | None = None

    def after(self, now: int) -> "Readings":
        believed = self.confirmed
        if self.leap is not None and now >= self.leap + PROBATION:
            believed = self.leap
        if now <= believed + PLAUSIBLE_STEP:
            return Readings(now)
        is_waiting = self.leap is not None and believed < self.leap <= now
        return Readings(believed, self.leap if is_waiting else now)

    def adds_little_to(self, stored: "Readings | None") -> bool:
        """A host that starts often need not write each time."""
        return (
            stored is not None and self.leap == stored.leap and 0 <= self.confirmed - stored.confirmed < _STEP
        )


def _after(found: list[tuple[bytes]], now: int) -> Readings:
    """A new database believes its first reading. A damaged row confirms nothing."""
    stored = (decoded(found[0][0], Readings) or Readings(0)) if found else Readings(now)
    return stored.after(now)


def confirmed(tx: Tx, now: int) -> int:
    """`now`, or an earlier time while the clock is in doubt."""
    return _after(tx.rows("SELECT body FROM meta WHERE name = 'clock'"), now).confirmed


def note(tx: Tx, now: int) -> None:
    """Record a reading, unless another host is recording its own at this moment."""
    claimed = tx.rows(f"SELECT body FROM meta WHERE name = 'clock' {tx.skip_locked}")
    readings = _after(claimed, now)
    if claimed and readings.adds_little_to(decoded(claimed[0][0], Readings)):
        return
    change = "UPDATE SET body = excluded.body" if claimed else "NOTHING"
    if claimed or not tx.rows("SELECT 1 FROM meta WHERE name = 'clock'"):
        insert(tx, "meta (name, body)", [("clock", json.encode(readings))], f"ON CONFLICT (name) DO {change}")


def start_from_stored_rows(tx: Tx, *_: object) -> None:
    """A step of the upgrade to schema 3, so that the first reading after it is checked like any other."""
    tables = "receipts", "signals", "entries", "pins", "audit", "sessions", "dead_ids", "dead_calls"
    times = [tx.rows(f"SELECT max(at) FROM {table}")[0][0] for table in tables]
    if latest := max(filter(None, times), default=None):
        note(tx, latest)
