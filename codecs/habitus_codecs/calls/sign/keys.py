"""From a draft to what is stored of it: a key, a skeleton, and keyed digests."""

import hmac
import json
from collections.abc import Sequence

from msgspec import Struct

from ...call import Coverage, Kind, Part
from ..assess.rating import Rating
from ..records.signature import Broad, Draft, Piece

# Change one of these when its signatures come to cover other calls than they did, so that old entries stop
# matching. They differ, so that no narrow approval counts for a wide entry.
NARROW_VERSION = "narrow 2"
WIDE_VERSION = "wide 1"
MAX_SKELETON = 512

BROAD_ENTRIES: dict[Broad, tuple[Kind, str]] = {
    "reading": ("reading", "Read files in this project"),
    "editing": ("editing", "Edit source files in this project"),
    "history": ("shell-bash", "Read this project's git history"),
    "github": ("shell-bash", "Read GitHub"),
}
_encode = json.JSONEncoder(sort_keys=True, check_circular=False).encode


class Owner(Struct, frozen=True):
    """Whose entries a call counts for.

    Attributes:
        root: The workspace, resolved.
        home: The main checkout, if the workspace is a worktree that shares its entries.
    """

    user: str
    workspace: str
    root: str
    home: str


class Keys:
    """Makes keys and keyed digests under one database's secret."""

    def __init__(self, secret: bytes, *, wide: bool) -> None:
        self._mac, self._wide = hmac.new(secret, digestmod="sha256"), wide

    def parts(self, kind: Kind, rated: Sequence[tuple[Draft, Rating]], owner: Owner) -> tuple[Part, ...]:
        """Turn the commands of a line into its parts, the units that are learned: one for each distinct key.

        `part.never` is the reason why a part can never be learned. If two commands share a key and either has
        such a reason, that one is kept. Parts without a key are told apart by their reasons.
        """
        parts: dict[str | None, Part] = {}
        for part in (self._part(kind, draft, rating, owner) for draft, rating in rated):
            if part.never or part.key not in parts:
                parts[part.key or part.never] = part
        return tuple(parts.values())

    def whole(self, kind: Kind, parts: Sequence[Part]) -> Part:
        """Return a key and a name for a whole call. If the call has several parts, no entry has that key."""
        if len(parts) == 1:
            return parts[0]
        key = self.digest(_encode([WIDE_VERSION, sorted(part.key or "" for part in parts)]))
        names = "; ".join(part.skeleton for part in parts if part.skeleton)
        return Part(kind, key, _skeleton(names, key, hides=False))

    def digest(self, message: str) -> str:
        """Return the keyed digest of a message, or "" for an empty message."""
        if not message:
            return ""
        mac = self._mac.copy()
        mac.update(message.encode(errors="surrogatepass"))
        return mac.hexdigest()

    def _part(self, kind: Kind, draft: Draft, rating: Rating, owner: Owner) -> Part:
        """Key one draft: by the project-wide entry that covers it if that may be used, and else by its
        signature.
        """
        if not rating.has_key:
            return Part(kind, None, "", never=rating.never)
        if draft.broad and (self._wide or draft.broad == "editing") and not rating.never:
            key = self.digest(_encode([WIDE_VERSION, draft.broad, owner.user, owner.home or owner.workspace]))
            broad_kind, skeleton = BROAD_ENTRIES[draft.broad]
            return Part(broad_kind, key, skeleton, coverage=Coverage(draft.broad))
        shown, pinned = _laid_out(draft.signature)
        version = WIDE_VERSION if self._wide else NARROW_VERSION
        message = _encode([version, kind, owner.user, owner.home or owner.workspace, shown, pinned])
        key = self.digest(_from_home(message, draft, owner) if owner.home else message)
        return Part(
            kind,
            key,
            _skeleton(" ".join(shown), key, hides=bool(pinned)),
            runs=self.digest(" ".join(draft.definition)),
            never=rating.never,
            state=self.digest(draft.state),
            coverage=draft.coverage,
        )


def _laid_out(signature: Sequence[Piece]) -> tuple[list[str], list[object]]:
    """Return the words that are shown, and the pinned values, each with its position among those words."""
    shown: list[str] = []
    pinned: list[object] = []
    for piece in signature:
        if piece.pinned is not None:
            pinned.append((len(shown), piece.pinned))
        if piece.shown:
            shown.append(piece.shown)
    return shown, pinned


def _from_home(message: str, draft: Draft, owner: Owner) -> str:
    """Rewrite a worktree's paths in a key's message as its main checkout's, so that the two share the key.

    A draft that names a path outside is tied to the worktree, since that path may mean another place there.
    """
    ours, theirs = _encode(owner.root)[:-1], _encode(owner.home)[:-1]
    message = message.replace(f"{ours}/", f"{theirs}/").replace(f'{ours}"', f'{theirs}"')
    names_outside = any(not touch.inside and touch.certainty != "guess" for touch in draft.effects.touches)
    return message + owner.root if names_outside else message


def _skeleton(shown: str, key: str, *, hides: bool) -> str:
    """Cut a skeleton to its limit.

    If it `hides` values or is cut, the start of the key tells it from others.
    """
    digest = f" #{key[:8]}" if hides else ""
    if len(shown) + len(digest) > MAX_SKELETON:
        digest = f"... #{key[:8]}"
    return shown[: MAX_SKELETON - len(digest)] + digest
