"""`habitus run`: opens the database, and serves JSON Lines on the standard streams."""

import gc
import os
import signal
import sys
import time
from typing import NoReturn

import click
import trio

from .. import Config, HabitusError, Policy, open
from .._channel.pipes import PipeReader, PipeWriter, die_of, stop_signals
from .._channel.server import LineServer, ReplayClock
from .._open import open_as_guest, wall_clock
from .options import db_option
from .output import CannotStart


class _Progress:
    """Shows a count of the answered lines on the terminal, once a run has taken a second."""

    def __init__(self, wanted: bool) -> None:
        self._wanted, self._lines, self._shown = wanted, 0, False
        self._next = time.monotonic() + 1

    def __call__(self, lines: int) -> None:
        self._lines += lines
        if self._wanted and time.monotonic() >= self._next:
            self._next, self._shown = time.monotonic() + 0.2, True
            click.echo(f"\r{self._lines:,} lines", nl=False, err=True)

    def finish(self) -> None:
        """End the count's line, if a count was shown."""
        if self._shown:
            click.echo(f"\r{self._lines:,} lines", err=True)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True), default="-")
@db_option
@click.option("--config", "config_file", metavar="FILE.toml", help="Settings, as in habitus.Config.")
@click.option("--replay", is_flag=True, help="One message at a time, with the clock following each `at`.")
def run(file: str, db: str, config_file: str | None, replay: bool) -> None:
    """Drive the runtime with JSON Lines from FILE or standard input.

    This is the one command that creates the database if need be.
    """
    # Collect cycles seldom: the modules are here to stay, and reference counts free nearly all else.
    gc.freeze()
    gc.set_threshold(20_000)
    clock = ReplayClock() if replay else None
    progress = _Progress(sys.stderr.isatty() and not (file == "-" and sys.stdin.isatty()))

    source, sink = PipeReader(0 if file == "-" else os.open(file, os.O_RDONLY)), PipeWriter(1)

    async def serve() -> LineServer:
        opener, config = (open, Config.load(config_file)) if config_file else (open_as_guest, Config())
        server = LineServer(source, sink, clock, progress)
        with stop_signals() as signals:  # one that comes while the database opens is kept until it has
            async with opener(db, policy=Policy.personal(), config=config, clock=clock or wall_clock) as app:
                await server.run(app, signals)
            if server.stopped_by:
                _exit_as_signalled(server.stopped_by)
        return server

    try:
        server = trio.run(serve)
    except HabitusError as error:
        raise CannotStart(error) from None
    finally:
        progress.finish()
    if failure := source.error or sink.error:
        raise failure
    sys.exit(1 if server.failures else 0)


def _exit_as_signalled(number: int) -> NoReturn:
    if number == signal.SIGINT:
        raise click.Abort
    die_of(number)
