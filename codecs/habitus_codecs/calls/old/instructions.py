"""The files that steer an agent because its instructions or its settings lead to them."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from .places import Places, within
from .sensitive import is_steering

MAX_FILES = 256
MAX_FILE = 1 << 18

DOCUMENT = re.compile(r"\.(?:mdx?|txt|rst|adoc)$", re.IGNORECASE)
# Other people's code, what a build leaves, and copies of the project
NOT_OURS = frozenset({"node_modules", "vendor", "target", "venv", "dist", "testdata", "fixtures"})

_UNSEARCHED = NOT_OURS - {"testdata", "fixtures"} | {".git", ".venv", ".tox", "__pycache__"}
_NAMES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", "CLAUDE.local.md", ".claude/CLAUDE.md")
# These name hooks, servers and prompts, which run or are read with no command of the agent's.
_SETTINGS = """.claude/settings.json .claude/settings.local.json .codex/config.toml .codex/hooks.json
    .mcp.json .gemini/settings.json .cursor/hooks.json .cursor/mcp.json opencode.json
    .pi/settings.json opencode.jsonc .opencode/opencode.json .opencode/opencode.jsonc"""
_SETTING = re.compile(r"[\w./@$-]+")
# A rule such as "Bash(git add a.py)" permits a call, and starts nothing.
_PERMISSION = re.compile(r'"[A-Z]\w*+\((?:[^"\\\n]|\\.)*+(?<=\))"')
_MODULE = re.compile(r"""-m[\s"',]++([\w.]+)""")
_PACKAGE = re.compile(r"""\brun[\s"',]++\.([\w./-]*)""")
_START = re.compile(r"^(?:\$\w+)?[./]*/")
_WILD = re.compile(r"\*\*/|[{\[(].*[}\])]")
_AGENTS_OWN = re.compile(r"/\.(?:claude|codex)(?:/|$)")
_LOADED = re.compile(
    r"/(?:(?:agents|claude|gemini|qwen)(?:\.\w+)?\.md|\.\w+rules|[\w.-]*instructions\.md)$"
    r"|/\.(?:\w+/)?\w*rules/.*\.mdc?$"
)
_OPENCODE = re.compile(r'"instructions"\s*:\s*\[((?:[^\]"]|"[^"]*+")*+)')
_IMPORT = re.compile(r"""@(?=["'<]?([^\n]{1,256}))""")
_WORD = re.compile(r"(?:\\.|[^\s#\\])*")
_ESCAPE = re.compile(r"\\(.)")
# Where a path may end before its word does, and a document's after it: agents differ in both.
_END = re.compile(r"(?<=\w)(?=[^\w./-]|\.+(?!\w))")
_DOCUMENT_END = re.compile(r"\.(?:mdx?|txt|rst|adoc)\b")


def steer(paths: Sequence[str], places: Places) -> bool:
    """Whether one of them may. For a document the whole project is searched, and for code its folders."""
    documents = any(map(DOCUMENT.search, paths))
    folders = {
        folder for path in paths for folder in _above(path) if documents or within(folder, places.root)
    }
    loaded = places.existing([f"{folder}/{name}" for folder in folders for name in _NAMES])
    settings = places.existing([f"{places.root}/{name}" for name in _SETTINGS.split()])
    linked: list[str] = []
    for file in _instructions(places) if documents else ():
        linked.append(places.find(file, "/").path)
        if _LOADED.search(file.lower()) and file not in loaded:
            loaded.append(file)
        elif os.path.basename(file).startswith("opencode.json"):
            settings.append(file)
    if any(_names(file, paths, places) for file in set(settings)):
        return True
    for file in loaded:
        linked.append(target := places.find(file, "/").path)
        if (text := places.text(target, MAX_FILE)) is None or len(loaded) > MAX_FILES:
            return True
        if "@" not in text:
            continue
        bases = {os.path.dirname(file), os.path.dirname(target), *[places.root] * file.endswith(".mdc")}
        for place in (places.find(name, base) for name in set(_imports(text)) for base in bases):
            follows = DOCUMENT.search(place.path) or "." not in os.path.basename(place.path)
            if place.kind == "file" and follows and place.written not in loaded:
                loaded.append(place.written)
            if place.kind != "dir":
                linked.append(place.path)
    steering = {each.lower() for each in linked}
    found = (each.lower() in steering for each in (*paths, *folders) if each != places.root)
    return any(found) or places.exhausted or places.overrun


def _above(path: str) -> Iterator[str]:
    while path:
        yield (path := path.rpartition("/")[0])


def _instructions(places: Places) -> Iterator[str]:
    """The project's instructions, and the links among an agent's own files."""
    pending = [(places.root, False)]
    while pending and not places.overrun:
        folder, steers = pending.pop()
        for entry in places.walk(folder):
            name = f"/{entry.name.lower()}"
            own = steers or (
                (name[1] == "." or name.endswith((".md", ".json", ".jsonc")))
                and bool(is_steering(name) or _AGENTS_OWN.match(name) or _LOADED.match(name))
            )
            if own and (entry.is_symlink() or not steers or _LOADED.search(entry.path.lower())):
                yield entry.path
            skipped = entry.name in _UNSEARCHED or (steers and name == "/worktrees")
            if not skipped and (os.path.isdir(entry) if own else entry.is_dir(follow_symlinks=False)):
                pending.append((entry.path, own))


def _imports(text: str) -> Iterator[str]:
    """At least every path that an agent may read after an `@`."""
    for rest in _IMPORT.findall(text):
        word = _ESCAPE.sub(r"\1", _WORD.findall(rest)[0])
        yield word
        yield from (word[: end.start()] for end in _END.finditer(word))
        yield from (_ESCAPE.sub(r"\1", rest[: end.end()]) for end in _DOCUMENT_END.finditer(rest))


def _names(settings: str, paths: Sequence[str], places: Places) -> bool:
    """Whether it names one of the paths: as a file, a module, a Go package or a glob of instructions."""
    if (text := places.text(places.find(settings, "/").path, MAX_FILE)) is None:
        return True
    text = _PERMISSION.sub("", text).lower()
    words = [word for word in _SETTING.findall(text) if "." in word]
    words += (
        name.replace(".", "/") + end for name in _MODULE.findall(text) for end in (".py", "/__main__.py")
    )
    ends = tuple(f"/{_START.sub('', word)}" for word in words)
    globs = [glob for listed in _OPENCODE.findall(text) for glob in listed.split('"')[1::2]]
    globs += (f"{package.rstrip('/')}/*.go" for package in _PACKAGE.findall(text))
    wide = ["*" + _WILD.sub("*", "/" + _START.sub("", glob[:256])) for glob in globs]
    lower = [path.lower() for path in paths]
    return any(path.endswith(ends) or any(fnmatchcase(path, glob) for glob in wide) for path in lower)
