"""Ends a long job while there is still memory with which to end it.

A process that has really run out cannot start a thread or close a database, and Python itself may spin for
ever. So the work on a log checks for spare memory as it goes.
"""

import mmap

TO_START = 64 << 20  # bytes, for the call reader's tables and the runtime's threads
TO_GO_ON = 32 << 20  # more than is allocated between two checks


def require_headroom(size: int = TO_GO_ON) -> None:
    """Raise `MemoryError` unless the system would grant `size` more bytes. The test uses none of them."""
    try:
        mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE).close()
    except OSError:
        raise MemoryError from None
