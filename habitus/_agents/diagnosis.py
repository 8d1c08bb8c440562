"""Finds out what `habitus doctor` says of each integration."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress

from .. import Config, HabitusError
from . import installation, plugins, settings
from .installation import Installation
from .integrations import INTEGRATIONS


def integrations(db: str) -> tuple[dict[str, object], list[str]]:
    """Return the facts and the problems of the integrations. A database that is not setup's has none."""
    setup = installation.load()
    if setup is None or setup.db != db:
        return {}, []
    facts: dict[str, object] = {"config": str(installation.config_file())}
    shared = list(_runtime_problems(setup))  # with one of these, no integration can work
    problems: list[str] = []
    for name in (*INTEGRATIONS, "acp"):
        if getattr(setup, name) is None:
            facts[name] = "not set up"
            continue
        found = [] if shared else _problems_of(name, setup)
        facts[name] = "has a problem" if shared or found else "works"
        facts[f"{name}_saves_prompts"] = saves_prompts(name, setup)
        problems += [f"{name}: {problem}" for problem in found]
    if not shared:
        has_persons_answers = setup.claude or setup.client_asks or setup.opencode_asks
        facts["approvals"] = (
            releasing(settings.load()) if has_persons_answers else "not learned without --client-asks"
        )
    return facts, shared + problems


def _problems_of(name: str, setup: Installation) -> list[str]:
    try:
        return list(_acp_problems(setup) if name == "acp" else _plugin_problems(name, setup))
    except HabitusError as error:
        return [error.message]


def saves_prompts(name: str, setup: Installation) -> str:
    """Return the words that complete "prompts are saved ..." for an integration."""
    if name != "acp":
        return INTEGRATIONS[name].saves_prompts(setup)
    return "where the editor shows a prompt" if setup.client_asks else "never, without --client-asks"


def releasing(config: Config) -> str:
    """Return the words that complete "approvals are ..." under a config."""
    rules = config.approvals
    if not rules.enabled:
        return "not learned; `habitus setup` can turn that on"
    if rules.review == "required" and rules.reviewer is None:
        return "counted but never released: set approvals.reviewer, or waive it with `habitus setup`"
    return f"released after {rules.threshold} confirmations"


def _runtime_problems(setup: Installation) -> Iterator[str]:
    """Start `habitus run` as a plugin would, and yield what goes wrong."""
    command = [*plugins.run_command(), "--config", str(installation.config_file())]
    line = json.dumps({"type": "overlay", "user": setup.user})
    env = {**os.environ, "HABITUS_DB": setup.db}
    try:
        done = subprocess.run(command, input=line, env=env, capture_output=True, text=True, timeout=120)
    except (OSError, subprocess.TimeoutExpired) as error:
        yield f"`habitus run` does not answer: {error}"
    else:
        if done.returncode:
            yield f"`habitus run` fails: {' '.join((done.stderr or done.stdout).split())[-400:]}"


def _plugin_problems(name: str, setup: Installation) -> Iterator[str]:
    """Yield what is wrong with an agent's program, its plugin, or the protection of the plugin's files."""
    integration, program, config = INTEGRATIONS[name], getattr(setup, name), settings.load()
    if not shutil.which(program):
        yield f"{program} is not there; run `habitus setup {name}`, with --undo if it is gone for good"
        return
    yield from integration.problems(program, setup, config)
    protected = set(map(os.path.normpath, config.approvals.protected))
    if not protected >= {str(installation.folder()), *map(os.path.normpath, integration.protected())}:
        yield f"approvals.protected no longer covers the plugin; run `habitus setup {name}`"


def _acp_problems(setup: Installation) -> Iterator[str]:
    """Yield what is wrong with the ACP agent. Whether an editor has the right settings cannot be seen."""
    if not setup.acp or not shutil.which(setup.acp[0]):
        lack = f"the agent {setup.acp[0]} is not there" if setup.acp else "no agent was named"
        yield f"{lack}; run `habitus setup acp -- AGENT`"
    elif (version := _protocol_version(setup.acp)) != 1:
        said = "does not answer as an ACP agent" if version is None else "speaks another version of ACP"
        yield f"`{shlex.join(setup.acp)}` {said}"


def _protocol_version(agent: Sequence[str]) -> object:
    """Start an agent, greet it as an editor would, and return the version that it names, or None."""
    hello = {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"protocolVersion": 1}}
    pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
    with (
        suppress(OSError, LookupError, TypeError),
        subprocess.Popen(agent, stdin=pipe, stdout=pipe, stderr=nothing, cwd="/", process_group=0) as process,
    ):
        assert process.stdin and process.stdout

        def kill_agent() -> None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

        # Reading a pipe has no timeout, so a timer's thread ends the read by killing a silent agent.
        patience = threading.Timer(60, kill_agent)
        patience.start()
        try:
            process.stdin.write(json.dumps(hello).encode() + b"\n")
            process.stdin.flush()
            for line in process.stdout:
                with suppress(ValueError, AttributeError):  # a line that is no message, such as a banner
                    if (message := json.loads(line)).get("id") == 0:
                        return message["result"]["protocolVersion"]
        finally:
            patience.cancel()
            kill_agent()
    return None
