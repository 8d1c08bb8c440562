"""The commands of a line once they are read, and the narrow signature of the whole line."""

from msgspec import Struct

from .command import Step
from .findings import Findings
from .signature import Signature

PIPES = ("|", "|&")
# After these a word or a path may no longer mean what it means now.
UNSETTLING = frozenset({"export", "unset", "ln", "mv", "cp", "tar", "unzip", "rsync", "printf"})


class Segment(Struct):
    then: str
    findings: Findings  # its own under wide signatures, and otherwise the line's
    spelling: object  # its words, its redirects and where it runs
    name: str
    is_cd: bool = False
    steps: list[Step] = []  # one for each directory in which it may run
    launcher: str = ""  # the shell that runs its script, or `source`
    variables: list[str] = []
    redirects: list[tuple[str, str]] = []  # operator and resolved file
    quiet: list[tuple[str, str]] = []  # merges, and output to /dev/null
    local_inputs: list[str] = []  # those of its `<` files that could fill a slot
    moves_to: tuple[str, ...] = ()  # for cd

    @property
    def only_trims(self) -> bool:
        bare = not (self.variables or self.redirects)
        return (
            bare
            and (self.findings.wide or len(self.steps) == 1)
            and bool(self.steps)
            and all(step.only_trims for step in self.steps)
        )


def sign_line(segments: list[Segment], start: str, root: str) -> Signature:
    # A cd that goes nowhere is only spelling, and a leading one is the same as starting there.
    segments = [segment for segment in segments if segment.steps or segment.moves_to]
    while (
        len(segments) > 1
        and len(segments[0].moves_to) == 1
        and segments[0].then == "&&"
        and all(segment.then in ("&&", "|", "") for segment in segments)
    ):
        start = segments.pop(0).moves_to[0]
    # Only at the end of the line: elsewhere the pipe changes which exit status an operator sees.
    last = segments[-1].then
    while len(segments) > 1 and segments[-2].then in PIPES and segments[-1].only_trims:
        segments.pop()
        segments[-1].then = last
    freeze_sources(segments)
    signature = Signature()
    if start != root:
        signature.show("cd")
        signature.pin("<dir>", start)
        signature.show("&&")
    for segment in segments:
        sign_segment(segment, signature)
        if segment.then:
            signature.show(segment.then)
    return signature


def freeze_sources(segments: list[Segment]) -> None:
    """Pin a command whose output becomes a file's content, or the input of a program that acts on it."""
    acted_on = saved = False
    for segment in reversed(segments):
        if segment.then not in PIPES:
            acted_on = saved = False
        # After `2> file`, `>&2` sends the output there too.
        if acted_on or (segment.redirects and any(target == "2" for _, target in segment.quiet)):
            segment.redirects += segment.quiet
        if segment.redirects:
            saved |= any(operator not in ("<", "2>", "2>>") for operator, _ in segment.redirects)
        if saved:
            # Discarding the output would empty the file.
            segment.redirects += (each for each in segment.quiet if each[0][0] != "2" and each[1] != "2")
        for step in segment.steps:
            # A test run's log is no more than its record; other output is whatever was asked for.
            step.frozen |= acted_on or len(segment.steps) > 1 or (saved and step.category != "build")
        if segment is segments[0]:
            break  # Nothing feeds it.
        if all(step.understood and step.category == "file-edit" for step in segment.steps):
            saved = True
        elif not all(step.category == "read-only" for step in segment.steps):
            acted_on = True


def sign_segment(segment: Segment, signature: Signature) -> None:
    if segment.moves_to:
        signature.show("cd")
        signature.pin("<dir>", *segment.moves_to)
    if segment.variables:
        signature.pin("<env>", *segment.variables)
    if segment.launcher:
        signature.show(segment.launcher)
    for step in segment.steps:
        step.sign(signature)
    for operator, path in segment.redirects:
        reads = all(step.category == "read-only" and not step.frozen for step in segment.steps)
        if operator == "<" and reads and path in segment.local_inputs:
            signature.show("<", "<in:path>")
        else:
            signature.show(operator)
            signature.pin("<path>" if operator == "<" else "<out:path>", path)
