"""What a line does that one of the owner's working habits may have a say in."""

import os
import re
from collections.abc import Sequence
from itertools import dropwhile, pairwise

from ...call import Work
from ..disk import Disk
from ..invoke.sorts import installs, is_check, names_a_check
from ..records.program import phrases
from ..records.steps import Segment, Step, steps_of
from ..records.syntax import texts
from .inputs import is_inert

# This stands for sources that the line itself changes before it commits, so no check can have seen them.
UNCHECKED = "changed by the line itself"

# A person may be called Claude or Devin, so a first name alone says nothing.
_MODEL_CREDIT = re.compile(
    r"""co-authored-by[:=][^\n]{0,120}?(?:
        noreply@(?:anthropic|openai)\.com | cursoragent@ | -ai-\w+\[bot\]
      | \b(?:copilot|codex|chatgpt|gpt-?\d|gemini|aider|qwen|opencode|windsurf)
      | \bclaude[ -](?:code|opus|sonnet|haiku|\d) | \bclaude[ ]*(?:$|["'])
    )""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_NO_INSTALL = frozenset({"-g", "--global", "-v", "--version", "-h", "--help"})
_NEW_BRANCH = frozenset({"-b", "-B", "-c", "-C", "--create", "--orphan"})
_HOOK_RUNNERS = ("pre-commit", "prek", "lefthook")
_DEFAULT_BRANCHES = ("main", "master")


def work_of(disk: Disk, segments: Sequence[Segment], text: str) -> Work:
    """Summarise a line for the working habits. `Work.sources` is not yet keyed.

    `text` is the whole line, since a commit's message may stand in a heredoc.
    """
    steps = steps_of(segments)
    commits = [step for step in steps if _records(step, "commit")]
    runs_check, sources = _checked(disk, segments)
    return Work(
        runs_check=runs_check,
        commits=bool(commits),
        pushes=any(_records(step, "push") for step in steps),
        commits_on_default_branch=bool(commits) and _is_on_default_branch(disk, steps, commits[0]),
        credits_model=any(_credits_model(disk, step, text) for step in commits),
        installs_with=tuple(dict.fromkeys(step.invocation.name for step in filter(_installs_here, steps))),
        sources=sources,
    )


def _records(step: Step, *verbs: str) -> bool:
    """Whether a command is git with one of these verbs, and is no dry run."""
    verb = step.invocation.verb
    return (
        step.invocation.name == "git"
        and verb is not None
        and "".join(verb.path) in verbs
        and "--dry-run" not in verb.rest
    )


def _checked(disk: Disk, segments: Sequence[Segment]) -> tuple[bool, str]:
    """Return `Work.runs_check` and `Work.sources` for a line.

    A check counts only if it runs before the line's first commit or push, with no edit in between.
    """
    check: Step | None = None
    is_edited = False
    for segment in segments:
        recording = next((step for step in segment.steps if _records(step, "commit", "push")), None)
        if recording and is_edited:
            return False, UNCHECKED
        if recording:
            return check is not None, disk.sources(recording.folder).value
        if any(map(_is_check, segment.steps)):
            check, is_edited = segment.steps[0], False
        else:
            is_edited |= _edits(segment)
    return (True, disk.sources(check.folder).value) if check else (False, "")


def _is_check(step: Step) -> bool:
    """Whether a command checks the work. `./test.sh` and a hook runner do, but a formatter does not."""
    invocation = step.invocation
    if invocation.name in _HOOK_RUNNERS:
        return texts(invocation.rest[:1]) == ("run",)
    program = invocation.words[0].text
    is_check_script = "/" in program and names_a_check(os.path.splitext(os.path.basename(program))[0])
    return is_check_script or (is_check(invocation) and invocation.usage.category != "file-edit")


def _edits(segment: Segment) -> bool:
    """Whether a command writes a file of the project. A formatter, an empty folder and a log do not count."""
    if any(step.basis == "check" or step.invocation.name == "mkdir" for step in segment.steps):
        return False
    written = (touch for touch in segment.effects.touches if touch.access == "write" and touch.inside)
    return any(not is_inert(touch.place.path) for touch in written)


def _is_on_default_branch(disk: Disk, steps: list[Step], commit: Step) -> bool:
    """Whether a commit lands on the default branch, after any switch that comes earlier in its line."""
    checkout = disk.checkout(commit.folder)
    earlier = steps[: steps.index(commit)]
    branch = next(filter(None, (_switched_to(disk, step) for step in reversed(earlier))), checkout.branch)
    return checkout.on_default_branch if branch == checkout.branch else branch in _DEFAULT_BRANCHES


def _switched_to(disk: Disk, step: Step) -> str | None:
    """Return the branch that a command switches to, or None. A `git checkout` of files switches to none."""
    words = texts(step.invocation.rest)
    if not _records(step, "switch", "checkout") or "--" in words:
        return None
    if created := [word for flag, word in pairwise(words) if flag in _NEW_BRANCH]:
        return created[0]
    operands = [word for word in words if word == "-" or not word.startswith("-")]
    names_branch = len(operands) == 1 and disk.find(operands[0], step.folder).kind == "missing"
    return operands[0] if names_branch else None


def _credits_model(disk: Disk, commit: Step, line: str) -> bool:
    """Whether the line, or a file that holds the commit's message, names a model as a co-author."""
    words = [piece for word in texts(commit.invocation.rest) for piece in word.split("=", 1)]
    files = [disk.find(word, commit.folder) for flag, word in pairwise(words) if flag in ("-F", "--file")]
    messages = [disk.text(place.path) or "" for place in files if place.kind == "file"]
    return any(map(_MODEL_CREDIT.search, (line, *messages)))


def _installs_here(step: Step) -> bool:
    """Whether a command installs packages for this project.

    Flags may precede the verb, and yarn needs none.
    """
    invocation = step.invocation
    if not _NO_INSTALL.isdisjoint(texts(invocation.rest)):
        return False
    words = tuple(dropwhile(lambda word: word.startswith("-"), texts(invocation.rest)))
    has_late_verb = any(verb and words[: len(verb)] == verb for verb in phrases(invocation.program.installs))
    is_bare_yarn = invocation.name == "yarn" and not (words or invocation.verbs)
    return installs(invocation) or is_bare_yarn or (has_late_verb and not invocation.verbs)
