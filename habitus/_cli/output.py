"""Writes to a terminal. A name is shown as text, whatever escapes or markup it holds."""

import json
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

import click
import msgspec

from .. import Scope

# Unicode's categories of controls, formatting marks, surrogates, and line and paragraph separators.
_UNSEEN = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})


class CannotStart(Exception):
    """Raised when a command does not get as far as its work. The exit status is then 2."""


def visible(value: object) -> str:
    """Return a value as text in which each control or invisible character is written as its escape."""
    return "".join(
        ascii(char)[1:-1] if unicodedata.category(char) in _UNSEEN else char for char in str(value)
    )


def say(line: str = "") -> None:
    click.echo(visible(line))


def warn(line: str) -> None:
    click.echo(f"habitus: {visible(line)}", err=True)


def dump(value: object) -> None:
    """Print a value as JSON, in ASCII, so that it is as harmless on a terminal as a table is."""
    click.echo(json.dumps(msgspec.to_builtins(value), indent=2))


def moment(at: int) -> str:
    """Format epoch milliseconds as local time, to the minute."""
    return datetime.fromtimestamp(at / 1000).strftime("%Y-%m-%d %H:%M")


def counted(number: int, one: str, many: str = "") -> str:
    """Return a number with its noun, as in "1 call" or "1,200 calls". Give `many` for an odd plural."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def place(scope: Scope) -> str:
    preset = "" if scope.preset == "primary" else f" (preset {scope.preset})"
    return f"{scope.user} in {scope.workspace}{preset}"


def table(headers: Sequence[str] | None, rows: Iterable[Sequence[object]], empty: str = "") -> None:
    """Print rows as a table, or `empty` if there are none.

    Cells wrap on a terminal, and are never cut. In a pipe each row is one line.
    """
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    cells = [[visible("" if cell is None else cell) for cell in row] for row in rows]
    if not cells:
        return say(empty)
    columns = [Column(header, overflow="fold") for header in headers or [""] * len(cells[0])]
    for column, texts in zip(columns, zip(*cells, strict=True), strict=True):
        column.no_wrap = max(map(len, texts)) <= 16  # so that the long columns give way first
    grid = Table(*columns, box=None, pad_edge=False, show_header=headers is not None)
    for row in cells:
        grid.add_row(*map(Text, row))
    console = Console(width=None if sys.stdout.isatty() else 100_000)
    with console.capture() as captured:
        console.print(grid)
    return click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function `update(done, total)`, which draws a bar if standard error is a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
