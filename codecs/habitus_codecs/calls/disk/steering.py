"""The files that steer an agent, or run with no command of its own, because something else names them.

Instructions name documents, by an import or in prose. Agents' settings, git hooks and a package's lifecycle
scripts name code.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from .files import MAX_WALKED, Files, TooLargeError, upwards, within
from .names import is_code, is_document, is_steering

MAX_FILES = 256

_UNSEARCHED = frozenset(
    {"node_modules", "vendor", "target", "venv", "dist", ".git", ".venv", ".tox", "__pycache__"}
)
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
_HOOKS = (".husky/*", ".githooks/*", ".git/hooks/*", ".pre-commit-config.y*ml", "*lefthook.y*ml")
_LIFECYCLE = re.compile(
    r'"(?:(?:pre|post)?(?:install|prepare|pack|publish|version)|prepublishOnly)"\s*:\s*"((?:\\.|[^"\\])*+)"'
)


def steer(paths: Sequence[str], files: Files) -> bool:
    """Whether one of these files may steer an agent, or run with no command of its own. In doubt, one may.

    For a document the whole project is searched for what names it, and for code only the folders above it.
    """
    has_document = any(map(is_document, paths))
    above = {folder for path in paths for folder in upwards(path)[1:]}
    folders = {folder for folder in above if has_document or within(folder, files.root)}
    try:
        own = list(_agents_files(files)) if has_document else []
        instructions = _existing(folders, _NAMES, files)
        instructions += (file for file in own if _LOADED.search(file.lower()) and file not in instructions)
        settings = _existing([files.root], _SETTINGS.split(), files)
        settings += (file for file in own if os.path.basename(file).startswith("opencode.json"))
        linked = {files.find(file).path.lower() for file in own}
        linked |= {path.lower() for path in _read_by_agents(instructions, files)}
        starters = [_text(file, files) for file in set(settings)] + _hooks(above, files)
        is_started = any(_starts(text, paths, files) for text in starters)
    except TooLargeError:
        return True
    is_linked = any(each.lower() in linked for each in (*paths, *folders) if each != files.root)
    return is_linked or is_started or files.exhausted


def _existing(folders: Iterable[str], names: Sequence[str], files: Files) -> list[str]:
    """Return the paths that exist, of each of these names in each of these folders."""
    paths = (os.path.join(folder, name) for folder in folders for name in names)
    return [path for path in paths if files.status(path)]


def _text(path: str, files: Files) -> str:
    """Return a file's text, or raise `TooLargeError` if it cannot be read."""
    if (text := files.text(path)) is None:
        raise TooLargeError
    return text


def _agents_files(files: Files) -> Iterator[str]:
    """Yield the project's instructions for agents, and the links among an agent's own files."""
    files.leave_loop()
    pending, allowance = [(files.root, False)], MAX_WALKED
    while pending:
        folder, steers = pending.pop()
        entries = files.listing(folder, allowance + 1)
        if (allowance := allowance - len(entries)) < 0:
            raise TooLargeError
        for entry in entries:
            is_own = steers or _is_agents(f"/{entry.name.lower()}")
            if is_own and (entry.is_symlink() or not steers or _LOADED.search(entry.path.lower())):
                yield entry.path
            is_skipped = entry.name in _UNSEARCHED or (steers and entry.name.lower() == "worktrees")
            if not is_skipped and (
                files.can_enter(entry.path) if is_own else entry.is_dir(follow_symlinks=False)
            ):
                pending.append((entry.path, is_own))


def _is_agents(name: str) -> bool:
    """Whether a name, given in lower case after a slash, is that of an agent's own file or folder."""
    may_be = name[1] == "." or name.endswith((".md", ".json", ".jsonc"))
    return may_be and bool(is_steering(name) or _AGENTS_OWN.match(name) or _LOADED.match(name))


def _read_by_agents(instructions: list[str], files: Files) -> Iterator[str]:
    """Yield the instructions, what they import to any depth, and the documents that they mention."""
    loaded = list(instructions)
    for file in loaded:
        if len(loaded) > MAX_FILES:
            raise TooLargeError
        yield (target := files.find(file).path)
        text = _text(target, files)
        bases = {os.path.dirname(file), os.path.dirname(target)}
        mentioned = {word.rstrip(".") for word in _SETTING.findall(text)}
        for name in filter(is_document, mentioned):
            yield from (files.find(name, base).path for base in {*bases, files.root})
        if file.endswith(".mdc"):
            bases.add(files.root)
        for place in (files.find(name, base) for name in set(_imports(text)) for base in bases):
            is_followed = is_document(place.path) or "." not in os.path.basename(place.path)
            if place.kind == "file" and is_followed and place.written not in loaded:
                loaded.append(place.written)
            if place.kind != "dir":
                yield place.path


def _imports(text: str) -> Iterator[str]:
    """Yield at least every path that an agent may read after an `@` in this text."""
    for rest in _IMPORT.findall(text):
        word = _ESCAPE.sub(r"\1", _WORD.findall(rest)[0])
        yield word
        yield from (word[: end.start()] for end in _END.finditer(word))
        yield from (_ESCAPE.sub(r"\1", rest[: end.end()]) for end in _DOCUMENT_END.finditer(rest))


def _hooks(folders: Iterable[str], files: Files) -> list[str]:
    """Return the text of git's hooks, and of the scripts that an install runs in these folders."""
    hooks = (
        name for glob in _HOOKS for name in files.expand(glob, files.root) if not name.endswith(".sample")
    )
    manifests = _existing(filter(files.inside, folders), ["package.json"], files)
    lifecycle = [script for path in manifests for script in _LIFECYCLE.findall(_text(path, files))]
    return [*(_text(f"{files.root}/{name}", files) for name in hooks), *lifecycle]


def _starts(settings: str, paths: Sequence[str], files: Files) -> bool:
    """Whether a hook's text, or an agent's settings, name one of the paths or a script that may load one."""
    text = _PERMISSION.sub("", settings)
    named, globs = _named_files(text), _named_globs(text)
    endings = tuple(f"/{name.lower()}" for name in named)
    for path in map(str.lower, paths):
        if path.endswith(endings) or any(fnmatchcase(path, glob) for glob in globs):
            return True
    scripts = _existing([files.root], list(filter(is_code, named)), files)
    return any(_may_load(script, path, files) for script in scripts for path in paths)


def _named_files(text: str) -> set[str]:
    """Return the relative paths of the files that a text may name, directly or as a Python module."""
    words = [word for word in _SETTING.findall(text) if "." in word]
    for module in _MODULE.findall(text):
        words += (module.replace(".", "/") + ending for ending in (".py", "/__main__.py"))
    return {_START.sub("", word) for word in words}


def _named_globs(text: str) -> list[str]:
    """Return globs, in lower case, for at least all the instructions and Go packages that a text names."""
    globs = [glob for listed in _OPENCODE.findall(text) for glob in listed.split('"')[1::2]]
    globs += (f"{package.rstrip('/')}/*.go" for package in _PACKAGE.findall(text))
    return ["*" + _WILD.sub("*", "/" + _START.sub("", glob[:256].lower())) for glob in globs]


def _may_load(script: str, path: str, files: Files) -> bool:
    """Whether a script may load a file.

    It may import any code in its own folder, and any file that it names.
    """
    folder = os.path.dirname(script)
    if folder != files.root and within(path, folder):
        return True
    stem = os.path.splitext(os.path.basename(path))[0]
    module = os.path.basename(os.path.dirname(path)) if stem in ("__init__", "index") else stem
    return module in re.findall(r"[\w-]+", _text(script, files))
