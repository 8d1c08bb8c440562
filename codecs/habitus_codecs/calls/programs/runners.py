"""Task runners, and the names of the tasks that count as checks."""

import re

from ...config import Category
from ..records.program import Program, Role, Sort, Tasks, Trait, Verb, Wrapper, flags, quiet

# A task is a check if its name holds one of the first words, and no word outside the two lists.
CHECK_WORDS = frozenset(
    """test tests spec unit e2e lint check checks typecheck tsc vet clippy build compile docs doc fmt format
    coverage pytest jest vitest eslint prettier mypy ruff""".split()  # noqa: SIM905
)
CHECK_QUALIFIERS = frozenset(
    """all ci integration type types style fix cov quick fast run debug py python js ts go rust java
    web ui app api core lib frontend backend client server""".split()  # noqa: SIM905
)

# A check is a task after all if its definition runs a program, a script or a verb with such a name. This is
# for the many tools that have no record, such as `vercel deploy`. A record says so by its "publish" category.
SHIPPING_WORD = re.compile(
    r"(?<![a-z])(?:deploy|publish|release|upload|ship|gh-pages)(?![a-z]|/)", re.IGNORECASE
)

_MISE_FILES = " ".join(
    f"{folder}/{name}"
    for folder in ("mise", ".mise", ".config/mise")
    for name in ("*.toml", "conf.d/**", "tasks/**")
)


class Runner(Program, frozen=True, kw_only=True):
    """A program that runs the tasks that its operands name."""

    category: Category | None = "build"
    sort: Sort = "named"
    operands: tuple[Role, ...] = ("target",)
    traits: tuple[Trait, ...] = ("task runner",)


_RUN = Verb(names="run, run-script", category="unknown", sort="named", operands=("target", "word"))

PROGRAMS = (
    Runner(
        names="make gmake",
        flags=flags("-k/--keep-going -B")
        | flags("-j/--jobs", takes="count")
        | quiet("-s/--silent --no-print-directory"),
        tasks=Tasks(
            files="GNUmakefile makefile Makefile", includable="makefile* gnumakefile *.mk *.mak *.make"
        ),
    ),
    Runner(
        names="just",
        operands=("target", "word"),
        tasks=Tasks(files="*justfile", includable="*justfile *.just"),
    ),
    # taskipy is also called `task`.
    Runner(
        names="task",
        flags=quiet("-s/--silent -v/--verbose"),
        tasks=Tasks(files="taskfile*.y*ml pyproject.toml", includable="taskfile*"),
    ),
    Runner(
        names="rake",
        stub=True,
        flags=quiet("-s/--silent -v/--verbose"),
        tasks=Tasks(files="rakefile* lib/tasks/** rakelib/**", includable="*.rake"),
    ),
    Runner(names="mage", flags=quiet("-s/--silent -v/--verbose"), tasks=Tasks(files="mage*.go magefiles/**")),
    Runner(names="poe", category="unknown", tasks=Tasks(files="pyproject.toml poe_tasks.*")),
    Runner(
        names="mise",
        category="unknown",
        sort="task",
        operands=("target", "word"),
        verbs=(
            Verb(
                names="run",
                category="build",
                sort="named",
                operands=("target", "word"),
                flags=quiet("-q/--quiet -v/--verbose"),
            ),
        ),
        wrappers=(Wrapper("runner", "exec --, x --"),),
        tasks=Tasks(files=f"*mise*.toml .config/mise*.toml {_MISE_FILES} mise-tasks/** .mise-tasks/**"),
    ),
    Runner(
        names="turbo",
        verbs=(_RUN,),
        category="unknown",
        operands=("target", "word"),
        tasks=Tasks(manifest="package.json", everywhere=True, files="turbo.json turbo.jsonc"),
    ),
    Runner(
        names="composer",
        verbs=(_RUN,),
        category="unknown",
        operands=("target", "word"),
        installs="install, require",
        manifests="composer.json",
        tasks=Tasks(manifest="composer.json"),
    ),
    Runner(
        names="gradle gradlew",
        category="unknown",
        stub=True,
        flags=flags("--offline --no-daemon --continue")
        | flags("--tests", takes="class")
        | quiet("-q/--quiet -i/--info --stacktrace")
        | quiet("--console", takes="text"),
        tasks=Tasks(
            files="*.gradle *.gradle.kts */build.gradle* */*/build.gradle* gradle.properties buildSrc/src/**",
            includable="*.gradle *.gradle.kts",
            includes_nothing_else=True,
        ),
    ),
    Runner(
        names="mvn mvnw",
        category="unknown",
        stub=True,
        clusters=False,
        flags=flags("-o/--offline -am")
        | flags("-Dtest", takes="class", optional=True)
        | flags("-pl", takes="word")
        | quiet("-q/--quiet -B/--batch-mode -e -ntp"),
        tasks=Tasks(
            files="pom.xml */pom.xml */*/pom.xml .mvn/*.config .mvn/extensions.xml", includable="pom.xml"
        ),
    ),
    Runner(names="nx", category="unknown", sort="task", operands=("target", "word")),
    Program(
        names="rails",
        stub=True,
        traits=("task runner",),
        verbs=(Verb(names="test", category="build", sort="check", operands=("spec",)),),
    ),
    Program(
        names="mix",
        traits=("task runner",),
        tasks=Tasks(files="mix.exs", movable=False),
        verbs=(Verb(names="test, compile", category="build", sort="check", operands=("spec",)),),
    ),
    Program(names="invoke", traits=("task runner",)),
)
