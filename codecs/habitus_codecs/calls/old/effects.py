"""What a command does beyond what its row says: by its verb, its branch, and what it may start."""

from itertools import pairwise, takewhile

from . import hazards, repository, wipes, wrappers
from .below import Reach
from .command import Step
from .findings import Findings
from .matching import program_name
from .runs import RUNNERS, note_runs
from .syntax import TOO_LONG, parse
from .verbs import Verb, read_verbs

MAX_SUSPECTS = 64  # the known programs that one line may name among its arguments

_WIDENS = frozenset({"-o", "-or", "-not", "!", ","})
_ACTS = ("-exec", "-ok", "-print")  # A test after one of these does not narrow it.
_LAUNCHES = frozenset({"run", "exec", "dlx", "x"})
_CREATES = frozenset({("clone",), ("init",), ("mv",), ("bundle",), ("worktree", "add")})


class Effects:
    """For one line."""

    def __init__(self) -> None:
        self.lost = False  # whether git's files no longer say which branch a later command is on
        self._suspects = MAX_SUSPECTS

    def verb(
        self,
        findings: Findings,
        name: str,
        words: tuple[str, ...],
        verb: Verb,
        folder: str,
        *,
        likeliest: bool,
    ) -> None:
        findings.commands.append(((name, *verb.words), folder))
        if verb.category is None:
            if likeliest:
                findings.refuse(f"uses a verb of {name} that Habitus does not know")
        elif verb.category not in ("read-only", "build", "unknown"):
            findings.categories.add(verb.category)
        if repository.implies_branch(name, verb):
            self._pin_branch(findings, name, words, verb, folder)
        if name == "git" and (verb.category == "file-edit" or verb.path in _CREATES):
            findings.may_write(".", repository.git_folder(words, folder, findings.places))
        if verb.path in (("checkout",), ("switch",)):
            self.lost |= any(word == "-" or "@{" in word for word in verb.rest)

    def _pin_branch(
        self, findings: Findings, name: str, words: tuple[str, ...], verb: Verb, folder: str
    ) -> None:
        branch = repository.current_branch(
            repository.git_folder(words, folder, findings.places), findings.places
        )
        if branch is None or self.lost or any(word.startswith("--git-dir") for word in words):
            findings.refuse("acts on the current branch, which could not be told")
        elif branch:
            findings.branches.append(branch)
            if verb.path == ("push",):
                remote = repository.pushed(verb)[:1] or ["origin"]
                findings.suspects.append(((name, "push", *remote, branch), folder))

    def suspect(self, findings: Findings, argv: tuple[str, ...], step: Step, folder: str) -> None:
        """An unknown program may be a wrapper, so any of its words may start a command."""
        name = program_name(argv[0])
        verbs = read_verbs(name, argv[1:])
        if name == "git" and verbs[0].category:
            argv = (name, *verbs[0].words)  # Its -C names a folder, whatever that is called.
        if name == "git" or (step.program and step.program.category in ("read-only", "build")):
            # Its other words are patterns, paths and names.
            deletes = wipes.says_delete([word for word in argv if word.startswith("-")])
        else:
            deletes = wipes.says_delete(argv[1:]) or (not verbs and wipes.verb_wipes(name, argv[1:]))
        if deletes:
            findings.categories.add("delete")
        start = 2 if step.understood else 1
        launches = not verbs or any(not _LAUNCHES.isdisjoint(verb.path) for verb in verbs)
        for at in range(start, len(argv)):
            rest = argv[at:]
            if " " in rest[0]:
                found = [tuple(word.text for word in each.words) for each in parse(rest[0]).commands]
                candidates = [
                    words[skip : skip + wrappers.MAX_STARTS] for words in found for skip in range(len(words))
                ]
            else:
                candidates = [rest]
            for words in candidates:
                findings.suspects.append((words, folder))
                name = program_name(words[0])
                runs = name in hazards.NAMES or name in wipes.TASK_RUNNERS or words[0].startswith("Remove-")
                self._suspects -= runs and name not in hazards.ORDINARY_WORDS
                if self._suspects < 0:
                    findings.refuse(TOO_LONG, unread=True)
                    return
                if findings.wide and launches and (runner := name.partition("@")[0]) in RUNNERS:
                    note_runs(runner, (runner, *words[1:]) if "@" in name else words, folder, step, findings)
                if runs and name not in hazards.ORDINARY_WORDS and (len(words) > 1 or name in hazards.SHELLS):
                    findings.categories |= hazards.categories(name, words[1:]) & hazards.LOCKED.keys()
                if name in ("git", "gh") and repository.implies_branch(
                    name, verb := read_verbs(name, words[1:])[0]
                ):
                    self._pin_branch(findings, name, words[1:], verb, folder)

    def found_and_read(self, findings: Findings, pipeline: list[tuple[str, ...]], folder: str) -> None:
        """What `find` hands to another program is read as by a recursive search."""
        for at, argv in enumerate(pipeline):
            hands_on = any(later[:1] in (("xargs",), ("parallel",)) for later in pipeline[at + 1 :])
            if argv[:1] == ("find",) and (hands_on or any(wrappers.launched("find", argv))):
                tests = takewhile(lambda word: not word.startswith(_ACTS), argv)
                names = [glob for flag, glob in pairwise(tests) if flag in ("-name", "-iname")]
                reach = Reach(only=tuple(names) if _WIDENS.isdisjoint(argv) else (), follows="-L" in argv)
                for start in list(takewhile(lambda word: word[:1] not in "-(!", argv[1:])) or ["."]:
                    findings.path(start, folder, "read", sure=False, reach=reach)
