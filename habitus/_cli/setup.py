"""`habitus setup`."""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Callable, Sequence
from typing import Any

import click
from click.core import ParameterSource
from msgspec.structs import replace

from habitus_actors.storage.address import server_url

from .. import ApprovalConfig, Config, HabitusError, Policy, attach, open
from .._agents import diagnosis, installation, plugins, settings
from .._agents.installation import Installation
from .._agents.integrations import INTEGRATIONS
from .._history.files import default_folders
from . import import_
from .options import db_option, login_option, synchronous
from .output import CannotStart, say, warn

_LEARN = (
    "Habitus can learn the calls that you keep approving, and then let them run unasked. It is no sandbox:\n"
    "once a test command is learned, an agent that may edit can run code of its own without a prompt.\n"
    "Learn approvals?"
)
_WAIVE = (
    "A reviewer, a model that you configure, can check each learned call before it runs. You have none.\n"
    "If you say no, approvals stay off.\n"
    "Release learned calls without a reviewer?"
)
_CLIENT_ASKS = (
    "Some editors answer an agent's prompts by themselves, and Habitus cannot tell that from your answer.\n"
    "Does yours show you each prompt?"
)
_IMPORT = (
    "Your agents' logs can show which calls you kept approving, and what you kept asking for.\n"
    "Look through them, and tick what Habitus should keep?"
)
_OPENCODE_ASKS = (
    "opencode does not say who answered a prompt. Habitus ignores --auto, `opencode run` and instant\n"
    "answers, but cannot tell another plugin's answer from yours.\n"
    "Do you answer its prompts yourself?"
)


def _shared_options(command: Callable[..., None]) -> Callable[..., None]:
    options = (
        click.option("--approvals/--no-approvals", default=None, help="Learn approvals. Asked if left out."),
        click.option(
            "--waive-review/--no-waive-review",
            default=None,
            help="Release learned calls with no reviewer. Asked if left out.",
        ),
        click.option("--undo", is_flag=True, help="Take it out. The config and what was learned stay."),
        db_option,
        login_option,
    )
    for option in reversed(options):
        command = option(command)
    return command


def _ask(question: str, default: bool) -> bool | None:
    """None if a script has no answer to give."""
    try:
        return click.confirm(f"\n{question}", default=default, err=True)
    except click.Abort:
        if sys.stdin.isatty():
            raise
        click.echo(err=True)
        return None


def _decide(given: bool | None, question: str, now: bool) -> bool:
    """A script that does not say leaves things as they are."""
    answer = _ask(question, now) if given is None else given
    return now if answer is None else answer


def _choose(rules: ApprovalConfig, approvals: bool | None, waive_review: bool | None) -> tuple[bool, bool]:
    """Whether approvals are learned, and whether the review is waived.

    Only options can leave approvals counted and never released, as for a reviewer that is to come.
    """
    enabled, waived = _decide(approvals, _LEARN, rules.enabled), rules.review == "none"
    if waive_review is not None:
        return enabled, waive_review
    if not enabled or rules.reviewer:
        return enabled, waived
    answer = _ask(_WAIVE, waived)
    return (enabled, waived) if answer is None else (answer, answer)


def _prepare(
    db: str, user: str, protected: Sequence[str], approvals: bool | None, waive_review: bool | None
) -> tuple[Installation, Config]:
    rules = _rules()
    enabled, waived = _choose(rules, approvals, waive_review)
    chosen: dict[str, object] = {"enabled": enabled, "review": "none" if waived else "required"}
    db = db if server_url(db) else os.path.abspath(os.path.expanduser(db))
    config = settings.update(chosen, [str(installation.folder()), *protected])
    user = _publish(db=db, user=user, config=config)
    if approvals is not None or enabled != rules.enabled:
        _switch_running_agents(db=db, user=user, on=enabled, was_on=rules.enabled)
    return replace(installation.load() or Installation(db, user), db=db, user=user), config


@synchronous
async def _publish(db: str, user: str, config: Config) -> str:
    """So that the other commands work before any agent has run."""
    async with open(db, policy=Policy.personal(), config=config) as app:
        return app.user(user).scope.user


@synchronous
async def _switch_running_agents(db: str, user: str, on: bool, was_on: bool) -> None:
    """They read the config only as they start, so they are stopped through the database."""
    async with attach(db, policy=Policy.personal()) as app:
        approvals = app.user(user).approvals
        # A needless stop would outlast an `enabled = true` that the owner later writes by hand.
        if on or was_on or (await approvals.settings()).enabled:
            await approvals._stop(not on)


def _rules() -> ApprovalConfig:
    try:
        return settings.load().approvals
    except HabitusError as error:
        raise CannotStart(error) from None


def _summary(names: Sequence[str], done: Installation, config: Config, line: Callable[[str], None]) -> None:
    line(f"Your settings are in {installation.config_file()}.")
    line(f"Approvals are {diagnosis.releasing(config)}.")
    if not config.approvals.enabled:
        return
    for name in names:
        where = INTEGRATIONS[name].TITLE if name in INTEGRATIONS else "your editor"
        line(f"In {where}, prompts are saved {diagnosis.saves_prompts(name, done)}.")
    line("Once a test command is learned, an agent that may edit can run code of its own unasked.")


def _undone(**fields: Any) -> None:
    if before := installation.load():
        installation.save(replace(before, **fields))
        db = "URL" if server_url(before.db) else before.db
        erase = shlex.join(["habitus", "erase", "--db", db, "--user", before.user])
        say(f"{installation.config_file()} stays. So does what was learned, until you run: {erase}")


def _program(name: str) -> str | None:
    found = shutil.which(os.path.expanduser(name))
    return found and os.path.abspath(found)


def _find(name: str, given: str | None = None) -> str | None:
    """An agent's program: the one that was named, or on the PATH, or where it was at the last setup."""
    earlier = getattr(installation.load(), name, None)
    return _program(given) if given else _program(name) or (earlier and _program(earlier))


def _install(
    programs: dict[str, str], db: str, user: str, client_asks: bool | None = None, **choices: Any
) -> Installation:
    protected = [path for name in programs for path in INTEGRATIONS[name].protected()]
    if programs.keys() == {"codex"}:  # where no approval is learned, so there is nothing to ask
        rules = _rules()
        now = {"approvals": rules.enabled, "waive_review": rules.review == "none"}
        choices = {name: now[name] if given is None else given for name, given in choices.items()}
    done, config = _prepare(db, user, protected, **choices)
    if "opencode" in programs and (client_asks is not None or config.approvals.enabled):
        done = replace(done, opencode_asks=_decide(client_asks, _OPENCODE_ASKS, done.opencode_asks))
    for name, program in programs.items():
        integration = INTEGRATIONS[name]
        integration.install(program, done, config)
        installation.save(done := replace(done, **{name: program}))
        say(f"The plugin for {integration.TITLE} is installed. {integration.AFTERWARDS}")
    _summary(list(programs), done, config, say)
    return done


def _uninstall(programs: dict[str, str | None]) -> None:
    for name, program in programs.items():
        INTEGRATIONS[name].uninstall(program)
        say(f"The plugin for {INTEGRATIONS[name].TITLE} is removed.")
    _undone(**dict.fromkeys(programs), **({"opencode_asks": False} if "opencode" in programs else {}))


@click.group(invoke_without_command=True)
@_shared_options
@click.pass_context
def setup(context: click.Context, /, undo: bool, **options: Any) -> None:
    """Put Habitus into your coding agents, or take it out.

    With no agent named, it finds the installed ones and asks. It can be repeated, and keeps your other
    settings.
    """
    if context.invoked_subcommand:
        if any(context.get_parameter_source(name) == ParameterSource.COMMANDLINE for name in context.params):
            raise click.UsageError("Put the options after the agent's name.")
        return None
    before = installation.load()
    set_up = [name for name in INTEGRATIONS if getattr(before, name, None)]
    if undo:
        return (
            _uninstall({name: _find(name) for name in set_up}) if set_up else say("No plugin is installed.")
        )
    found = {name: program for name in INTEGRATIONS if (program := _find(name))}
    if not found:
        raise CannotStart(
            "no claude, opencode or codex is on the PATH; name one with "
            "`habitus setup AGENT --program PATH`, or see `habitus setup acp --help` for an editor"
        )
    chosen = {
        name: program
        for name, program in found.items()
        if name in set_up or _ask(f"Add Habitus to {INTEGRATIONS[name].TITLE}?", True)
    }
    if not chosen:
        return say("Nothing was changed. A script names its agent, as in `habitus setup claude`.")
    done = _install(chosen, **options)
    return _offer_import(done) if sys.stdin.isatty() and sys.stdout.isatty() else None


def _offer_import(done: Installation) -> None:
    if not any(folder.exists() for folder in default_folders()):
        return
    if _ask(_IMPORT, True):
        try:
            import_.offer(done.db, done.user)
        except HabitusError as error:  # the setup itself is done
            warn(error.message)


def _plugin_command(name: str, *more: Callable[[Any], Any]) -> None:
    title = INTEGRATIONS[name].TITLE

    def command(program: str | None, undo: bool, **options: Any) -> None:
        found = _find(name, program)
        if undo:
            _uninstall({name: found})
        elif found:
            _install({name: found}, **options)
        else:
            raise CannotStart(f"{title} was not found; put `{name}` on the PATH, or name it with --program")

    elsewhere = click.option("--program", metavar="PATH", help=f"{title}, if it is not `{name}` on the PATH.")
    options: list[Callable[[Any], Any]] = [*more, elsewhere, _shared_options]
    for option in options:
        command = option(command)
    setup.command(name, help=f"Install the plugin for {title}.")(command)


def _client_asks_option(help: str) -> Callable[[Any], Any]:
    return click.option("--client-asks/--no-client-asks", default=None, help=f"{help} Asked if left out.")


_plugin_command("claude")
_plugin_command("opencode", _client_asks_option("You answer its prompts yourself."))
_plugin_command("codex")


@setup.command("acp", context_settings={"allow_interspersed_args": False})
@click.argument("agent", metavar="[-- AGENT [ARGS]...]", nargs=-1, type=click.UNPROCESSED)
@_shared_options
@_client_asks_option("Your editor shows each prompt.")
def acp_(
    agent: Sequence[str], client_asks: bool | None, undo: bool, db: str, user: str, **choices: Any
) -> None:
    """Print an editor's settings for an ACP agent, such as `opencode acp`.

    The settings go to standard output, as Zed and JetBrains write them, and the rest to standard error.
    """
    if undo:
        say("Remove `habitus acp` from your editor's settings.")
        return _undone(acp=None, client_asks=False)
    before = installation.load()
    agent = agent or (before and before.acp) or ()
    if agent and not _program(agent[0]):
        raise CannotStart(f"the agent {agent[0]} was not found")
    name = os.path.basename(agent[0]) if agent else "AGENT"
    agent = (str(_program(agent[0])), *agent[1:]) if agent else ()  # an editor's PATH is seldom the shell's
    done, config = _prepare(db, user, (), **choices)
    asks = done.client_asks
    if client_asks is not None or config.approvals.enabled:
        asks = _decide(client_asks, _CLIENT_ASKS, asks)
    installation.save(done := replace(done, acp=agent, client_asks=asks))
    # Named in full, since an editor's environment may be a project's. A URL stays in setup's own record.
    options = ["--config", str(installation.config_file()), "--user", done.user]
    options += ([] if server_url(done.db) else ["--db", done.db]) + ["--client-asks"] * asks
    line = [*plugins.python_command("habitus"), "acp", *options, "--", *(agent or [name])]
    server = {"type": "custom", "command": line[0], "args": line[1:]}
    click.echo(json.dumps({"agent_servers": {f"{name} with Habitus": server}}, indent=2))
    warn("Add that to Zed's settings.json, or to JetBrains' acp.json. Any other editor should run:")
    warn("  " + shlex.join(line))
    if not agent:
        warn("Put your agent's command in place of AGENT, such as codex-acp, or opencode and acp.")
    return _summary(["acp"], done, config, warn)
