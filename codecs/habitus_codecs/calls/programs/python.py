"""Python, its package managers and its checks."""

import re

from msgspec.structs import replace

from ..records.program import Check, Hazard, Program, Tasks, Verb, Wrapper, flags, quiet

_INLINE = re.compile(r"-[bBdEiIOPqsSuvx]*[ci]")
_PUBLISHES = Hazard("publish", "publish")
_RUNS = (Wrapper("runner", "run"),)
_SHARED_SETTINGS = "pyproject.toml setup.cfg tox.ini"

# Each of these stands for several programs, which take their words alike and have settings of their own.
_FORMATTER = Check(
    names="",
    category="file-edit",
    operands=("out",),
    flags=flags("--check --diff -q/--quiet"),
    lists_with="--check --diff",
)
_TYPE_CHECKER = Check(
    names="",
    operands=("name",),
    flags=flags("--strict --ignore-missing-imports")
    | quiet("--pretty --show-error-codes --no-error-summary --verbose"),
)
_LINTER = Check(
    names="",
    operands=("name",),
    flags=flags("--max-line-length", takes="count") | flags("--select --disable", takes="word"),
)

PROGRAMS = (
    Program(
        names="python",
        category="unknown",
        operands=("script",),
        flags=flags("-u -B -b -O -I -E -s -S -V/--version") | flags("-W -X", takes="word"),
        wrappers=(Wrapper("runner", "-m"),),
        traits=("interpreter",),
        inline=_INLINE,
    ),
    Program(names="pypy pypy3 ipython", traits=("interpreter",), inline=_INLINE),
    # Package managers
    Program(
        names="pip",
        category="unknown",
        operands=("target", "word"),
        installs="install",
        verbs=(Verb(names="list, freeze, show, check", category="read-only", sort="call"),),
        hazards=(Hazard("network-exec", "install"),),
    ),
    Program(
        names="uv",
        settings="uv.toml",
        category="unknown",
        operands=("target", "word"),
        installs="add, sync, pip install",
        manifests="pyproject.toml",
        calls="lock, tree, pip list, pip show, --version",
        verbs=(Verb(names="pip, tool", category="unknown", operands=("target", "word")),),
        hazards=(Hazard("network-exec", "add, sync, pip install"), _PUBLISHES),
        wrappers=(
            Wrapper("runner", "run", own="(?:(?:--frozen|--locked|--no-sync|--offline|--quiet|-q) )*"),
        ),
    ),
    Program(
        names="poetry",
        category="unknown",
        operands=("target", "word"),
        installs="add, install, sync",
        manifests="pyproject.toml",
        calls="lock, show, check, --version",
        hazards=(Hazard("network-exec", "install, add, sync"), _PUBLISHES),
        wrappers=(*_RUNS, Wrapper("launcher", "poe")),
    ),
    # With these three, a script in their settings may take the name of the tool that they run.
    Program(names="pdm", hazards=(_PUBLISHES,), wrappers=_RUNS, settings="pyproject.toml"),
    Program(names="hatch", hazards=(_PUBLISHES,), wrappers=_RUNS, settings="pyproject.toml hatch.toml"),
    Program(names="pipenv", wrappers=_RUNS, settings="Pipfile"),
    Program(names="uvx", hazards=(Hazard("network-exec"),), wrappers=(Wrapper("runner"),)),
    Program(names="pipx", hazards=(Hazard("network-exec"),), wrappers=(Wrapper("launcher", "run"),)),
    Program(names="conda", wrappers=(Wrapper("launcher", "run"),)),
    Program(
        names="coverage",
        settings=f".coveragerc {_SHARED_SETTINGS}",
        wrappers=(Wrapper("runner", "run -m"), Wrapper("launcher", "run")),
    ),
    Program(names="flit", hazards=(_PUBLISHES,)),
    Program(names="twine", hazards=(Hazard("publish", "upload"),)),
    # Checks
    Check(
        names="pytest py.test",
        settings=f"pytest.ini .pytest.ini pytest.toml .pytest.toml {_SHARED_SETTINGS}",
        operands=("test",),
        flags=flags("--co/--collect-only --no-cov --strict-markers")
        | flags("-k", takes="text")
        | flags("--timeout -n/--numprocesses", takes="count")
        | flags("-m --ignore --deselect --cov-report", takes="word")
        | flags("--junitxml/--junit-xml --basetemp", takes="out")
        | quiet("-q/--quiet -v/--verbose -s -l/--showlocals -x/--exitfirst --lf/--last-failed --no-header")
        | quiet("--ff/--failed-first --no-summary --disable-warnings --disable-pytest-warnings")
        | quiet("-r --tb --color --capture --show-capture", takes="text")
        | quiet("--durations --maxfail", takes="count"),
        hazards=(Hazard("delete", flags="--basetemp"),),
    ),
    Program(names="unittest", sort="check"),
    Program(
        names="tox", sort="check", tasks=Tasks(files="tox.ini tox.toml toxfile.py setup.cfg pyproject.toml")
    ),
    Program(names="nox", sort="check", tasks=Tasks(files="noxfile.py")),
    Program(
        names="ruff",
        settings="ruff.toml .ruff.toml pyproject.toml",
        category="unknown",
        operands=("target", "word"),
        verbs=(
            Verb(
                names="check",
                category="build",
                sort="check",
                operands=("name",),
                flags=flags("--diff --no-fix --no-cache")
                | flags("--select --ignore", takes="word")
                | quiet("-q/--quiet -v/--verbose --statistics")
                | quiet("--output-format", takes="text"),
            ),
            Verb(
                names="format",
                category="file-edit",
                sort="check",
                operands=("out",),
                flags=flags("--check --diff -q/--quiet"),
                lists_with="--check --diff",
            ),
        ),
        hazards=(Hazard("file-edit", flags="--fix"),),
    ),
    replace(_FORMATTER, names="black", settings="pyproject.toml"),
    replace(_FORMATTER, names="isort", settings=f".isort.cfg {_SHARED_SETTINGS}"),
    replace(_TYPE_CHECKER, names="mypy", settings="mypy.ini .mypy.ini pyproject.toml setup.cfg"),
    replace(_TYPE_CHECKER, names="pyright", settings="pyrightconfig.json pyproject.toml"),
    replace(_LINTER, names="flake8", settings=".flake8 setup.cfg tox.ini"),
    replace(_LINTER, names="pylint", settings=f"*pylintrc *pylintrc.toml {_SHARED_SETTINGS}"),
    replace(_LINTER, names="pyflakes"),
    Check(names="py_compile", operands=("file",)),
)
