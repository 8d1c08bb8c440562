"""The `habitus` command.

1. A command's module, and any heavy library, is imported only where it is used, so that `run` starts fast.
2. Every mistake ends as one line on standard error, and no message shows a database's URL.
3. Users' text is printed through `output.py`, so that it stays text on a terminal.

Start at `_SECTIONS`, which says where each command is. `options.py` has what the commands share.
"""

import io
import re
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from keyword import iskeyword
from typing import Any, NoReturn

import click

from .. import HabitusError
from .output import CannotStart, warn

# For each section of the help, its modules and the commands that each defines.
_SECTIONS = {
    "Coding agents": {"setup": "setup", "import_": "import", "acp": "acp"},
    "Preferences": {
        "preferences": "status explain history export scopes choose answer pause resume rollback forget erase"
    },
    "Approvals and memory": {"approvals": "approvals why", "dry_run": "dry-run", "memory": "memory"},
    "Serving": {"run": "run", "web": "web"},
    "The database": {"database": "doctor users backup restore copy"},
}
_MODULES = {
    name: module for section in _SECTIONS.values() for module in section for name in section[module].split()
}
_MAY_HOLD_PASSWORD = re.compile(r"://|password\s*=", re.IGNORECASE)


class _Main(click.Group):
    """The top command, which loads its subcommands on demand, and turns errors into one line and a status."""

    def main(self, args: Sequence[str] | None = None, *rest: Any, **options: Any) -> NoReturn:
        words = sys.argv[1:] if args is None else args
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *where, **more: warn(str(message))
                status = super().main(args, *rest, **{**options, "standalone_mode": False})
        except click.exceptions.NoArgsIsHelpError as error:
            error.show()
            status = 2
        except click.UsageError as error:
            hint = f" See `{error.ctx.command_path} --help`." if error.ctx else ""
            warn(_without_urls(" ".join(error.format_message().splitlines()), words) + hint)
            status = 2
        except (HabitusError, CannotStart, OSError) as error:
            warn(_without_urls(str(error), words))
            status = 2 if isinstance(error, CannotStart) else 1
        except MemoryError:
            warn("out of memory; give it a smaller part of the input")
            status = 1
        except click.Abort:
            status = 130
        sys.exit(status)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_MODULES)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in _MODULES:  # click suggests names from those that it holds
            self.commands = {known: _command(known) for known in _MODULES}
            return None
        return _command(name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in _SECTIONS.items():
            names = " ".join(section.values()).split()
            with formatter.section(title):
                formatter.write_dl([(f"{name:9}", _command(name).get_short_help_str(70)) for name in names])


def _command(name: str) -> click.Command:
    """Import a command. Its function has the same name, spelled as Python needs."""
    function = name.replace("-", "_") + ("_" if iskeyword(name) else "")
    command: click.Command = getattr(import_module(f".{_MODULES[name]}", __name__), function)
    return command


def _without_urls(message: str, words: Sequence[str]) -> str:
    """Hide any typed word that may be a database's URL, which a message may quote if it was misplaced."""
    for word in filter(_MAY_HOLD_PASSWORD.search, words):
        value = word.partition("=")[2] if word.startswith("--") else word
        for spelling in filter(None, (value, repr(value)[1:-1], re.sub("/+", "/", value))):
            message = message.replace(spelling, "<URL>")
    return message


@click.group(
    "habitus",
    cls=_Main,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="habitus")
def main() -> None:
    """See and control what an assistant has learned about its owner.

    The commands work beside a running host, and a change shows in its next call.
    """
