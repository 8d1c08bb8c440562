"""The signature of a pipeline. It is never split, since it carries data from one command to the next."""

import re

from ..invoke.sorts import is_check, task_names
from ..records.invocation import Invocation
from ..records.signature import Piece, pin, show
from ..records.steps import Pipeline, Redirection, Segment
from ..records.syntax import PIPES
from .command import sign_step

_PRINT_LOGS = ("build", "git-local", "git-push")
_NAME = re.compile(r"\w[\w:-]*")
# A verb or a script so named may print a secret.
_TELLS = re.compile(
    r"(?:env|var|config|setting|remote|secret|token|cred|credential|password|key)s?(?![a-z])", re.I
)
_COUNTS_BYTES = re.compile(r"-\w*c|--b")


def sign_pipeline(pipeline: Pipeline, root: str, *, is_last: bool = True) -> list[Piece]:
    """Return the signature of a pipeline.

    Its final filters are left out only if it `is_last` in its entry. Elsewhere they change the exit status
    that an operator sees.
    """
    reads_private = any(map(_reads_private, pipeline))
    kept = _without_filters(pipeline) if is_last and not reads_private else pipeline
    is_filtered_freely = _prints_a_log(kept[0]) or _is_plain_reader(kept[0])
    # Where a filter may be what hides a secret, its words must not vary.
    all_pinned = reads_private or (len(kept) > 1 and not is_filtered_freely)
    pieces: list[Piece] = []
    for at, segment in enumerate(kept):
        pieces += _sign_segment(segment, _downstream(kept, at), root, all_pinned)
        if segment.then == "&" or at + 1 < len(kept):
            pieces.append(show(segment.then))
    return pieces


def _reads_private(segment: Segment) -> bool:
    """Whether a reader opens something private, as an operand or as its input."""
    is_fed_private = any(each.operator == "<" and not each.shared for each in segment.files)
    return any(
        step.reads_private or (is_fed_private and step.category == "read-only") for step in segment.steps
    )


def _without_filters(pipeline: Pipeline) -> Pipeline:
    """Drop the final filters that are only spelling: any after a run's log, and else only `head`
    and `tail`.
    """
    is_log, end = _prints_a_log(pipeline[0]), len(pipeline)
    while end > 1 and pipeline[end - 2].then in PIPES and pipeline[end - 1].then != "&":
        last = pipeline[end - 1]
        if not (last.only_filters and (is_log or _keeps_whole_lines(last))):
            break
        end -= 1
    return pipeline[:end]


def _keeps_whole_lines(segment: Segment) -> bool:
    """Whether a filter is a `head` or a `tail` that counts lines, and not bytes."""
    is_end = segment.steps[0].invocation.name in ("head", "tail")
    return is_end and not any(map(_COUNTS_BYTES.match, segment.command.argv))


def _prints_a_log(segment: Segment) -> bool:
    """Whether a command's output is only the log of its run, and no name in it suggests printing a secret."""
    words = (word for step in segment.steps for run in step.effects.runs for word in run.argv)
    if any(_NAME.fullmatch(word) and _TELLS.search(word) for word in words):
        return False
    return any(_is_logged(step.invocation) for step in segment.steps)


def _is_logged(invocation: Invocation) -> bool:
    """Whether a command is a build, a check, a package's script or a change in git, all of which
    print a log.
    """
    tasks = invocation.program.tasks
    is_script = tasks is not None and tasks.optional_run == "any" and bool(task_names(invocation))
    return invocation.usage.category in _PRINT_LOGS or is_script or is_check(invocation)


def _is_plain_reader(segment: Segment) -> bool:
    """Whether a command only reads, and nothing keeps its words from varying."""
    return all(step.category == "read-only" and not step.all_pinned for step in segment.steps)


def _downstream(pipeline: Pipeline, at: int) -> Pipeline:
    """Return the commands that the output of the one at this position passes through."""
    end = at
    while end + 1 < len(pipeline) and pipeline[end].then in PIPES:
        end += 1
    return pipeline[at + 1 : end + 1]


def _sign_segment(segment: Segment, downstream: Pipeline, root: str, all_pinned: bool) -> list[Piece]:
    """Return the signature of one command of a pipeline, with its folder, variables and redirects.

    All its words are pinned if its output becomes a file's content, or goes to a program that acts on it.
    """
    is_acted_on = any(map(_acts_on_input, downstream))
    is_saved = _saves(segment) or any(_saves(each) or _only(each, "file-edit") for each in downstream)
    # A test run's log is no more than its record, while other output is whatever was asked for.
    is_content = is_saved and not _only(segment, "build")
    all_pinned = all_pinned or is_acted_on or is_content or len(segment.steps) > 1
    pieces = _prefix(segment, root)
    for step in segment.steps:
        pieces += sign_step(step, all_pinned=all_pinned)
    for each in _counted_redirections(segment, is_acted_on=is_acted_on, is_saved=is_saved):
        pieces += _sign_redirection(each, input_varies=not all_pinned and _is_plain_reader(segment))
    return pieces


def _acts_on_input(segment: Segment) -> bool:
    """Whether a command may do more with its input than print it or save it."""
    return not (_only(segment, "read-only") or _only(segment, "file-edit"))


def _sign_redirection(redirection: Redirection, *, input_varies: bool) -> list[Piece]:
    """Return the pieces for a redirect. Its file is pinned, unless it is a shared input that may vary."""
    if redirection.shared and input_varies:
        return [show("<"), show("<in:path>")]
    placeholder = "<path>" if redirection.operator == "<" else "<out:path>"
    return [show(redirection.operator), pin(placeholder, redirection.target)]


def _only(segment: Segment, category: str) -> bool:
    """Whether a command has this category in every directory that it may run in."""
    return all(step.category == category for step in segment.steps)


def _prefix(segment: Segment, root: str) -> list[Piece]:
    """Return the pieces that come before a command: its folder, its variables, and the shell that runs its
    script.
    """
    if segment.is_cd:
        return [show("cd"), pin("<dir>", *segment.moves_to)]
    folders = [step.folder for step in segment.steps]
    pieces = [] if folders in ([], [root]) else [show("cd"), pin("<dir>", *folders), show("&&")]
    if segment.variables:
        pieces.append(pin("<env>", *segment.variables))
    shell = segment.steps[0].invocation.shell if segment.steps else ()
    return [*pieces, show(" ".join(shell))] if shell else pieces


def _saves(segment: Segment) -> bool:
    """Whether a command's output goes to a file. After `2> file`, `>&2` sends it there too."""
    to_errors = bool(segment.files) and any(
        each.discards and each.target == "2" for each in segment.redirections
    )
    return to_errors or any(each.operator not in ("<", "2>", "2>>") for each in segment.files)


def _counted_redirections(segment: Segment, *, is_acted_on: bool, is_saved: bool) -> list[Redirection]:
    """Return the redirects that count for the signature.

    Merging and discarding output are only spelling, unless a file or a program takes that output in.
    """
    discards = [each for each in segment.redirections if each.discards]
    if is_acted_on or (segment.files and any(each.target == "2" for each in discards)):
        return segment.files + discards
    # Discarding the output would leave the file empty.
    empties = [each for each in discards if not each.operator.startswith("2") and each.target != "2"]
    return segment.files + (empties if is_saved else [])
