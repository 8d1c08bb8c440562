"""What the plugins for the coding agents have in common: how they start Habitus, and their files."""

import json
import sys
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

from .. import Config
from . import installation, overlay
from .installation import Installation

# Set for the agent of `habitus acp`, whose plugin must not do the proxy's work a second time.
PROXIED = "HABITUS_PROXIED"


def python_command(module: str) -> list[str]:
    """Return the command that runs a module of this Habitus, whatever the PATH.

    It imports nothing from the current folder or from PYTHONPATH.
    """
    return [sys.executable, "-E", "-P", "-m", module]


def run_command() -> list[str]:
    """Return the command with which a plugin starts `habitus run`, up to its `--config`."""
    return [*python_command("habitus"), "run"]


def sources(folder: str) -> dict[str, bytes]:
    """Return the JavaScript files in one of this package's folders, by name."""
    found = sorted((files(__package__) / folder).iterdir(), key=str)
    return {file.name: file.read_bytes() for file in found if file.name.endswith(".js")}


def launch(setup: Installation, config: Config, **more: object) -> bytes:
    """Return a plugin's launch.js, which holds its settings.

    Every path is fixed, so no project can move one.
    """
    settings = {
        "command": run_command(),
        "config": str(installation.config_file()),
        "env": {"HABITUS_DB": setup.db},  # a URL may hold a password, and others can see arguments
        "user": setup.user,
        "deadlineMs": config.deadline_ms,
        "sentBack": overlay.SENT_BACK,
        "cannotAsk": overlay.CANNOT_ASK,
    }
    return f"export default {json.dumps(settings | more, indent=2)};\n".encode()


def read(path: Path) -> bytes:
    """Return a file's bytes, which are empty if it does not exist."""
    return path.read_bytes() if path.exists() else b""


def is_current(contents: Mapping[Path, bytes]) -> bool:
    """Whether each of these files holds exactly the given bytes."""
    return all(read(path) == data for path, data in contents.items())
