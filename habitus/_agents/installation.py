"""Reads and writes what `habitus setup` leaves in the user's config folder. No project is ever looked in."""

import getpass
import os
import tempfile
import warnings
from pathlib import Path

import msgspec
from msgspec import Struct


class Installation(Struct, frozen=True):
    """What setup has done: the commands' default database and user, and each agent's program, if set up."""

    db: str
    user: str
    claude: str | None = None
    acp: tuple[str, ...] | None = None  # the agent's command line
    client_asks: bool = False  # the owner's word that their editor shows them each prompt
    opencode: str | None = None
    opencode_asks: bool = False  # the owner's word that its terminal shows them each prompt
    codex: str | None = None


def folder() -> Path:
    """Return setup's folder. A relative XDG_CONFIG_HOME is ignored, since it would point into a project."""
    import platformdirs

    path = platformdirs.user_config_path("habitus")
    return path if path.is_absolute() else Path.home() / ".config" / "habitus"


def config_file(within: Path | None = None) -> Path:
    return (within or folder()) / "config.toml"


def _record(within: Path | None = None) -> Path:
    """Return the file that holds the `Installation`."""
    return (within or folder()) / "setup.json"


def load(within: Path | None = None) -> Installation | None:
    """Return what setup has recorded, or None if it has not run or its record is damaged."""
    try:
        return msgspec.json.decode(_record(within).read_text("utf-8-sig"), type=Installation)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return None
    except (msgspec.DecodeError, UnicodeError):
        warnings.warn(f"{_record(within)} is damaged; run `habitus setup` again", stacklevel=1)
        return None


def save(installation: Installation) -> None:
    """Record an installation. With no integration left, the record goes, and so do its defaults."""
    if {installation.claude, installation.acp, installation.opencode, installation.codex} == {None}:
        _record().unlink(missing_ok=True)
    else:
        write(_record(), msgspec.json.format(msgspec.json.encode(installation)) + b"\n")


def default_user() -> str:
    installation = load()
    return installation.user if installation else getpass.getuser()


def write(path: Path, data: bytes) -> None:
    """Replace a file whole or not at all, readable by its owner alone.

    A link is followed, as dotfiles need.
    """
    path = path.resolve()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        draft.write(data)
    os.replace(draft.name, path)
