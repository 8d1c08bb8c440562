"""What `habitus setup` leaves in the user's config folder. Nothing is ever looked up in a project."""

import getpass
import os
import tempfile
import warnings
from pathlib import Path

import msgspec
from msgspec import Struct


class Installation(Struct, frozen=True):
    """The defaults that the commands take after setup, and each integration's program."""

    db: str
    user: str
    claude: str | None = None
    acp: tuple[str, ...] | None = None  # the agent's command line
    client_asks: bool = False
    opencode: str | None = None
    opencode_asks: bool = False  # the owner's word that its terminal shows them each prompt
    codex: str | None = None


def folder() -> Path:
    import platformdirs

    path = platformdirs.user_config_path("habitus")
    return path if path.is_absolute() else Path.home() / ".config" / "habitus"  # or a project could hold it


def config_file(within: Path | None = None) -> Path:
    return (within or folder()) / "config.toml"


def _record(within: Path | None = None) -> Path:
    return (within or folder()) / "setup.json"


def load(within: Path | None = None) -> Installation | None:
    try:
        return msgspec.json.decode(_record(within).read_text("utf-8-sig"), type=Installation)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return None
    except (msgspec.DecodeError, UnicodeError):
        warnings.warn(f"{_record(within)} is damaged; run `habitus setup` again", stacklevel=1)
        return None


def save(installation: Installation) -> None:
    """With no integration left, the commands go back to their own defaults."""
    if {installation.claude, installation.acp, installation.opencode, installation.codex} == {None}:
        _record().unlink(missing_ok=True)
    else:
        write(_record(), msgspec.json.format(msgspec.json.encode(installation)) + b"\n")


def default_user() -> str:
    installation = load()
    return installation.user if installation else getpass.getuser()


def write(path: Path, data: bytes) -> None:
    """Whole or not at all, for its owner alone, and through a link, as dotfiles often are."""
    path = path.resolve()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        draft.write(data)
    os.replace(draft.name, path)
