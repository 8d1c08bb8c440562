"""The table of verbs, compared with each installed program's own list. Only help is asked for."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from habitus_codecs.calls.invoke.verbs import grammar_of, read_verbs

NPM = """const {commands, aliases, deref} = require(process.argv[1]), meant = {}
for (const name of [...commands, ...Object.keys(aliases)])
  for (let end = 1; end <= name.length; end++) meant[name.slice(0, end)] = deref(name.slice(0, end))
console.log(JSON.stringify(meant))"""


@pytest.fixture
def ask(tmp_path):
    def ask(program, *words):
        if not shutil.which(program):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {program}")
        nowhere = f"unix://{tmp_path}/none.sock"
        alone = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "GH_NO_UPDATE_NOTIFIER": "1"}
        alone |= {"DOCKER_HOST": nowhere, "CONTAINER_HOST": nowhere, "GH_TELEMETRY": "false"}
        done = subprocess.run(
            [program, *words], capture_output=True, text=True, cwd=tmp_path, env=alone, timeout=60
        )
        return done.stdout or done.stderr

    return ask


def unknown(program, commands):
    """Those that are unknown, or that are only taken for a script's name."""
    assert len(commands) > 20
    verbs = {command: read_verbs(program, command.split())[0] for command in commands}
    return sorted(
        command
        for command, verb in verbs.items()
        if verb.category is None or (verb.path == ("run",) and verb.rest)
    )


def test_git(ask):
    # Two dashes mark an internal helper. Those differ in each release, and are never learned.
    commands = [name for name in ask("git", "--list-cmds=main").split() if "--" not in name]
    for group in ("remote", "worktree", "stash", "notes", "reflog", "maintenance", "sparse-checkout"):
        commands += re.findall(rf"git ({group} [a-z][a-z-]+)", ask("git", group, "-h"))
    assert unknown("git", commands) == []


def test_gh(ask):
    commands = re.findall(
        r"(?:^#+ |^|, )gh((?: [a-z][a-z-]*)+)", ask("gh", "help", "reference"), re.MULTILINE
    )
    assert unknown("gh", commands) == []


@pytest.mark.parametrize("program", ["docker", "podman"])
def test_containers(program, ask):
    commands, pending = [], [()]
    while pending:
        path = pending.pop()
        text = ask(program, *path, "--help")
        for section in re.findall(r"Commands:\n((?:  .*\n)+)", text):
            for name in re.findall(r"^  ([a-z][\w-]*)", section, re.MULTILINE):
                # Plugins are marked, and are not the program's own.
                if f"{name}*" not in section or name in ("buildx", "compose"):
                    commands.append(" ".join((*path, name)))
                    if read_verbs(program, (*path, name))[0].path in grammar_of(program).groups:
                        pending.append((*path, name))
    assert unknown(program, commands) == []


def test_npm_with_every_alias_and_abbreviation(ask):
    ask("npm", "--version")
    listing = Path(shutil.which("npm")).resolve().parents[1] / "lib/utils/cmd-list.js"
    meant = json.loads(ask("node", "-e", NPM, str(listing)))
    assert unknown("npm", set(meant.values())) == []
    ours = {word: read_verbs("npm", [word])[0] for word in meant}
    wrong = {
        w for w, verb in ours.items() if verb.category and verb.path != read_verbs("npm", [meant[w]])[0].path
    }
    assert wrong == set()
    assert {meant[word] for word, verb in ours.items() if not verb.category} & {
        "publish",
        "unpublish",
    } == set()


def test_pnpm(ask):
    text = ask("pnpm", "help", "-a").partition("\nOptions:")[0]
    commands = re.findall(r"^ {2,6}([a-z][a-z-]*)(?=,| {2})", text, re.MULTILINE)
    commands += (name for names in re.findall(r"\[alias(?:es)?: (.*)\]", text) for name in names.split(", "))
    assert unknown("pnpm", commands) == []


def test_yarn(ask):
    commands = re.findall(r"(?:^    - | / )([a-zA-Z-]+)", ask("yarn", "help"), re.MULTILINE)
    assert unknown("yarn", commands) == []


def test_bun(ask):
    text = ask("bun", "--help").partition("Commands:")[2].partition("Flags:")[0]
    commands = re.findall(r"^  ([a-z]+) ", text, re.MULTILINE) + re.findall(r"\(bun (\w+)\)", text)
    commands += re.findall(r"^  bun (pm [a-z-]+)", ask("bun", "pm", "--help"), re.MULTILINE)
    assert unknown("bun", commands) == []
