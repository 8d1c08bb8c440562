"""`habitus acp`."""

import os
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from functools import partial
from typing import NoReturn

import click
import trio
from msgspec.structs import replace

from habitus_actors.storage.address import server_url

from .. import App, Config, HabitusError, Policy, open
from .._agents import installation, settings
from .._channel.pipes import die_of
from .._open import open_as_guest
from .options import db_option, login_option
from .output import CannotStart


def _require_absolute(option: str, path: str | None) -> None:
    """Refuse a relative path. An editor starts us in the project, so a cloned repository could supply it."""
    if path is not None and not os.path.isabs(os.path.expanduser(path)):
        raise HabitusError("invalid-path", f"{option} must be an absolute path")


def _open_with_defaults(db: str) -> AbstractAsyncContextManager[App]:
    _require_absolute("--db", None if server_url(db) else db)
    return open_as_guest(db, policy=Policy.personal(), config=Config())


def _open(db: str, config_file: str | None) -> AbstractAsyncContextManager[App]:
    """Open the runtime for the proxy.

    Setup's config is for setup's database. So with no --config, any other database keeps its stored config.
    """
    _require_absolute("--config", config_file)
    _require_absolute("--db", None if server_url(db) else db)
    config = Config.load(config_file) if config_file else settings.load()
    rules = config.approvals
    rules = replace(rules, protected=(*rules.protected, str(installation.folder())))
    setup = installation.load()
    owns_config = config_file or (setup and setup.db == db)
    opener = open if owns_config else open_as_guest
    return opener(db, policy=Policy.personal(), config=replace(config, approvals=rules))


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("agent", metavar="-- AGENT [ARGS]...", nargs=-1, required=True, type=click.UNPROCESSED)
@db_option
@login_option
@click.option("--config", "config_file", metavar="FILE.toml", help="By default, that of `habitus setup`.")
@click.option("--client-asks", is_flag=True, help="The editor shows you each prompt, so its answers count.")
def acp(agent: Sequence[str], db: str, user: str, config_file: str | None, client_asks: bool) -> None:
    """Sit between an editor and an Agent Client Protocol agent.

    It exits as the agent does. If the runtime fails, it only relays.
    """
    from .._agents.acp.relay import relay
    from .._agents.acp.runtime import Openers

    openers = Openers(partial(_open, db, config_file), partial(_open_with_defaults, db))
    try:
        trio.run(relay, agent, openers, user, client_asks, _leave)
    except OSError as error:
        raise CannotStart(f"the agent {agent[0]} could not be started: {error.strerror}") from None


def _leave(status: int) -> NoReturn:
    """Exit at once, as the agent did: with its status, or by its signal."""
    if status < 0:
        die_of(-status)
    os._exit(status)
