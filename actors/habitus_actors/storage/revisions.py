"""A scope's revision, which guards an actor's cache.

A plain counter would repeat after a restore or a failover, and a stale cache could then pass for current. So
whoever reads a scope's row draws a random number, and their next writes count on from that number.

An actor just adds one to its revision for each write. So that this works, the revision that it holds packs
three numbers, as digits in base `SPAN`: the revision that it found, the number that it drew, and its
writes since.
"""

import os
from random import Random

SPAN = 2**52  # a whole batch of them can be summed in 64 bits
ABSENT = 0  # the stored revision of a scope that has no row
_random = Random()  # our own, since a host may seed the shared one; and the system's would yield the GIL
os.register_at_fork(after_in_child=_random.seed)


def draw() -> int:
    """Return a random revision to count on from."""
    return _random.randrange(1, SPAN // 2)


def held(found: int) -> int:
    """Return the revision for an actor to hold, given the one that it found in the row."""
    return (found * SPAN + draw()) * SPAN


def stored(revision: int) -> int:
    """Return the revision that the row must have if an actor that holds `revision` is up to date."""
    found, drawn = divmod(revision // SPAN, SPAN)
    return drawn + writes if (writes := revision % SPAN) else found
