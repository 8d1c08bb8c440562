"""The options that commands share, and the way from them to an attached runtime."""

import functools
import os
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import anyio
import click

from .. import App, HabitusError, Owner, Policy, attach
from .output import CannotStart, dump, say, visible, warn

T = TypeVar("T")


def default_database() -> str:
    import platformdirs

    return str(platformdirs.user_data_path("habitus") / "habitus.db")


def _absolute(ctx: click.Context, parameter: click.Parameter, path: str | None) -> str | None:
    if path == "":  # an unset shell variable, which must not come to mean this folder
        raise click.BadParameter("it is empty.")
    return path and os.path.abspath(os.path.expanduser(path))


db_option = click.option(
    "--db",
    metavar="PATH_OR_URL",
    envvar="HABITUS_DB",
    show_envvar=True,
    default=default_database,
    help="A SQLite file or a postgresql:// URL. By default, habitus.db in your data folder.",
)
user_option = click.option(
    "--user", metavar="NAME", envvar="HABITUS_USER", show_envvar=True, required=True, help="The owner."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


def folder_option(name: str, help: str, **more: Any) -> Callable[[Any], Any]:
    return click.option(name, metavar="PATH", callback=_absolute, help=help, **more)


def synchronous(work: Callable[..., Awaitable[T]]) -> Callable[..., T]:
    @functools.wraps(work)
    def command(**options: Any) -> T:
        try:
            return anyio.run(functools.partial(work, **options), backend="trio")
        except* KeyboardInterrupt:  # it may land in any task, and so come wrapped
            pass
        raise click.Abort

    return command


@asynccontextmanager
async def attached(db: str) -> AsyncIterator[App]:
    async with AsyncExitStack() as stack:
        try:
            app = await stack.enter_async_context(attach(db, policy=Policy.personal()))
        except HabitusError as error:
            hint = "; name the host's with --db or HABITUS_DB" if error.code == "not-found" else ""
            raise CannotStart(f"{error}{hint}") from None
        yield app


@dataclass(frozen=True)
class Visit:
    """One command's look at one user."""

    app: App
    user: str
    as_json: bool

    @property
    def owner(self) -> Owner:
        """For what belongs to the user in every workspace."""
        return self.app.user(self.user)

    async def in_scope(self, workspace: str | None, preset: str | None) -> Owner:
        """What is left out is filled in when only one answer fits. A guess could forget the wrong scope."""
        scopes = [s for s in await self.owner.scopes() if preset in (None, s.preset)]
        workspace = workspace or _only("workspace", (s.workspace for s in scopes)) or await self.workspace()
        workspace = self.app.user(self.user, workspace=workspace).scope.workspace
        if preset is None:
            preset = _only("preset", (s.preset for s in scopes if s.workspace == workspace)) or "primary"
        return self.app.user(self.user, workspace=workspace, preset=preset)

    async def workspace(self) -> str:
        """The one in which the user has approvals, or else preferences."""
        entries, scopes = await self.owner.approvals.entries(), await self.owner.scopes()
        return _only("workspace", [e.workspace for e in entries] or [s.workspace for s in scopes]) or "/"

    def report(self, value: object, line: str) -> None:
        if self.as_json:
            dump(value)
        else:
            say(line)


def _only(what: str, names: Iterable[str]) -> str | None:
    found = sorted(set(names))
    if len(found) > 1:
        listed = ", ".join(found[:10]) + (", ..." if len(found) > 10 else "")
        raise CannotStart(f"this user has several {what}s; name one with --{what}: {listed}")
    return found[0] if found else None


def for_user(work: Callable[..., Awaitable[None]]) -> Callable[..., None]:
    """Adds --db, --user and --json, and passes a `Visit` in their place."""

    @functools.wraps(work)
    async def command(db: str, user: str, as_json: bool, **options: Any) -> None:
        async with attached(db) as app:
            await work(Visit(app, app.user(user).scope.user, as_json), **options)

    return db_option(user_option(json_option(synchronous(command))))


def for_scope(work: Callable[..., Awaitable[None]]) -> Callable[..., None]:
    """Adds --workspace and --preset too, and passes that scope's `Owner` after the `Visit`."""

    @functools.wraps(work)
    async def command(visit: Visit, workspace: str | None, preset: str | None, **options: Any) -> None:
        await work(visit, await visit.in_scope(workspace, preset), **options)

    preset = click.option("--preset", metavar="NAME", help="Needed if the workspace has several.")
    return for_user(folder_option("--workspace", "Needed if the user has several.")(preset(command)))


def confirm(yes: bool, question: str) -> None:
    try:
        if yes or click.confirm(visible(question), err=True):
            return
    except click.Abort:
        click.echo(err=True)
    warn("nothing was changed" + ("" if sys.stdin.isatty() else "; in a script, pass --yes"))
    raise click.exceptions.Exit(1)
