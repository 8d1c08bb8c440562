"""A program that follows the latest release's manual still runs. Its wording of what it prints may change."""

import re
from pathlib import Path

import pytest

from tests.docs import test_blocks
from tests.docs.pages import Block
from tests.docs.test_blocks import elsewhere, shell

from .scenes import SCENES

__all__ = ["elsewhere", "shell"]  # the fixtures

SECTIONS = Path(__file__).with_name("programs.md").read_text("utf-8").split("\n## ")[1:]
PROGRAMS = [
    Block(section.partition("\n")[0], language, code)
    for section in SECTIONS
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```$", section, re.MULTILINE | re.DOTALL)
]


def run_lines(block, request):
    for line in block.code.splitlines():
        request.getfixturevalue("shell").run(line, "y\n")


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: f"{program.section}:{program.language}")
def test_a_released_program_runs(program, request, monkeypatch):
    monkeypatch.setattr(test_blocks, "SCENES", SCENES)
    monkeypatch.setitem(test_blocks.RUNNERS, "sh", run_lines)
    test_blocks.test_a_block_runs(program, request)


def test_every_scene_has_a_program():
    assert SCENES.keys() <= {program.section for program in PROGRAMS}
