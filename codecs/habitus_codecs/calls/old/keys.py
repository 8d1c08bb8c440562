"""From a signature to what is stored of it: a key, a name, and words for what it would release."""

import hmac
import json

from ...call import Kind, Part
from .findings import Findings
from .signature import Draft, Signature

# Raise one when a signature comes to cover other calls than it did, so that old entries stop matching.
# They never meet, so no narrow approval counts for a wide entry.
SIGNATURE_VERSION = 1
WIDE_VERSION = "wide 1"
MAX_SKELETON = 512

_BROAD = {
    "reading": (
        "Read files in this project",
        "reading, searching and listing this project's files and git history, except sensitive files",
    ),
    "editing": (
        "Edit source files in this project",
        "editing and adding this project's code, tests and documents, except hidden files, manifests, "
        "build settings and shell scripts",
    ),
}
_SLOTS = {
    "<in:path>": "any file in this project",
    "<in:glob>": "any file in this project",
    "<in:dir>": "any folder in this project",
    "<text>": "any text",
    "<count>": "any number",
    "<lines>": "any lines",
    ":<path>": "any file in this project",
    ":<dir>": "any folder in this project",
    ":<any>": "any value for <any>",
    ":<site>": "any page of this one site",
}
_ONLY = {"<dir>": "in this folder", "<this branch>": "on this branch", "<after>": "after the same commands"}
_encode = json.JSONEncoder(sort_keys=True, check_circular=False).encode


class Keys:
    def __init__(self, secret: bytes) -> None:
        self._mac = hmac.new(secret, digestmod="sha256")

    def parts(
        self, kind: Kind, drafts: list[Draft], user: str, workspace: str, home: str
    ) -> tuple[Part, ...]:
        parts: dict[object, Part] = {}
        for draft in drafts:
            part = self._part(kind, draft, user, workspace, home)
            if part.never or part.key not in parts:
                parts[part.key or part.never] = part
        return tuple(parts.values())

    def whole(self, kind: Kind, parts: tuple[Part, ...]) -> Part:
        """A key and a name for a line of several parts. No entry has that key."""
        key = self._digest(_encode([WIDE_VERSION, sorted(part.key or "" for part in parts)]))
        return Part(
            kind, key, _skeleton("; ".join(filter(None, (part.skeleton for part in parts))), key, False)
        )

    def _part(self, kind: Kind, draft: Draft, user: str, workspace: str, home: str) -> Part:
        findings, signature = draft.findings, draft.signature
        if findings.refusal:
            return Part(kind, None, "", never=findings.never)
        if draft.kind:
            key = self._digest(_encode([WIDE_VERSION, draft.kind, user, home or workspace]))
            return Part(draft.kind, key, *_BROAD[draft.kind], never=findings.never)
        version = WIDE_VERSION if findings.wide else SIGNATURE_VERSION
        message = _encode([version, kind, user, home or workspace, signature.shown, signature.pinned])
        root = findings.places.root
        if home:
            # A worktree's files stand for the checkout's. What is outside them is another place from there.
            ours, theirs = _encode(root)[:-1], _encode(home)[:-1]
            message = message.replace(f"{ours}/", f"{theirs}/").replace(f'{ours}"', f'{theirs}"')
            message += root if _names_outside(findings) else ""
        key = self._digest(message)
        files = sorted((path.removeprefix(root), digest) for path, digest in findings.runs.items())
        return Part(
            kind,
            key,
            _skeleton(" ".join(signature.shown), key, bool(signature.pinned)),
            _covers(signature, bool(files)) if findings.wide else "",
            self._digest(_encode([key, files])) if files else "",
            findings.never,
        )

    def _digest(self, message: str) -> str:
        mac = self._mac.copy()
        mac.update(message.encode(errors="surrogatepass"))
        return mac.hexdigest()


def _names_outside(findings: Findings) -> bool:
    return findings.outside or not all(findings.places.inside(place.path) for place in findings.paths)


def _skeleton(shown: str, key: str, hides: bool) -> str:
    digest = f" #{key[:8]}" if hides else ""
    if len(shown) + len(digest) > MAX_SKELETON:
        digest = f"... #{key[:8]}"
    return shown[: MAX_SKELETON - len(digest)] + digest


def _covers(signature: Signature, runs: bool) -> str:
    # A slot that was pinned all the same does not vary.
    free = " ".join(word for at, word in enumerate(signature.shown) if at not in signature.placeholders)
    varies = dict.fromkeys(words for slot, words in _SLOTS.items() if slot in free)
    only = [words for mark, words in _ONLY.items() if mark in signature.shown]
    name = " ".join(word for word in signature.shown if word not in ("<this branch>", "<after>"))
    covers = f"`{name[:200]}`"
    if varies:
        covers += f" with {' and '.join(varies)}"
    if signature.pinned:
        covers += ", and otherwise as it is here" if varies else " exactly as it is here"
    if only:
        covers += f", only {' and '.join(only)}"
    return covers + (", until the script or task file that it runs changes" if runs else "")
