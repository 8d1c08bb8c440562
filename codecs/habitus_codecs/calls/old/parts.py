"""Wide signatures of a shell line: each pipeline is a part, and all reading is one entry.

Why this gives no more authority than the approvals did:

1. Reading. A part is reading only if the table accounts for every word of it, and its row can neither write,
   run another program, use the network nor show the environment. Each path is resolved, and must be inside
   the workspace and not sensitive, nor may anything below a folder that it reads. So all that the entry
   releases is what its name says. Its key is its own: no narrow approval adds to it.
2. Splitting. The shell runs each part at most once, and an operator only decides whether it does. An agent
   that sent the parts one by one could decide the same. A pipe is never split, since it carries data, and
   nor is a line with `&`, whose parts race.
3. What one part leaves for the next is the only difference, because the whole line is read before any of it
   runs. So a part is pinned to each directory that it may run in, and to every earlier part that may
   change a variable, a name, the branch, or a file that it runs or reads. That is a key of its own, which
   approvals of the lone command do not count for.
4. Code may, in good faith, switch the branch or write a script. So a part that implies the branch or runs a
   script is pinned to every earlier one that runs code, and a task to every earlier script. What is left is
   a test or a task that rewrites a task file, or code that swaps a file which is then read. It could as well
   do the harm itself, so a part after it gains nothing. That is the limit that "no sandbox" has always named.

`usual` has the argument for editing.
"""

import re

from .findings import Findings
from .matching import program_name
from .places import Place, within
from .programs import WRITERS
from .runs import INERT, note_file, note_unless_data
from .segments import PIPES, UNSETTLING, Segment, freeze_sources, sign_segment
from .sensitive import is_obscure
from .signature import Draft, Signature
from .verbs import read_verbs

MAX_PARTS = 32

_LOGGED = ("build", "git-local", "git-push")
_SCRIPT_RUNNERS = ("pnpm", "yarn", "mise", "turbo")  # They need no `run` before a script.
_STARTS_ANY = frozenset({"exec", "dlx", "x"})
_NAME = re.compile(r"\w[\w:-]*")
# A verb or a script so named may print a secret.
_TELLS = re.compile(
    r"(?:env|var|config|setting|remote|secret|token|cred|credential|password|key)s?(?![a-z])", re.I
)
_ENDS = ("head", "tail")
_BYTES = re.compile(r"-\w*c|--b")

_SETS_UP = UNSETTLING | {"source", "."}
# Of the verbs that do more than read, those that leave the branch and the files as they are
_KEEPS = frozenset({"add", "commit", "fetch", "push", "tag", "notes"})
# gh and the package managers change the checkout or a manifest only with these.
_REWRITES = {
    "gh": frozenset({"checkout", "merge", "clone", "download", "develop", "sync", "revert"}),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), frozenset({"pkg", "init", "set-script", "create"})),
}


def split(segments: list[Segment], line: Findings) -> list[Draft]:
    pipelines: list[list[Segment]] = [[]]
    races = any(segment.then == "&" for segment in segments)
    for segment in segments:
        if not segment.is_cd or segment.then in PIPES or pipelines[-1] or races:
            pipelines[-1].append(segment)
            if segment.then not in PIPES and not races:
                pipelines.append([])
    pipelines = [pipeline for pipeline in pipelines if pipeline] or [segments]
    if segments[-1].is_cd and not all(map(line.places.inside, segments[-1].moves_to)):
        line.refuse("ends by moving out of the workspace")
    if len(pipelines) > MAX_PARTS:
        line.refuse(f"has more than {MAX_PARTS} commands")
    drafts: list[Draft] = []
    changers: list[list[Segment]] = []  # the earlier parts that do more than read
    for pipeline in pipelines[:MAX_PARTS]:
        drafts.append(draft := _draft(pipeline, changers, line))
        if draft.kind != "reading":
            changers.append(pipeline)
        line.refusal = line.refusal or draft.findings.refusal
    return drafts


def _draft(pipeline: list[Segment], changers: list[list[Segment]], line: Findings) -> Draft:
    own = line.apart()
    for segment in pipeline:
        own.absorb(segment.findings)
        own.outside |= not all(line.places.inside(step.folder) for step in segment.steps)
    _note_input(pipeline, own)
    reads = (
        all(map(_only_reads, pipeline))
        and not own.never
        and not own.obscure
        and line.broad
        and line.places.is_project
    )
    looks = reads or own.categories == {"read-only"}
    earlier = [each for each in changers if any(_bears_on(one, own, reads=looks) for one in each)]
    if reads and not earlier and not any(segment.then == "&" for segment in pipeline):
        return Draft(Signature(), own, "reading")
    pipeline = _without_filters(pipeline)
    freeze_sources(pipeline)
    signature = Signature()
    for segment in pipeline:
        if (folders := [step.folder for step in segment.steps]) not in ([], [line.places.root]):
            signature.show("cd")
            signature.pin("<dir>", *folders)
            signature.show("&&")
        sign_segment(segment, signature)
        if segment.then == "&" or segment is not pipeline[-1]:
            signature.show(segment.then)
    if own.branches:
        signature.pin("<this branch>", *own.branches)
    if earlier:
        signature.pin("<after>", *(segment.spelling for each in earlier for segment in each))
        # What those copy, print or apply may be what this part will run.
        for segment in (segment for each in earlier for segment in each if own.runs or own.awaited):
            for place in segment.findings.paths:
                note_file(place.path, "/", own)
    return Draft(signature, own)


def _note_input(pipeline: list[Segment], own: Findings) -> None:
    """A program may run the files that it is fed."""
    fed: list[Place] = []
    for segment in pipeline:
        fed += (own.places.find(path, "/") for operator, path in segment.redirects if operator == "<")
        if any(step.may_run for step in segment.steps):
            note_unless_data(fed, own)
        fed += segment.findings.operands


def _without_filters(pipeline: list[Segment]) -> list[Segment]:
    """How a run's log is filtered is only spelling. Elsewhere a filter may be what hides a secret."""
    source, kept = pipeline[0], list(pipeline)
    is_log, masks = _prints_a_log(source), any(map(_opens_obscure, pipeline))
    while len(kept) > 1 and kept[-2].then in PIPES and kept[-1].only_trims and not masks:
        if not (is_log or _keeps_lines(kept[-1])):
            break
        kept.pop()
    is_plain = is_log or all(step.category == "read-only" and not step.frozen for step in source.steps)
    if masks or (len(kept) > 1 and not is_plain):
        for step in (step for segment in kept for step in segment.steps):
            step.frozen = True
    return kept


def _opens_obscure(segment: Segment) -> bool:
    """Whether a reader opens a file that may hold a secret, so that its own words may be the mask."""
    root = segment.findings.places.root
    files = (place.path.removeprefix(root) for place in segment.findings.operands if place.kind != "dir")
    return any(step.category == "read-only" for step in segment.steps) and any(
        is_obscure(file, by_file=True) for file in files
    )


def _keeps_lines(segment: Segment) -> bool:
    words = (word for argv, _ in segment.findings.commands for word in argv)
    return segment.name in _ENDS and not any(map(_BYTES.match, words))


def _prints_a_log(segment: Segment) -> bool:
    names = [word for argv, _ in segment.findings.commands for word in argv if _NAME.fullmatch(word)]
    if any(map(_TELLS.search, names)):
        return False
    is_known = any(step.program and step.program.category in _LOGGED for step in segment.steps)
    return is_known or (segment.name in _SCRIPT_RUNNERS and _STARTS_ANY.isdisjoint(names))


def _only_reads(segment: Segment) -> bool:
    if segment.is_cd:
        return all(map(segment.findings.places.inside, segment.moves_to))
    return (
        bool(segment.steps)
        and all(step.only_reads for step in segment.steps)
        and not segment.variables
        and all(operator == "<" and path in segment.local_inputs for operator, path in segment.redirects)
    )


def _bears_on(earlier: Segment, later: Findings, *, reads: bool) -> bool:
    """Whether the earlier command may change what was looked at for the later part."""
    found = earlier.findings
    commands = [(program_name(argv[0]), argv[1:]) for argv, _ in found.commands]
    if any(name in _SETS_UP for name, _ in commands) and not _only_reads(earlier):
        return True
    is_unknown = any(step.program is None for step in earlier.steps)
    # A bare name that we do not know may be a function of the shell, as version managers are.
    if is_unknown and not earlier.launcher and "/" not in earlier.name and not reads:
        return True
    runs = bool(later.runs or later.awaited)
    if runs and (is_unknown or found.scripted or _writes_a_run(earlier, later)):
        return True
    if (later.branches or later.scripted) and not _runs_no_code(earlier):
        return True
    touches = (reads or "file-edit" in later.categories) and (later.operands or later.folders)
    return bool(later.branches or runs or touches) and any(_rewrites(*each) for each in commands)


def _runs_no_code(segment: Segment) -> bool:
    if segment.name in ("git", "gh"):
        return True  # Their verbs say what they change.
    return all(step.category in ("read-only", "file-edit") for step in segment.steps)


def _rewrites(name: str, words: tuple[str, ...]) -> bool:
    """Whether the files or the branch may afterwards be others than those that were looked at."""
    if name == "git":
        verb = read_verbs(name, words)[0]
        return verb.category != "read-only" and _KEEPS.isdisjoint(verb.path[:1])
    return name in WRITERS or not _REWRITES.get(name, frozenset()).isdisjoint(words[: 1 + (name == "gh")])


def _writes_a_run(earlier: Segment, later: Findings) -> bool:
    found = earlier.findings
    named = found.written
    if any(step.category == "unknown" or step.surprises for step in earlier.steps):
        named = named + [place for place in found.paths if place.kind != "dir"]
    # A task file may include a new file by a glob, so only a log or the like is known not to be one.
    if earlier.name != "mkdir" and any(
        place.kind != "dir" and not INERT.search(place.path) for place in found.written
    ):
        return True
    return any(within(run, place.path) for place in named for run in (*later.runs, *later.awaited))
