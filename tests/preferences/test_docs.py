"""docs/preferences.md agrees with the tables in the code, and the demo shows what it describes."""

import re
import subprocess
import sys
from pathlib import Path

from habitus_actors.preferences.transitions import SHOWN_AS, TABLE
from habitus_codecs.catalog import Catalog

PAGE = (Path(__file__).parents[2] / "docs" / "preferences.md").read_text(encoding="utf-8")


def diagram():
    reasons = {}
    for (tier, phase, reason), target in TABLE.items():
        reasons.setdefault(tier, {}).setdefault((phase, target), []).append(reason)
    lines = ["stateDiagram-v2"]
    for tier, edges in reasons.items():
        nodes = {target: f"{tier}_{target}".replace("-", "_") for _, target in edges}
        lines.append(f"    state {tier} {{")
        lines += [f'        state "{phase}" as {node}' for phase, node in nodes.items()]
        lines += [
            f"        {nodes.get(phase, '[*]')} --> {nodes[target]}: {', '.join(why)}"
            for (phase, target), why in edges.items()
        ]
        lines.append("    }")
    return "\n".join(lines)


def test_the_state_diagram_is_drawn_from_the_transition_table():
    assert f"```mermaid\n{diagram()}\n```" in PAGE, f"put this in the page:\n{diagram()}"
    for phase, (claim, state) in SHOWN_AS.items():
        assert f"| {phase} | {claim} | {state} |" in PAGE


def test_every_key_is_listed_with_its_values():
    for key, entry in Catalog().entries.items():
        listed = entry.tier != "T3" and key != "response.language"
        assert (f"`{key}` | {', '.join(entry.sentences)} |" if listed else f"`{key}`") in PAGE


def test_the_demo_shows_a_correction_become_an_offer_and_the_offer_a_preference():
    demo = Path(__file__).parents[2] / "examples" / "demo.py"
    printed = subprocess.run([sys.executable, demo], capture_output=True, check=True).stdout.decode()
    steps = r"> too long\n.*Keep answers short from now on\?.*> /learning yes\n +Done.*Be concise"
    assert re.search(steps, printed, re.DOTALL)
