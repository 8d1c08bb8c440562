"""Installs and diagnoses the plugin for opencode, from opencode_plugin/. This is an `Integration`."""

import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from .. import Config
from . import installation, plugins
from .installation import Installation

TITLE = "opencode"
AFTERWARDS = "It works from opencode's next start."
_SHARED = ("coprocess.js", "denials.js")  # with the plugin for Claude Code


def saves_prompts(setup: Installation) -> str:
    if not setup.opencode_asks:
        return "never, until `habitus setup opencode --client-asks`"
    return "where its terminal is set to ask; not with --auto or in `opencode run`"


def _entry() -> Path:
    """Return the one file that opencode loads.

    It loads all files in that folder, so the rest is elsewhere.
    """
    given = Path(os.environ.get("XDG_CONFIG_HOME", ""))
    return (given if given.is_absolute() else Path.home() / ".config") / "opencode/plugins/habitus.js"


def _folder() -> Path:
    """Return the folder that holds the rest of the plugin."""
    return installation.folder() / "opencode"


def protected() -> list[str]:
    return [str(_entry().parent)]


def _contents(setup: Installation, config: Config) -> dict[Path, bytes]:
    """Return every file of the installed plugin, by path."""
    shared = plugins.sources("mod")
    own = plugins.sources("opencode_plugin") | {name: shared[name] for name in _SHARED}
    own["launch.js"] = plugins.launch(
        setup, config, promptsAreShown=setup.opencode_asks, proxied=plugins.PROXIED
    )
    entry = f"export {{ Habitus }} from {json.dumps(str(_folder() / 'plugin.js'))};\n"
    return {_folder() / name: data for name, data in own.items()} | {_entry(): entry.encode()}


def install(program: str, setup: Installation, config: Config) -> None:
    for path, data in _contents(setup, config).items():
        installation.write(path, data)


def uninstall(program: str | None) -> None:
    _entry().unlink(missing_ok=True)
    if _folder().exists():
        shutil.rmtree(_folder())


def problems(program: str, setup: Installation, config: Config) -> Iterator[str]:
    again = "run `habitus setup opencode`"
    if not _entry().exists():
        yield f"the plugin is not installed; {again}"
    elif not plugins.is_current(_contents(setup, config)):
        yield f"the plugin was changed, or is from another Habitus or config; {again}"
    if setup.opencode_asks and not shutil.which("ps"):
        yield "without `ps` the plugin cannot tell whether opencode runs with --auto, so it releases nothing"
