"""Which files are the project's source, and so within the editing entry. Any other kind is outside it."""

import os
import re

from .instructions import DOCUMENT
from .places import Place, Places
from .sensitive import is_obscure
from .tasks import MAGE_TAG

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
MAX_HEADER = 4096


def is_editable(place: Place, places: Places) -> bool:
    if place.kind not in ("file", "missing") or (
        place.kind == "file" and places.is_shared_or_runs(place.path)
    ):
        return False
    for path in {place.path, places.resolved(place.written)}:
        name = path.removeprefix(places.root).lower()
        if not places.inside(path) or "/." in name or is_obscure(name) or _RUNS.search(name):
            return False
        if not (
            _CODE.search(name) or _DATA.search(name) or (DOCUMENT.search(name) and _DOCUMENTED.search(name))
        ):
            return False
    folder, name = os.path.split(place.path)
    if name.endswith(".go") and place.kind == "file":
        header = places.content(place.path, MAX_HEADER)
        return header is not None and not MAGE_TAG.search(os.fsdecode(header))
    if name in ("tasks.py", "invoke.py"):  # In a package it is the project's, and anywhere else invoke's.
        return places.find("__init__.py", folder).kind == "file"
    manifest = _MANIFESTS.get(name.lower().rpartition(".")[2].lstrip("cm"))
    return not manifest or bool(_STARTS.fullmatch(name)) or places.find(manifest, folder).kind == "missing"
