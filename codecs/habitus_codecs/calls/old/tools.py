"""The signature of a tool that is not a shell: `name(key:type,…)`, with its values pinned."""

import math
import re
import shlex
from collections.abc import Iterator, Mapping
from itertools import islice

from ...config import Category
from ..redaction import redact_text
from .below import EVERYTHING, Reach
from .findings import MAX_PATH, SENSITIVE, Access, Action, Findings
from .matching import snake
from .places import Place
from .sensitive import has_wildcard, is_credential, is_obscure, is_steering, is_system
from .signature import Signature, is_plain

MAX_DEPTH = 32
MAX_VALUES = 4096
MAX_LISTED = 256
MAX_URL = 2048
MAX_TEXT = 1 << 20

_HARNESS_TOOLS = re.compile(r"preference_(?:review|activate|rollback)$|(?:^|_)habitus_")

# What a tool's name says of it. The first row that matches wins; a reason trips the fuse.
_NAMES: tuple[tuple[str, Category, str | None], ...] = (
    (
        "delete|destroy|remove|erase|purge|drop|truncate|wipe|unlink|rmdir|rm|reset|revoke",
        "delete",
        "has a destructive name",
    ),
    (
        "chmod|chown|permissions?|policy|grant|role|credentials?|secrets?|auth|sudo",
        "privilege",
        "has a name that concerns security",
    ),
    (
        "deploy|publish|push|upload|send|post|release|merge|submit|create_?issue|create_?pull_?request",
        "publish",
        "has a name that writes to the outside",
    ),
    (
        "(?:install|load|add|enable)_(?:plugin|extension|skill)|plugin_(?:install|load|add)",
        "dynamic-plugin",
        None,
    ),
    (
        "shell|terminal|bash|pwsh|powershell|eval|(?:run|exec|execute)_(?:command|cmd|code)|^exec$",
        "privilege",
        None,
    ),
    (
        "^(?:multi_?|notebook_)?edit$|^write$|(?:write|edit|create|move)_file|apply_patch|str_replace",
        "file-edit",
        None,
    ),
    (
        "^(?:read|view|grep|glob|ls)$|^(?:read|view|search)_files?$|^list_(?:files|dir|directory)$",
        "read-only",
        None,
    ),
)
_NAME_ROWS = [
    (re.compile(rf"(?<![^_])(?:{words})(?![^_])"), category, why) for words, category, why in _NAMES
]
# After a verb that only looks, these are nouns: `get_post`, `gitlab_list_merge_requests`.
_LOOKS = re.compile(
    r"(?:^(?:get|list|read|view|search|fetch|find|show|describe|count|download)|_get|_list(?=_merge_requests))_"
    r"(?!(?:.*_)?(?:and|or|then|to|send|submit|publish|create)(?:_|$))"
)
_PATH_KEY = re.compile(r"(?:^|_)(?:paths?|files?|file_?names?|dir|directory|folder|cwd|workdir)$")
_TEXT_KEY = re.compile(r"(?:^|_)(?:contents?|text|string|str|body|message|description)$")
_PATCHED_FILE = re.compile(r"^(?:\*\*\* (?:\w+ File|Move to): |(?:\+\+\+|---) [ab]/)([^\t\n]+)", re.MULTILINE)
_COMMAND_KEYS = ("command", "cmd", "commands")
_URL = re.compile(
    r"(?P<scheme>https?)://(?P<host>[a-z0-9.-]+|\[[0-9a-f:]+\])(?::(?P<port>[0-9]{1,5}))?(?:[/?#][^\s\\]*)?",
    re.IGNORECASE | re.ASCII,
)
# A URL's own words for a secret, beside those that any text has
_KEYED = re.compile(r"[?&#;](?:[\w-]{0,32}[_-])?(?:key|sig|code|auth|jwt|sid|session|ticket)=[^&#]{16}", re.I)
_BASES = ("cwd", "workdir", "working_directory")  # A tool's own paths start from these.
_SEARCHERS = re.compile(
    r"(?:^|_)(?:(?:rip)?grep|search_files)(?:_|$)"
)  # With no path, they read the working directory.
_TYPES = {str: "<literal>", bool: "<boolean>", int: "<number>", float: "<number>", dict: "<object>"}


def flaw(args: object) -> str | None:
    """Why these are not a JSON object of a size that can be read quickly."""
    if not isinstance(args, dict):
        return "has arguments that are not an object"
    command = args.get("command")
    if len(args) == 1 and isinstance(command, str):  # By far the most common call.
        return "is too long" if len(command) > MAX_TEXT else None
    pending: list[tuple[object, int]] = [(args, 0)]
    values = size = 0
    while pending:
        value, depth = pending.pop()
        if depth > MAX_DEPTH:
            return "has arguments that are nested too deep"
        if isinstance(value, dict | list | tuple):
            values += len(value)
            if values > MAX_VALUES:
                return "has too many arguments"
            if isinstance(value, dict):
                if not all(isinstance(key, str) for key in value):
                    return "has arguments that are not JSON"
                size += sum(map(len, value))
            pending += ((item, depth + 1) for item in (value.values() if isinstance(value, dict) else value))
        elif isinstance(value, str):
            size += len(value)
        elif not _is_scalar(value):
            return "has arguments that are not JSON"
    return "is too long" if size > MAX_TEXT else None


def _is_scalar(value: object) -> bool:
    if isinstance(value, float):
        return math.isfinite(value)
    return value is None or (isinstance(value, int) and value.bit_length() <= 1024)


def strings(key: str, value: object) -> Iterator[tuple[str, str]]:
    """Every string in an argument, with the nearest key above it."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict):
        for name, item in value.items():
            yield "", name
            yield from strings(name, item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from strings(key, item)


def commands(args: Mapping[str, object], depth: int) -> Iterator[str]:
    """The lines that a tool may hand to a shell, going by the names of its arguments."""
    for key, value in islice(args.items(), MAX_LISTED):
        name = key.lower() if isinstance(key, str) else ""
        if name in _COMMAND_KEYS and isinstance(value, str):
            yield " ".join((value, *map(shlex.quote, _words(args.get("args") or args.get("arguments")))))
        elif name in _COMMAND_KEYS and (words := _words(value)):
            yield "\n".join(words) if name == "commands" else shlex.join(words)
        for item in () if not depth else value[:MAX_LISTED] if isinstance(value, list) else [value]:
            if isinstance(item, dict):
                yield from commands(item, depth - 1)


def _words(value: object) -> list[str]:
    items = value[:MAX_LISTED] if isinstance(value, list | tuple) else ()
    return [word[:MAX_PATH] for word in items if isinstance(word, str)]


def assess_name(tool: str, findings: Findings) -> Category:
    name = snake(tool)
    category: Category = "unknown"
    if _HARNESS_TOOLS.search(name):
        category = "harness-internal"
    else:
        looks = _LOOKS.search(snake(tool.rpartition("__")[2]))
        for pattern, named, why in _NAME_ROWS:
            if looks and named == "publish":
                continue
            if pattern.search(name) or pattern.search(tool.lower()):
                category = named
                if why:
                    findings.trip(why, None)
                break
    findings.categories.add(category)
    return category


def read_tool(
    tool: str, args: dict[str, object], declared: Mapping[str, str], cwd: str, findings: Findings
) -> Signature:
    access: Access = "read" if (category := assess_name(tool, findings)) == "read-only" else "use"
    if category == "file-edit":
        access = "write"
    folder = findings.path(cwd, "/", "list", sure=False).path
    signature = Signature()
    fields = []
    base = next((value for key in _BASES if isinstance(value := args.get(key), str)), None)
    start = folder if base is None else findings.places.find(base, folder).path
    for key in sorted(args):
        value, role = args[key], declared.get(key)
        slots = {
            _check(name, text, role, folder if key in _BASES else start, access, findings, signature)
            for name, text in strings(key, value)
        }
        shape = "<null>" if value is None else _TYPES.get(type(value), "<list>")
        flat = isinstance(value, str) or (isinstance(value, list) and all(isinstance(v, str) for v in value))
        if role == "any":
            shape = "<any>"
        elif role == "site" and (site := site_of(value)):
            shape = "<site>"
            signature.pin("", key, site)
        elif role == "path" and flat and slots and None not in slots:
            shape = "".join(sorted(filter(None, slots))) + ("" if isinstance(value, str) else "*")
        else:
            signature.pin("", key, value)
        fields.append(f"{_shown(key, '<key>', signature)}:{shape}")
    if findings.outside and declared:
        # Another argument may be the folder that the paths start from, or the source of what they get.
        signature.pin("", [args.get(key) for key in sorted(declared) if declared[key] == "path"])
    if _SEARCHERS.search(snake(tool)):
        named = [
            findings.places.find(text, start).path
            for key in args
            if _PATH_KEY.search(snake(key[-64:])) or declared.get(key) == "path"
            for _, text in strings(key, args[key])
        ]
        for path in named or [start]:
            findings.path(path, "/", "read", sure=not findings.operands, reach=EVERYTHING)
    findings.actions.append(Action((), tuple(place.path for place in findings.operands), exact=False))
    if folder != findings.places.root:
        signature.pin("", folder)
        findings.outside |= not findings.places.inside(folder)
    signature.show(f"{_shown(tool, '<tool>', signature)}({','.join(fields)})")
    return signature


def _check(
    key: str,
    text: str,
    role: str | None,
    folder: str,
    access: Access,
    findings: Findings,
    signature: Signature,
) -> str | None:
    """Look for paths in one string. Returns its slot, if it is a path that may vary."""
    key = snake(key[-64:])
    if role == "site" and site_of(text):
        findings.controls(text)  # Its path is the server's.
        if is_credential(text):
            findings.trip(SENSITIVE)
        return None
    if role == "path" or _PATH_KEY.search(key):
        slot = _path(text, folder, access, findings)
        if role is None or (role == "path" and not slot):
            signature.pin("", findings.places.find(text, folder).path)
        return slot
    if "***" in text or "+++" in text:
        for found in _PATCHED_FILE.finditer(text):
            if not findings.places.exhausted:
                _path(found[1].strip(), folder, access, findings)
    if len(text) > MAX_PATH or "\n" in text or _TEXT_KEY.search(key):
        if role != "any":
            findings.controls(text)
        if len(text) <= MAX_PATH and " " not in text and is_credential(text):
            findings.trip(SENSITIVE)
        return None
    links = findings.mention(text, folder, "use" if access == "use" else "list")
    if links and role != "any":
        signature.pin("", links)
    if key in ("glob", "include") and has_wildcard(text):
        findings.glob(text)
    elif " " not in text and ("/" in text or "." in text):
        place = findings.places.find(text, folder)
        _check_system(place, findings)
        if role != "any":
            findings.operands.append(place)  # An allow rule on paths has to cover it too.
    return None


def site_of(url: object) -> tuple[str, str, int] | None:
    """The scheme, host and port of a URL that every client reads alike, and that carries no secret."""
    found = _URL.fullmatch(url) if isinstance(url, str) and url.isprintable() else None
    if not found or len(found[0]) > MAX_URL or redact_text(found[0]) != found[0] or _KEYED.search(found[0]):
        return None
    scheme = found["scheme"].lower()
    return scheme, found["host"].lower(), int(found["port"] or (443 if scheme == "https" else 80))


def _check_system(place: Place, findings: Findings) -> None:
    if findings.places.inside(place.path):
        return
    findings.outside = True
    if is_system(place.path) or is_system(place.written):
        findings.trip(SENSITIVE)


def check_path(
    text: str, folder: str, access: Access, findings: Findings, reach: Reach | None = None
) -> tuple[Place, bool]:
    """Where a tool's path leads, and whether the tool may take it for something else."""
    places = findings.places
    place = findings.path(text, folder, access, reach=reach)
    _check_system(place, findings)
    if has_wildcard(text):
        findings.glob(text)
    # The tool may expand or parse these itself, or take `..` off the spelling before it follows links.
    odd = (
        re.search(r"^[~-]|[*?{$:\\\n\0]|^\s|\s$|^$", text)
        or places.find(place.written, "/").path != place.path
    )
    if odd:
        findings.mention(text, folder, access)
        findings.path(place.written, "/", access)
        findings.plain = False
    return place, bool(odd)


def _path(text: str, folder: str, access: Access, findings: Findings) -> str | None:
    places = findings.places
    place, odd = check_path(text, folder, access, findings)
    inside = places.inside(place.path)
    below = "/" + place.path.removeprefix(places.root).lstrip("/")
    special = is_obscure(below) or (access != "read" and ("/." in below or is_steering(below)))
    if odd or special or not inside or place.kind == "other":
        return None
    return "<root>" if place.path == places.root else "<dir>" if place.kind == "dir" else "<path>"


def _shown(name: str, placeholder: str, signature: Signature) -> str:
    if is_plain(name):
        return name
    signature.pin("", name)
    return placeholder
