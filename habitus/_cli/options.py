"""The options that commands share, and the way from them to an attached runtime."""

import functools
import os
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import anyio
import click

from .. import App, HabitusError, Owner, Policy, attach
from .._agents import installation
from .output import CannotStart, dump, say, visible, warn

T = TypeVar("T")


def default_database() -> str:
    """Return the database that `habitus setup` chose, or else the one in the user's data folder."""
    import platformdirs

    setup = installation.load()
    return setup.db if setup else str(platformdirs.user_data_path("habitus") / "habitus.db")


def _named_user(ctx: click.Context, parameter: click.Parameter, name: str | None) -> str:
    """Return the value of --user, which only `habitus setup` can make optional."""
    if name is not None:
        return name
    setup = installation.load()
    if setup is None:
        raise click.MissingParameter(ctx=ctx, param=parameter)
    return setup.user


def _current_folder(db: str, user: str) -> str | None:
    """Return the current folder if this is setup's user and database, and otherwise None.

    Another host's workspaces need not be folders of this machine.
    """
    setup = installation.load()
    same = setup and setup.user == user and setup.db in (db, os.path.abspath(os.path.expanduser(db)))
    return os.getcwd() if same else None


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
_user_option = functools.partial(
    click.option, "--user", metavar="NAME", envvar="HABITUS_USER", show_envvar=True
)
user_option = _user_option(callback=_named_user, help="The owner. Needed unless `habitus setup` has run.")
login_option = _user_option(default=installation.default_user, help="The owner. By default, your login name.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")


def folder_option(name: str, help: str, **more: Any) -> Callable[[Any], Any]:
    """Return an option whose value is made an absolute path."""
    return click.option(name, metavar="PATH", callback=_absolute, help=help, **more)


workspace_option = folder_option("--workspace", "Needed if the user has several.")
preset_option = click.option("--preset", metavar="NAME", help="Needed if the workspace has several.")


def stacked(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Return one decorator that does what these would do, written one above the other."""

    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def synchronous(work: Callable[..., Awaitable[T]]) -> Callable[..., T]:
    """Make an async function a plain one that runs it on trio, and turns Ctrl-C into click's abort."""

    @functools.wraps(work)
    def command(**options: Any) -> T:
        try:
            return anyio.run(functools.partial(work, **options), backend="trio")
        except* KeyboardInterrupt:  # it may land in any task, and so come inside a group
            pass
        raise click.Abort

    return command


@asynccontextmanager
async def attached(db: str) -> AsyncIterator[App]:
    """Attach to a host's database. A failure to do so means that the command cannot start."""
    async with AsyncExitStack() as stack:
        try:
            app = await stack.enter_async_context(attach(db, policy=Policy.personal()))
        except HabitusError as error:
            hint = "; name the host's with --db or HABITUS_DB" if error.code == "not-found" else ""
            raise CannotStart(f"{error}{hint}") from None
        yield app


@dataclass(frozen=True)
class Invocation:
    """What a command about one user is given: the attached runtime, and its shared options."""

    app: App
    user: str
    as_json: bool
    current_folder: str | None = None  # set only if the default workspace is to be found from it

    @property
    def owner(self) -> Owner:
        """The user's handle for what belongs to them in every workspace."""
        return self.app.user(self.user)

    async def in_scope(self, workspace: str | None, preset: str | None) -> Owner:
        """Return the user's handle for one workspace and preset.

        A name that is left out is filled in only when one answer fits, since a guess could forget the wrong
        scope.
        """
        if self.current_folder and not workspace:
            workspace = await self.workspace()
        scopes = [s for s in await self.owner.scopes() if preset in (None, s.preset)]
        workspace = workspace or _only("workspace", (s.workspace for s in scopes)) or await self.workspace()
        workspace = self.app.user(self.user, workspace=workspace).scope.workspace
        if preset is None:
            preset = _only("preset", (s.preset for s in scopes if s.workspace == workspace)) or "primary"
        return self.app.user(self.user, workspace=workspace, preset=preset)

    async def workspace(self) -> str:
        """Return the default workspace: the current folder's project, or else the only one that the user has.

        Workspaces with approvals come before those with only preferences. Several are an error.
        """
        with_approvals = [entry.workspace for entry in await self.owner.approvals.entries()]
        with_preferences = [scope.workspace for scope in await self.owner.scopes()]
        if self.current_folder:
            return _project(Path(self.current_folder), with_approvals + with_preferences)
        return _only("workspace", with_approvals or with_preferences) or "/"

    def report(self, value: object, line: str) -> None:
        """Print a command's result: `value` with --json, and otherwise `line`."""
        if self.as_json:
            dump(value)
        else:
            say(line)


def _project(here: Path, known: Iterable[str]) -> str:
    """Return the nearest known workspace or repository at or above `here`, or else `here` itself.

    The search stops short of the home folder and of the root.
    """
    names = {os.path.realpath(name): name for name in known}  # an editor may name it through a link
    for folder in (here, *here.parents):
        if folder != here and folder in (Path.home(), Path("/")):
            break
        if str(folder) in names or (folder / ".git/HEAD").exists() or (folder / ".git").is_file():
            return names.get(str(folder), str(folder))
    return str(here)


def _only(what: str, names: Iterable[str]) -> str | None:
    """Return the one distinct name, or None if there is none. Several are an error that names the option."""
    found = sorted(set(names))
    if len(found) > 1:
        listed = ", ".join(found[:10]) + (", ..." if len(found) > 10 else "")
        raise CannotStart(f"this user has several {what}s; name one with --{what}: {listed}")
    return found[0] if found else None


@synchronous
async def current_workspace(db: str, user: str) -> str | None:
    """Return the current folder's workspace for setup's user and database, and otherwise None."""
    if not (here := _current_folder(db, user)):
        return None
    async with attached(db) as app:
        return await Invocation(app, user, as_json=False, current_folder=here).workspace()


def for_user(work: Callable[..., Awaitable[None]]) -> Callable[..., None]:
    """Add --db, --user and --json to a command, which gets an `Invocation` in their place."""

    @functools.wraps(work)
    async def command(db: str, user: str, as_json: bool, **options: Any) -> None:
        async with attached(db) as app:
            user = app.user(user).scope.user
            await work(Invocation(app, user, as_json, _current_folder(db, user)), **options)

    return db_option(user_option(json_option(synchronous(command))))


def for_scope(work: Callable[..., Awaitable[None]]) -> Callable[..., None]:
    """Do as `for_user` does, and add --workspace and --preset. The command also gets that scope's `Owner`."""

    @functools.wraps(work)
    async def command(
        invocation: Invocation, workspace: str | None, preset: str | None, **options: Any
    ) -> None:
        await work(invocation, await invocation.in_scope(workspace, preset), **options)

    return for_user(workspace_option(preset_option(command)))


def confirm(yes: bool, question: str) -> None:
    """Ask the person a question unless `yes` is set, and exit with status 1 if they do not agree."""
    try:
        if yes or click.confirm(visible(question), err=True):
            return
    except click.Abort:
        click.echo(err=True)
    warn("nothing was changed" + ("" if sys.stdin.isatty() else "; in a script, pass --yes"))
    raise click.exceptions.Exit(1)
