"""The confirmed time, by which rows may be deleted.

Whether something has expired is judged by the clock as it reads, because an expiry can be undone. Deleting
cannot, so it goes by the confirmed time, which follows the clock as long as the clock moves in plausible
steps. A leap is believed only once a second reading, a day or more beyond it, shows that the clock has not
come back. So after a real absence deleting starts a day late, and after a false jump nothing is gone.
"""

from msgspec import Struct, json

from habitus_codecs.config import DAY

from .store import Tx, decoded, insert

PLAUSIBLE_STEP = 2 * DAY  # A reading further than this past the confirmed time is a leap.
PROBATION = DAY  # A leap is believed once the clock has gone on from it for this long.
_WORTH_STORING = DAY // 24
_SELECT = "SELECT body FROM meta WHERE name = 'clock'"


class Readings(Struct, frozen=True):
    """What the database remembers of the clock.

    Attributes:
        confirmed: The latest reading that is believed.
        leap: A reading that was too far past `confirmed`, and is not believed yet.
    """

    confirmed: int
    leap: int | None = None

    def after(self, now: int) -> "Readings":
        """Return the readings once the clock has shown `now`."""
        believed = self.confirmed
        if self.leap is not None and now >= self.leap + PROBATION:
            believed = self.leap
        if now <= believed + PLAUSIBLE_STEP:
            return Readings(now)
        is_leap_on_probation = self.leap is not None and believed < self.leap <= now
        return Readings(believed, self.leap if is_leap_on_probation else now)

    def adds_little_to(self, stored: "Readings") -> bool:
        """Tell whether these readings are within an hour after `stored`, and so are not worth a write."""
        return self.leap == stored.leap and 0 <= self.confirmed - stored.confirmed < _WORTH_STORING


def _decode(body: bytes) -> Readings:
    """Decode the stored readings. A damaged row confirms no time at all."""
    return decoded(body, Readings) or Readings(0)


def confirmed(tx: Tx, now: int) -> int:
    """Return `now`, or an earlier time while the clock is in doubt. A new database believes `now`."""
    found = tx.rows(_SELECT)
    stored = _decode(found[0][0]) if found else Readings(now)
    return stored.after(now).confirmed


def note(tx: Tx, now: int) -> None:
    """Record a reading, unless another host is recording its own at this moment."""
    found = tx.rows(f"{_SELECT} {tx.skip_locked}")
    if found:
        stored = _decode(found[0][0])
        readings = stored.after(now)
        if not readings.adds_little_to(stored):
            tx.run("UPDATE meta SET body = ? WHERE name = 'clock'", json.encode(readings))
    elif not tx.rows(_SELECT):  # The row is missing, and not just locked by another host.
        insert(tx, "meta (name, body)", [("clock", json.encode(Readings(now)))], "ON CONFLICT DO NOTHING")


def start_from_stored_rows(tx: Tx) -> None:
    """Take the time of the newest stored row as confirmed, in the upgrade to schema 3.

    The first reading after the upgrade is then checked like any other.
    """
    tables = "receipts", "signals", "entries", "pins", "audit", "sessions", "dead_ids", "dead_calls"
    latest = max(tx.rows(f"SELECT max(at) FROM {table}")[0][0] or 0 for table in tables)
    if latest:
        note(tx, latest)
