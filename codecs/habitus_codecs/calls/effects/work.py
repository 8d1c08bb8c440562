"""What a line does that one of the owner's working habits may have a say in."""

import re
from collections.abc import Sequence

from ...call import Work
from ..disk import Disk
from ..invoke.sorts import installs, is_check
from ..records.steps import Segment, Step, steps_of
from ..records.syntax import texts

_MODEL_CREDIT = re.compile(
    r"co-authored-by[:=][^\n]{0,80}(?:\b(?:claude|anthropic|copilot|codex|openai|chatgpt|gpt|gemini|cursor"
    r"|aider|devin|opencode|qwen|windsurf)\b)",
    re.IGNORECASE,
)
_GLOBAL_FLAGS = frozenset({"-g", "--global"})


def work_of(disk: Disk, segments: Sequence[Segment], text: str) -> Work:
    """`text` is the whole line, since a message may stand in a heredoc. `Work.sources` is not yet keyed."""
    steps = steps_of(segments)
    verbs = list(map(_git_verb, steps))
    first_recording = next((at for at, verb in enumerate(verbs) if verb in ("commit", "push")), len(steps))
    checks = [step for step in steps[:first_recording] if _is_check(step)]
    commits = "commit" in verbs
    measured = [*steps[first_recording:][:1], *checks]
    return Work(
        runs_check=bool(checks),
        commits=commits,
        pushes="push" in verbs,
        commits_on_default_branch=commits and _is_on_default_branch(disk, steps, verbs),
        credits_model=commits and _MODEL_CREDIT.search(text) is not None,
        installs_with=tuple(dict.fromkeys(step.invocation.name for step in steps if _installs_here(step))),
        sources=disk.sources(measured[0].folder).value if measured else "",
    )


def _git_verb(step: Step) -> str:
    verb = step.invocation.verb if step.invocation.name == "git" else None
    return "".join(verb.path[:1]) if verb else ""


def _is_check(step: Step) -> bool:
    """A formatter that rewrites files says nothing of whether they work."""
    return is_check(step.invocation) and step.invocation.usage.category != "file-edit"


def _is_on_default_branch(disk: Disk, steps: list[Step], verbs: list[str]) -> bool:
    """After a switch earlier in the line, the branch is not the one that git's files name now."""
    at = verbs.index("commit")
    switches = "switch" in verbs[:at] or "checkout" in verbs[:at]
    return not switches and disk.checkout(steps[at].folder).on_default_branch


def _installs_here(step: Step) -> bool:
    invocation = step.invocation
    is_bare_yarn = texts(invocation.words) == ("yarn",)
    return (installs(invocation) or is_bare_yarn) and _GLOBAL_FLAGS.isdisjoint(texts(invocation.rest))
