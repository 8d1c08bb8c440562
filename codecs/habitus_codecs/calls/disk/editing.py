"""Which files are the project's source, and so within the editing entry. Any other kind is outside it."""

import os
import re
from collections.abc import Sequence

from . import names
from .files import Files, Place, relative, upwards, within
from .project import Project
from .steering import steer

MAX_HEADER = 4096
MAGE_TAG = re.compile(r"(?:go:|\+)build\b.{0,200}\bmage\b")  # It makes a magefile of any Go file.

_CODE = re.compile(
    r"""\.(?:
        pyi? | pyx | ipynb | [cm]?[jt]sx? | vue | svelte | astro | go | rs | rb | erb | php | java | kt
      | scala | swift | mm? | cs | fs | [ch](?:c|h|pp|xx)? | cu | zig | dart | lua | exs? | erl | hs | ml
      | clj | jl | r
      | sql | proto | graphql | gql | prisma | html? | s?css | sass | less | svg | jinja2? | hbs
      | tex | po | csv | snap
    )$""",
    re.VERBOSE,
)
# Elsewhere, a data file is more often some tool's settings.
_DATA = re.compile(r"/(?:testdata|fixtures|locales?|i18n|data)/.*\.(?:jsonl?|ya?ml|xml)$")
# A document elsewhere may be a prompt, a rule or a list of packages.
_DOCUMENTED = re.compile(
    r"^/[^/]*\.(?:mdx?|rst|adoc)$|/(?:docs?|content|plans|specs|testdata|fixtures)/|/(?:readme|changelog)[^/]*$"
)
# Beside its manifest, such a file is some tool's settings, unless it is named as a program's start or a test.
_MANIFESTS = {"js": "package.json", "ts": "package.json", "rb": "Gemfile", "php": "composer.json"}
_STARTS = re.compile(r"(?:index|main|app|server|cli)\.\w+|.*[._](?:test|spec|d)\.\w+")
# Of those, the ones that say what commands run, or that steer an agent.
_RUNS = re.compile(
    r"""/(?:
        (?:setup|conftest|noxfile|toxfile|fabfile|dodo|pavement|conanfile|hatch_build|conf|manage)\.py
      | (?:site|user)customize\.py | build\.\w+(?<!\.md)(?<!\.go) | mix\.exs
      | package(?:@[^/]*)?\.swift | pdm_build\.py | setup\.l?hs | project\.clj | (?:extconf|gems)\.rb
      | \w*make\d?\.lua | meson[^/]*\.txt | package-scripts\.[cm]?js | (?:knex|hereby|zx|tsd|py)file\.\w+
      | mage(?:files?)?(?:[_.-][^/]*)?\.go | scons(?:truct|cript)\.py
      | (?:gulp|grunt|jake|danger|rake|thor|cap|guard|snake)file\.[^/]* | cmake[^/]* | conanfile\.txt
      | [^/]*(?:requirements|constraints)[^/]*\.txt
      | [^/]*[.-](?:config|conf|workspace|preset)\.(?:[\w-]+\.)?(?:[cm]?[jt]s|json|ya?ml)
      | (?:(?:jest|vitest|test|global)[.-]?(?:setup|teardown)|setuptests|webpack[^/]*)\.[cm]?[jt]sx?
      | (?:package|composer|deno|turbo|nx|project|lerna|angular|biome|vercel|opencode|[jt]sconfig|manifest
          |(?:docker-)?compose|taskfile|poe_tasks|moon|pnpm|pubspec|mkdocs|lefthook|action|environment|config|pom
          |build|mcp)
        (?:[.-][^/]*)?\.(?:json|ya?ml|xml)
      | (?:agents?|claude|gemini|qwen|crush|warp|skill|conventions|copilot-instructions)(?:\.[\w-]+)?\.md
      | [^/]*\.(?:instructions|prompt|agent|chatmode)\.md
      | (?:pre|post)-?(?:commit|push|merge|checkout|install|pack|publish)\.\w+
    )$
    | /(?:gulp|grunt|fab|nox)file[^/]*/ | ^(?!.*/src/).*/config/.*\.(?:[cm]?[jt]s|exs)$
    | /(?:tests?|__tests__)/(?:setup|teardown)\.[cm]?[jt]sx?$
    | ^/(?:codex|kimi|iflow|replit|memory|soul)\.md$ | ^/make\.\w+$
    | /(?:prompts?|rules|instructions|skills|commands|agents)(?:/.*)?\.(?:mdx?|txt)$
    | ^(?!.*/src/).*/(?:webpack|rollup|vite|esbuild|babel|jest|mocha|karma|jasmine|cucumber|eslint)\b.*[jt]s$
    | ^/[a-z]+(?<!pro)file\.\w+$ | /lib/tasks/.*\.rb$ | ^/tasks(?:\.py$|/.*\.py$) | /project/[^/]*\.scala$
      # At the top, code in these languages is nearly always the build's.
    | ^/[^/]*\.(?:scala|kt|swift|clj|hs|lua|zig|exs|ml|fs|erl|rs)$
    | /(?:node_modules|site-packages|venv|_?vendor(?:ed)?|(?:third|3rd)[_-]?party|requirements)/
    | /(?:magefiles|buildsrc|build-logic|gradle|xtask|rakelib|jakelib|site_scons|fastlane)/
    | /mise(?:-tasks)?/""",
    re.VERBOSE,
)


def are_editable(places: Sequence[Place], workspace: str, project: Project) -> bool:
    """Whether the editing entry covers all these files.

    `workspace` is the workspace as the host spells it, which may be through a link.
    """
    are_source = all(_is_source(place, workspace, project) for place in places)
    return are_source and not steer([place.path for place in places], project.files)


def _is_source(place: Place, workspace: str, project: Project) -> bool:
    """Whether a file is the project's own plain source, both by its spelling and by where that leads."""
    files, written = project.files, place.written
    if workspace != "/" and within(written, workspace):
        written = f"{files.root}/{relative(written, workspace)}"
    for path in (place.path, written):
        if not (files.inside(path) and _is_source_name(relative(path, files.root))):
            return False
    if not _is_plain_file(place, files) or project.ignores(place.path):
        return False
    return not _belongs_to_tool(place.path, files)


def _is_source_name(relative_path: str) -> bool:
    """Whether a path names code, test data or a document, and nothing hidden or run by a tool of its own
    accord.
    """
    name = f"/{relative_path.lower()}"
    if "/." in name or names.is_obscure(name[1:]) or _RUNS.search(name):
        return False
    return bool(
        _CODE.search(name) or _DATA.search(name) or (names.is_document(name) and _DOCUMENTED.search(name))
    )


def _is_plain_file(place: Place, files: Files) -> bool:
    """Whether the file is new, or else has no second name and is not a program."""
    if place.kind == "missing":
        return True
    status = files.status(place.path) if place.kind == "file" else None
    if status is None or status.st_nlink > 1:
        return False
    is_go, is_executable = place.path.endswith(".go"), bool(status.st_mode & 0o111)
    header = files.piece(place.path, 0, MAX_HEADER) if is_go or is_executable else b""
    if header is None or (is_executable and header.startswith(b"#!")):
        return False
    return not (is_go and MAGE_TAG.search(os.fsdecode(header)))


def _belongs_to_tool(path: str, files: Files) -> bool:
    """Whether the files around a file make it part of a skill, or some tool's settings."""
    folder, name = os.path.split(path)
    if any(files.status(f"{above}/SKILL.md") for above in upwards(folder, files.root)):
        return True
    if name in ("tasks.py", "invoke.py"):  # In a package it is the project's, and anywhere else invoke's.
        return files.status(f"{folder}/__init__.py") is None
    manifest = _MANIFESTS.get(name.lower().rpartition(".")[2].lstrip("cm"))
    return bool(manifest) and not _STARTS.fullmatch(name) and files.status(f"{folder}/{manifest}") is not None
