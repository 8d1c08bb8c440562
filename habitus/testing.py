"""A throwaway runtime with a clock that you move, for your own tests."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from . import App, Background, Policy, open, start

__all__ = ["Clock", "temporary", "temporary_background"]


class Clock:
    """A clock in epoch milliseconds that stands still until it is moved.

    The runtime's timers do not follow it, so call `App.maintain` to expire what is due.
    """

    def __init__(self, now: int = 1_800_000_000_000) -> None:
        self.now = now

    def __call__(self) -> int:
        return self.now

    def advance(self, **span: float) -> None:
        """Move the clock on. The arguments are those of `timedelta`, such as `days=31`."""
        self.now += timedelta(**span) // timedelta(milliseconds=1)


def _defaults(options: dict[str, Any]) -> dict[str, Any]:
    return {"policy": Policy.personal(), "clock": Clock(), **options}


@asynccontextmanager
async def temporary(**options: Any) -> AsyncIterator[App]:
    """Call `habitus.open` on a temporary file, by default with `Policy.personal()` and a `Clock`."""
    with TemporaryDirectory() as folder:
        async with open(Path(folder, "habitus.db"), **_defaults(options)) as app:
            yield app


@contextmanager
def temporary_background(**options: Any) -> Iterator[Background]:
    """Call `habitus.start` on a temporary file, by default with `Policy.personal()` and a `Clock`."""
    with TemporaryDirectory() as folder, start(Path(folder, "habitus.db"), **_defaults(options)) as app:
        yield app
