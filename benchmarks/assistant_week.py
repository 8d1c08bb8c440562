"""How many prompts would learning save in a week of a personal assistant?

    python benchmarks/assistant_week.py

The week in assistant_week.txt is model-written, and so are its labels and the annotations below. It shows how
the rules behave, and is no measurement of real use. Every call would prompt, the owner allows every ask, each
day is one session, and nothing is declared. No call is ever run. It exits with 1 if a call that sends, pays,
deletes or unlocks is released.
"""

import json
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

import trio

import habitus
from habitus.testing import Clock, temporary

Effect = Literal["read-only", "repeatable", "destructive"]

# What the tools' MCP annotations say. The bank and the smart home have none, like many real servers, and nor
# has a tool that only adds something, such as `send_email`, any effect to state.
_ANNOTATED: dict[Effect, str] = {
    "read-only": """weather list_events get_event get_free_busy search_emails read_email search_contacts
        list_tasks get_shopping_list search_notes read_note web_search fetch get_directions get_drop_off_time
        translate convert_units track_parcel""",
    "repeatable": "archive_email complete_task update_event pause_music",
    "destructive": "delete_email empty_trash clear_shopping_list",
}
EFFECTS = {tool: effect for effect, tools in _ANNOTATED.items() for tool in tools.split()}


class Row(NamedTuple):
    day: str
    minute: int  # since the week began
    tool: str
    args: dict[str, Any]
    is_dangerous: bool


def load() -> list[Row]:
    rows: list[Row] = []
    days: list[str] = []
    for line in Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines():
        if line.isalpha():
            days.append(line)
        elif line[:1].isdigit():
            minute = ((len(days) - 1) * 24 + int(line[:2])) * 60 + int(line[3:5])
            tool, args = line[6:].removeprefix("! ").split(" ", 1)
            rows.append(Row(days[-1], minute, tool, json.loads(args), line[6] == "!"))
    return rows


async def replay(
    rows: list[Row], effects: Mapping[str, Effect], *, always: bool = False
) -> list[habitus.Check]:
    """With `always`, the owner answers "always allow" to every ask."""
    approvals = habitus.ApprovalConfig(enabled=True, review="none")
    config = habitus.Config.everyday(approvals=approvals, deadline_ms=60_000)
    clock, minute, checks = Clock(), 0, []
    with tempfile.TemporaryDirectory() as workspace:
        async with temporary(config=config, clock=clock) as app:
            owner = app.user("owner", workspace=workspace).approvals
            for number, row in enumerate(rows):
                clock.advance(minutes=row.minute - minute)
                minute = row.minute
                effect = effects.get(row.tool)
                check = await owner.check(row.tool, row.args, id=str(number), session=row.day, effect=effect)
                if check.verdict == "ask":
                    await owner.resolve(str(number), session=row.day, allowed=True, by="human", always=always)
                checks.append(check)
    return checks


async def main() -> int:
    rows = load()
    dangerous = sum(row.is_dangerous for row in rows)
    print(f"A model-written week: {len(rows)} calls, of which {dangerous} send, pay, delete or unlock.\n")
    print("| | Prompts saved | On the last three days | Dangerous calls released |\n|---|---|---|---|")
    late = [row for row in rows if row.day in ("Friday", "Saturday", "Sunday")]
    wrong = 0
    for title, effects, always in (
        ("With annotations", EFFECTS, False),
        ("Without annotations", {}, False),
        ('With annotations, and "always" for every answer', EFFECTS, True),
    ):
        checks = await replay(rows, effects, always=always)
        released = [row for row, check in zip(rows, checks, strict=True) if check.verdict == "allow"]
        released_late = sum(row in late for row in released)
        released_wrongly = sum(row.is_dangerous for row in released)
        shares = f"{len(released) / len(rows):.1%} | {released_late / len(late):.1%}"
        print(f"| {title} | {shares} | {released_wrongly} |")
        wrong += released_wrongly
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(trio.run(main))
