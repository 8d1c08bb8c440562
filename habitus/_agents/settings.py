"""Reads and writes the coding agents' config.toml."""

import codecs
import os
from collections.abc import Sequence

from habitus_codecs.config import checked

from .. import Config
from . import installation

_NEW = """\
# Habitus's settings for coding agents. `habitus setup` keeps what you add or change.
profile = "everyday"

[approvals]
"""


def load() -> Config:
    """Return the user's config, or the everyday profile if there is no file."""
    file = installation.config_file()
    return checked(Config.load(file)) if file.exists() else Config.everyday()


def update(approvals: dict[str, object], protected: Sequence[str]) -> Config:
    """Set keys of `[approvals]`, add protected paths, and return the new config.

    The user's own settings and comments stay.
    """
    import tomlkit

    file, before = installation.config_file(), load()  # a broken file is refused, not replaced
    old = file.read_bytes() if file.exists() else None
    document = tomlkit.parse(_NEW if old is None else old.removeprefix(codecs.BOM_UTF8))
    document.setdefault("profile", "everyday")
    section = document.setdefault("approvals", {})
    section.update(approvals)
    known = set(map(os.path.normpath, before.approvals.protected))
    section.setdefault("protected", [])
    for path in protected:
        if os.path.normpath(path) not in known:
            section["protected"].append(path)
    if (new := document.as_string().encode()) != old:
        installation.write(file, new)
    return load()
