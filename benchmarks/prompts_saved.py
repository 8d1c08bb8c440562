"""How many of the prompts that really appear would learning save, on a log of an agent's tool calls?

    python benchmarks/prompts_saved.py LOG.jsonl [--asks N] [--settings NAME ...] [--user NAME ...]

A prompt is what Claude Code asks about when it accepts edits and has no rules: a shell line that does more
than read, a fetch, or an MCP call. The human allows each one. Every workspace is a real git folder, in which
a read creates its file and an edit changes it. No call is ever run.

A line is {"user", "session", "workspace", "cwd", "tool", "args"}, where "cwd" may be missing, or
{"trajectory", "command"} for a shell command in /testbed.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import tempfile
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

import trio
from msgspec import Struct, convert

import habitus

_ON = habitus.ApprovalConfig(enabled=True, review="none")
_EXTENDED = habitus.ApprovalConfig(enabled=True, review="none", shell="extended")
SETTINGS = {
    "everyday": habitus.Config.everyday(approvals=_ON, deadline_ms=60_000),
    "extended": habitus.Config(approvals=_EXTENDED, deadline_ms=60_000),
    "default": habitus.Config(approvals=_ON, deadline_ms=60_000),
}

# The agent's idea of reading is kept apart from Habitus's, so that the count of prompts never moves with it.
_READS = re.compile(
    r"""(?:
        cd | ls | pwd | cat | head | tail | wc | nl | grep | rg | find | tree | stat | file | du | diff | sort
      | uniq | cut | tr | jq | echo | printf | which | true | test | \[ | date | sleep | sed[ ]-n
      | git(?:[ ]-C[ ]\S+|[ ]--no-pager)*[ ](?:
            status | diff | log | show | blame | grep | ls-files | ls-tree | rev-parse | rev-list | merge-base
          | (?:worktree|stash)[ ]list | (?:branch|remote)(?:[ ](?:-[avr]+|--show-current))*$
        )
    )(?:[ ]|$)""",
    re.VERBOSE,
)
_WRITING_FLAGS = frozenset({"-exec", "-execdir", "-delete"})
_DISCARDED = re.compile(r"\d?>&\d|[\d&]?>\s*/dev/null")
_PATCHED = re.compile(r"^\*\*\* (?:Add|Update) File: (.+)$", re.MULTILINE)
_COUNTING = "not confirmed often enough yet"


class Row(Struct):
    session: str
    tool: str
    args: dict[str, Any]
    user: str = "owner"
    workspace: str = "/testbed"
    cwd: str | None = None

    @property
    def command(self) -> str:
        return str(self.args.get("command") or self.args.get("cmd") or "")

    @property
    def prompts(self) -> bool:
        if self.command:
            return not only_reads(self.command)
        return self.tool.startswith(("mcp__", "Web"))


def load(path: Path) -> list[Row]:
    records = map(json.loads, filter(str.strip, path.read_text("utf-8-sig").split("\n")))
    return [
        Row(record["trajectory"], "bash", {"command": record["command"]})
        if "trajectory" in record
        else convert(record, Row)
        for record in records
    ]


def commands(line: str) -> list[list[str]]:
    """The words of each command in a line, roughly. A redirection starts a command of its own."""
    words = shlex.shlex(_DISCARDED.sub(" ", line), posix=True, punctuation_chars=";&|()<>\n")
    words.whitespace, words.whitespace_split, words.commenters = " \t\r", True, ""
    found: list[list[str]] = [[]]
    try:
        for word in words:
            if word and not word.strip(";&|()<>\n"):
                found.append([word] if word.strip(";&|\n") else [])
            else:
                found[-1].append(word)
    except ValueError:
        return [["(unbalanced quotes)"]]
    return [command for command in found if command]


def is_read(command: list[str]) -> bool:
    return bool(_READS.match(" ".join(command))) and _WRITING_FLAGS.isdisjoint(command)


def only_reads(line: str) -> bool:
    return "$(" not in line and all(map(is_read, commands(line)))


def moved(row: Row, folder: Path) -> Row:
    """The same call in the workspace's real folder."""
    real = folder / row.user / row.workspace.strip("/").replace("/", "-") / Path(row.workspace).name
    text = json.dumps([row.args, row.cwd])
    args, cwd = json.loads(re.sub(re.escape(row.workspace) + r"(?![\w.-])", lambda _: str(real), text))
    return Row(row.session, row.tool, args, row.user, str(real), cwd)


def act(row: Row, number: int) -> None:
    """Leave the folder as the call would have found or left it. Nothing outside it is touched."""
    top = Path(row.workspace)
    if not top.exists():
        subprocess.run(["git", "init", "-q", "-b", "main", top], check=True)
    edits = row.tool in ("Edit", "MultiEdit", "Write", "apply_patch")
    here = Path(os.path.normpath(top / (row.args.get("workdir") or row.cwd or ".")))
    names = (
        [row.args["file_path"]] if "file_path" in row.args else _PATCHED.findall(row.args.get("input", ""))
    )
    with suppress(OSError):  # A name may have been a file's and then a folder's.
        if here.is_relative_to(top):
            here.mkdir(parents=True, exist_ok=True)
        for file in (Path(os.path.normpath(here / name)) for name in names):
            if file.is_relative_to(top) and ".git" not in file.parts and (edits or not file.exists()):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(_content(file, number))


def _content(file: Path, number: int) -> str:
    """Different for each call, and well formed, since a manifest that cannot be parsed is never learned."""
    return f'{{"revision": {number}}}\n' if file.suffix == ".json" else f"# revision {number}\n"


async def replay(rows: list[Row], config: habitus.Config) -> list[tuple[Row, habitus.Check]]:
    """Each call that prompts, with its check."""
    checks = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        async with habitus.open(folder / "bench.db", policy=habitus.Policy.personal(), config=config) as app:
            for number, logged in enumerate(rows):
                act(row := moved(logged, folder / "work"), number)
                if not logged.prompts:
                    continue
                approvals, id = app.user(row.user, workspace=row.workspace).approvals, str(number)
                check = await approvals.check(row.tool, row.args, id=id, session=row.session, cwd=row.cwd)
                if check.verdict == "ask":
                    await approvals.resolve(id, session=row.session, allowed=True, by="human")
                checks.append((logged, check))
    return checks


def share(name: str, checks: list[habitus.Check]) -> str:
    saved = sum(check.verdict == "allow" for check in checks)
    return f"  {name}: {saved / max(1, len(checks)):.1%} ({saved:,} of {len(checks):,} prompts)"


def kind(row: Row) -> str:
    """The tool, or the first program of the line that does more than read, with its verb."""
    words = next((command for command in commands(row.command) if not is_read(command)), [row.tool])
    return " ".join([words[0], *(word for word in words[1:2] if re.fullmatch(r"[a-z:-]+", word))])[:32]


def why(check: habitus.Check) -> str:
    if re.search(r"\d+ of \d+ confirm", check.reason):
        return _COUNTING
    return re.sub(r"\d+", "N", check.reason)[:100]


def list_asks(replayed: list[tuple[Row, habitus.Check]], top: int, examples: int) -> None:
    """The commonest asks that remain, by their reason and then by their kind."""
    asks: defaultdict[tuple[str, str], list[Row]] = defaultdict(list)
    for row, check in replayed:
        if check.verdict != "allow":
            asks[kind(row), why(check)].append(row)
    reasons = Counter(reason for (_, reason), rows in asks.items() for _ in rows)
    for reason, count in reasons.most_common(top):
        print(f"{count:8}  {reason}")
    print()
    for (name, reason), rows in sorted(asks.items(), key=lambda item: -len(item[1]))[:top]:
        print(f"{len(rows):8}  {name}: {reason}")
        for row in rows[:: max(1, len(rows) // max(1, examples))][:examples]:
            print(f"{'':12}{(row.command or json.dumps(row.args))[:160]!r}")


async def main(arguments: argparse.Namespace) -> None:
    rows = [row for row in load(arguments.log) if not arguments.user or row.user in arguments.user]
    for name in arguments.settings:
        print(name)
        replayed = await replay(rows, SETTINGS[name])
        for user in sorted({row.user for row in rows}):
            print(share(user, [check for row, check in replayed if row.user == user]))
        print(share("together", [check for _, check in replayed]))
        if arguments.asks:
            list_asks(replayed, arguments.asks, arguments.examples)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("log", type=Path)
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=["everyday"])
    parser.add_argument("--user", nargs="+", help="replay only these projects")
    parser.add_argument("--asks", type=int, default=0, help="how many kinds of remaining ask to list")
    parser.add_argument("--examples", type=int, default=0, help="how many calls to show of each kind")
    trio.run(main, parser.parse_args())
