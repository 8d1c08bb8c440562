"""Says how to add a missing extra, in the way in which Habitus was installed."""

import json
import shlex
import sys
from pathlib import Path


def needs_extra(what: str, extra: str) -> str:
    """Return the message that the feature `what` needs `extra`, with the command that installs it here."""
    requirement, environment = f"habitus[{extra}]{_source()}", Path(sys.prefix)
    if (environment / "uv-receipt.toml").exists():
        command, note = ["uv", "tool", "install", "--force", requirement], " (name your other extras too)"
    elif (environment / "pipx_metadata.json").exists():
        command, note = ["pipx", "install", "--force", requirement], ""
    elif "\nuv = " in _text(environment / "pyvenv.cfg"):  # An environment that uv made has no pip.
        command, note = ["uv", "pip", "install", "--python", sys.executable, requirement], ""
    else:
        command, note = [sys.executable, "-m", "pip", "install", requirement], ""
    return f"{what} needs Habitus's `{extra}` extra: {shlex.join(command)}{note}"


def _text(path: Path) -> str:
    return path.read_text(errors="replace") if path.exists() else ""


def _source() -> str:
    """Return " @ URL" if Habitus was installed from a repository or a file, and "" if from an index.

    Without the URL, the installer would look the bare name up on an index, and might get another package.
    """
    from importlib.metadata import PackageNotFoundError, distribution  # It is slow to import.

    try:
        origin = json.loads(distribution("habitus").read_text("direct_url.json") or "{}")
    except PackageNotFoundError:
        return ""
    if vcs := origin.get("vcs_info"):
        return f" @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return f" @ {origin['url']}" if origin else ""
