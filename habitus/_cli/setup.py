"""`habitus setup`: asks the owner's choices, writes the config, and installs or removes each plugin."""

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
from .options import db_option, login_option, stacked, synchronous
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


_shared_options = stacked(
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


def _ask(question: str, default: bool) -> bool | None:
    """Ask a yes-or-no question. Return None if there is no input to read, as in a script."""
    try:
        return click.confirm(f"\n{question}", default=default, err=True)
    except click.Abort:
        if sys.stdin.isatty():
            raise
        click.echo(err=True)
        return None


def _decide(given: bool | None, question: str, now: bool) -> bool:
    """Return the option if it was given, or else the answer to the question. With neither, return `now`."""
    answer = _ask(question, now) if given is None else given
    return now if answer is None else answer


def _choose_learning(
    rules: ApprovalConfig, approvals: bool | None, waive_review: bool | None
) -> tuple[bool, bool]:
    """Return whether approvals are learned, and whether the review is waived.

    A no to the waiver turns learning off. Only options can leave approvals counted and never released, as for
    a reviewer that is still to come.
    """
    enabled, waived = _decide(approvals, _LEARN, rules.enabled), rules.review == "none"
    if waive_review is not None:
        return enabled, waive_review
    if not enabled or rules.reviewer:
        return enabled, waived
    answer = _ask(_WAIVE, waived)
    return (enabled, waived) if answer is None else (answer, answer)


def _configure(
    db: str, user: str, protected: Sequence[str], approvals: bool | None, waive_review: bool | None
) -> tuple[Installation, Config]:
    """Settle the choices on learning, and write them to the config and the database.

    Returns the installation, which the caller is to complete and save, and the new config.
    """
    rules = _current_rules()
    enabled, waived = _choose_learning(rules, approvals, waive_review)
    chosen: dict[str, object] = {"enabled": enabled, "review": "none" if waived else "required"}
    db = db if server_url(db) else os.path.abspath(os.path.expanduser(db))
    config = settings.update(chosen, [str(installation.folder()), *protected])
    user = _publish(db=db, user=user, config=config)
    if approvals is not None or enabled != rules.enabled:
        _switch_running_agents(db=db, user=user, on=enabled, was_on=rules.enabled)
    return replace(installation.load() or Installation(db, user), db=db, user=user), config


@synchronous
async def _publish(db: str, user: str, config: Config) -> str:
    """Store the config in the database, and return the user's name in its normal form.

    This creates the database, so that the other commands work before any agent has run.
    """
    async with open(db, policy=Policy.personal(), config=config) as app:
        return app.user(user).scope.user


@synchronous
async def _switch_running_agents(db: str, user: str, on: bool, was_on: bool) -> None:
    """Stop or resume approval learning in the database, since agents read the config only at start."""
    async with attach(db, policy=Policy.personal()) as app:
        approvals = app.user(user).approvals
        # A needless stop would outlast an `enabled = true` that the owner later writes by hand.
        if on or was_on or (await approvals.settings()).enabled:
            await approvals._stop(not on)


def _current_rules() -> ApprovalConfig:
    try:
        return settings.load().approvals
    except HabitusError as error:
        raise CannotStart(error) from None


def _print_summary(
    names: Sequence[str], done: Installation, config: Config, show: Callable[[str], None]
) -> None:
    """Say where the settings are, and where prompts will be saved."""
    show(f"Your settings are in {installation.config_file()}.")
    show(f"Approvals are {diagnosis.releasing(config)}.")
    if not config.approvals.enabled:
        return
    for name in names:
        where = INTEGRATIONS[name].TITLE if name in INTEGRATIONS else "your editor"
        show(f"In {where}, prompts are saved {diagnosis.saves_prompts(name, done)}.")
    show("Once a test command is learned, an agent that may edit can run code of its own unasked.")


def _record_undo(**fields: Any) -> None:
    """Clear these fields of the installation, and say how to erase what was learned."""
    if before := installation.load():
        installation.save(replace(before, **fields))
        db = "URL" if server_url(before.db) else before.db
        erase = shlex.join(["habitus", "erase", "--db", db, "--user", before.user])
        say(f"{installation.config_file()} stays. So does what was learned, until you run: {erase}")


def _which(name: str) -> str | None:
    """Return the absolute path of a program, or None if it is not found."""
    found = shutil.which(os.path.expanduser(name))
    return found and os.path.abspath(found)


def _find_program(name: str, given: str | None = None) -> str | None:
    """Return an agent's program: the one named, or on the PATH, or where it was at the last setup."""
    earlier = getattr(installation.load(), name, None)
    return _which(given) if given else _which(name) or (earlier and _which(earlier))


def _install(
    programs: dict[str, str], db: str, user: str, client_asks: bool | None = None, **choices: Any
) -> Installation:
    """Configure Habitus, and install the plugin for each of these agents, which map to their programs."""
    protected = [path for name in programs for path in INTEGRATIONS[name].protected()]
    if programs.keys() == {"codex"}:  # where no approval is learned, so there is nothing to ask
        rules = _current_rules()
        now = {"approvals": rules.enabled, "waive_review": rules.review == "none"}
        choices = {name: now[name] if given is None else given for name, given in choices.items()}
    done, config = _configure(db, user, protected, **choices)
    if "opencode" in programs and (client_asks is not None or config.approvals.enabled):
        done = replace(done, opencode_asks=_decide(client_asks, _OPENCODE_ASKS, done.opencode_asks))
    for name, program in programs.items():
        integration = INTEGRATIONS[name]
        integration.install(program, done, config)
        done = replace(done, **{name: program})
        installation.save(done)
        say(f"The plugin for {integration.TITLE} is installed. {integration.AFTERWARDS}")
    _print_summary(list(programs), done, config, say)
    return done


def _uninstall(programs: dict[str, str | None]) -> None:
    for name, program in programs.items():
        INTEGRATIONS[name].uninstall(program)
        say(f"The plugin for {INTEGRATIONS[name].TITLE} is removed.")
    _record_undo(**dict.fromkeys(programs), **({"opencode_asks": False} if "opencode" in programs else {}))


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
            _uninstall({name: _find_program(name) for name in set_up})
            if set_up
            else say("No plugin is installed.")
        )
    found = {name: program for name in INTEGRATIONS if (program := _find_program(name))}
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
    """Offer to start from the agents' history, if there is one."""
    if not any(folder.exists() for folder in default_folders()):
        return
    if _ask(_IMPORT, True):
        try:
            import_.offer(done.db, done.user)
        except HabitusError as error:  # the setup itself is done
            warn(error.message)


def _add_plugin_command(name: str, *more: Callable[[Any], Any]) -> None:
    """Add `habitus setup NAME` for one agent, with `more` options beside the shared ones."""
    title = INTEGRATIONS[name].TITLE

    def command(program: str | None, undo: bool, **options: Any) -> None:
        found = _find_program(name, program)
        if undo:
            _uninstall({name: found})
        elif found:
            _install({name: found}, **options)
        else:
            raise CannotStart(f"{title} was not found; put `{name}` on the PATH, or name it with --program")

    elsewhere = click.option("--program", metavar="PATH", help=f"{title}, if it is not `{name}` on the PATH.")
    with_options = stacked(_shared_options, elsewhere, *more)
    setup.command(name, help=f"Install the plugin for {title}.")(with_options(command))


def _client_asks_option(help: str) -> Callable[[Any], Any]:
    return click.option("--client-asks/--no-client-asks", default=None, help=f"{help} Asked if left out.")


_add_plugin_command("claude")
_add_plugin_command("opencode", _client_asks_option("You answer its prompts yourself."))
_add_plugin_command("codex")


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
        return _record_undo(acp=None, client_asks=False)
    before = installation.load()
    agent = agent or (before and before.acp) or ()
    if agent and not _which(agent[0]):
        raise CannotStart(f"the agent {agent[0]} was not found")
    name = os.path.basename(agent[0]) if agent else "AGENT"
    agent = (str(_which(agent[0])), *agent[1:]) if agent else ()  # an editor's PATH is seldom the shell's
    done, config = _configure(db, user, (), **choices)
    asks = done.client_asks
    if client_asks is not None or config.approvals.enabled:
        asks = _decide(client_asks, _CLIENT_ASKS, asks)
    done = replace(done, acp=agent, client_asks=asks)
    installation.save(done)
    _print_editor_settings(done, name)
    return _print_summary(["acp"], done, config, warn)


def _print_editor_settings(done: Installation, name: str) -> None:
    """Print the command with which an editor starts the proxy, as JSON and as a shell line."""
    # Named in full, since an editor's environment may be a project's. A URL stays in setup's own record.
    options = ["--config", str(installation.config_file()), "--user", done.user]
    if not server_url(done.db):
        options += ["--db", done.db]
    if done.client_asks:
        options.append("--client-asks")
    line = [*plugins.python_command("habitus"), "acp", *options, "--", *(done.acp or [name])]
    server = {"type": "custom", "command": line[0], "args": line[1:]}
    click.echo(json.dumps({"agent_servers": {f"{name} with Habitus": server}}, indent=2))
    warn("Add that to Zed's settings.json, or to JetBrains' acp.json. Any other editor should run:")
    warn("  " + shlex.join(line))
    if not done.acp:
        warn("Put your agent's command in place of AGENT, such as codex-acp, or opencode and acp.")
