"""Where each task runner finds its tasks, by its own manual."""

import re

from msgspec import Struct


class Tasks(Struct, frozen=True):
    """Each name is looked for in the folder and all above it. One with a wildcard matches in any case."""

    names: str
    includes: re.Pattern[str] | None = None  # finds the other files that one of them brings in
    endings: str = ""  # what an included name, or a flag's value, may stand for
    # It may reach any of its kind of file in the project, so all are digested: always, or with `reaches`
    # only if that matches its words or its task file.
    kind: str = ""
    reaches: re.Pattern[str] | None = None
    yields: bool = False  # whether a tool that it runs, if we know it, is taken not to be one of its tasks


MAGE_TAG = re.compile(r"(?:go:|\+)build\b.{0,200}\bmage\b")  # It makes a magefile of any Go file.

_COMPOSE = " ".join(
    f"{stem}compose{more}.{end}"
    for stem in ("", "docker-")
    for more in ("", ".override")
    for end in ("yaml", "yml")
)
_MISE = " ".join(
    f"{folder}/{name}"
    for folder in ("mise", ".mise", ".config/mise")
    for name in ("*.toml", "conf.d/**", "tasks/**")
)
_YAML = re.compile(r"(?:^|[\s'\"])([\w./-]+\.ya?ml\b|\.\.?/[\w./-]+(?=['\"]?$))", re.M)
_SETTINGS = re.compile(r"""(["'][^"'\n]{1,256}\.(?:toml|json|ya?ml)["'])""")
_MAKE = Tasks(
    "GNUmakefile makefile Makefile",
    re.compile(r"^[ \t]*[-s]?include[ \t]+(.+)", re.M),
    kind="makefile* gnumakefile *.mk *.mak *.make",
    reaches=re.compile(r"\$[({]MAKE\b|\bg?make .*-(?:[CfI]|-dir|-makef)|\bcd .*make|include.*\$"),
)
_PACKAGE_REACHES = re.compile(
    r"(?:^|[ \"])(?:-[rFwC]|--(?:recursive|filter|prefix|cwd|dir|ws)|cd|turbo|nx|lerna)\b|workspace|recursive"
)
_ROWS = {
    "make gmake gnumake remake": _MAKE,
    "just": Tasks(
        "*justfile",
        re.compile(r"^(?:import|mod)\??[ \t]+(.+)", re.M),
        ".just /mod.just /*justfile",
        "*justfile *.just",
    ),
    # taskipy is also called `task`.
    "task go-task": Tasks("taskfile*.y*ml pyproject.toml", _YAML, "/taskfile*.y*ml", "taskfile*"),
    "mise": Tasks(
        f"*mise*.toml .config/mise*.toml {_MISE} mise-tasks/** .mise-tasks/**",
        re.compile(r"""\b(?:includes?|file)[ \t]*=[ \t]*(\[[^\]]{0,4096}|["'].+)"""),
        "/**",
    ),
    "rake rails": Tasks(
        "rakefile* lib/tasks/** rakelib/**",
        re.compile(r"^[ \t]*(?:import|load|require_relative)\b(.+)", re.M),
        ".rb /*.rake",
        "*.rake",
    ),
    "thor": Tasks("thorfile *.thor tasks/*.thor lib/tasks/**"),
    "mage": Tasks("*.go magefiles/**"),
    "tox": Tasks("tox.ini tox.toml toxfile.py setup.cfg pyproject.toml"),
    "nox": Tasks("noxfile.py"),
    "invoke inv": Tasks("tasks.py tasks/**/*.py invoke.*", endings=".py /**/*.py"),
    "fab": Tasks("fabfile.py fabfile/**/*.py fabric.*", endings=".py /**/*.py"),
    "doit": Tasks("dodo.py doit.cfg pyproject.toml"),
    "poe poethepoet": Tasks("pyproject.toml poe_tasks.*", _SETTINGS),
    "pdm hatch rye pixi": Tasks("pyproject.toml hatch.toml pixi.toml"),
    "uv poetry": Tasks(
        "pyproject.toml", kind="pyproject.toml", reaches=re.compile(r"-package|uv\.workspace"), yields=True
    ),
    "pipenv": Tasks("Pipfile"),
    "pre-commit pre_commit prek": Tasks(".pre-commit-config.yaml .pre-commit-config.yml prek.toml"),
    "lefthook": Tasks("*lefthook*.* .config/lefthook*.* .lefthook/**", _YAML),
    "composer": Tasks("composer.json"),
    "deno": Tasks("deno.json deno.jsonc package.json"),
    "npm pnpm yarn bun": Tasks("package.json", kind="package.json", reaches=_PACKAGE_REACHES),
    "turbo nx lerna run-s run-p npm-run-all concurrently": Tasks(
        "package.json turbo.json turbo.jsonc nx.json project.json",
        kind="package.json project.json turbo.json*",
    ),
    "nps": Tasks("package-scripts.*"),
    "moon": Tasks("moon.yml .moon/*.yml .moon/tasks/**", kind="moon.yml"),
    "gulp grunt jake": Tasks("gulpfile.* gruntfile.* jakefile* gulpfile.*/** jakelib/**"),
    "gradle gradlew": Tasks(
        "build.gradle build.gradle.kts settings.gradle settings.gradle.kts", kind="*.gradle *.gradle.kts"
    ),
    "mvn mvnw": Tasks("pom.xml", kind="pom.xml"),
    "ant": Tasks("build.xml"),
    "sbt": Tasks("*.sbt project/*.sbt project/*.scala"),
    "cmake": Tasks("CMakeLists.txt CMakePresets.json", kind="cmakelists.txt *.cmake"),
    "scons": Tasks("sconstruct*", kind="sconscript*"),
    "snakemake": Tasks("snakefile workflow/snakefile*", kind="snakefile *.smk"),
    "earthly": Tasks("Earthfile", kind="earthfile"),
    "cargo makers": Tasks("Makefile.toml .cargo/config.toml .cargo/config"),
    "mix": Tasks("mix.exs"),
    "awk gawk": Tasks(""),
    "docker podman": Tasks(
        f"Dockerfile Containerfile {_COMPOSE}",
        _YAML,
        kind="*dockerfile* containerfile* *compose*.y*ml *bake.*",
    ),
}
TASKS = {name: tasks for names, tasks in _ROWS.items() for name in names.split()}
