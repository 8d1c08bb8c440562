"""Installs and diagnoses the plugin for Claude Code, whose source is in mod/. This is an `Integration`."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import Config, HabitusError
from . import installation, overlay, plugins
from .installation import Installation

TITLE = "Claude Code"
AFTERWARDS = "It works from Claude Code's next start."
OLDEST = (2, 1, 358)  # of those tested; 2.1.318 cannot keep a coprocess
_NAME = "habitus"
_ID = f"{_NAME}@{_NAME}"
_ABOUT = "Learns how you like to be answered, and which calls you keep approving."


def saves_prompts(setup: Installation) -> str:
    return "in manual and accept-edits mode; not in auto mode, its default"


def own_folder() -> Path:
    """Return the folder of Claude Code's own settings."""
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser().absolute()


def protected() -> list[str]:
    """Return the paths of Claude Code's copy of the plugin, and of the settings that turn it on."""
    paths = [own_folder() / "plugins", own_folder() / "settings.json"]
    if cache := os.environ.get("CLAUDE_CODE_PLUGIN_CACHE_DIR"):
        paths.append(Path(cache).expanduser().absolute())
    return list(map(str, paths))


def _marketplace() -> Path:
    """Return the folder that Claude Code installs the plugin from."""
    return installation.folder() / "claude"


def _report_file() -> Path:
    """Return the file in which the plugin leaves a session's problem for `habitus doctor`."""
    return _marketplace() / "report.txt"


def _contents(setup: Installation, config: Config) -> tuple[str, dict[str, bytes]]:
    """Return the plugin's version, and the files of a marketplace that holds only the plugin."""
    hooks = plugins.sources("mod")
    hooks["launch.js"] = plugins.launch(
        setup, config, report=str(_report_file()), replaces=overlay.REPLACES, withdrawn=overlay.WITHDRAWN
    )
    hooks["hooks.json"] = b'{"modules": ["./mod.js"]}'
    # Claude Code keeps its copy until the version changes.
    version = "0.0.0-" + hashlib.sha256(b"".join(hooks.values())).hexdigest()[:12] + "x"
    plugin = {"name": _NAME, "description": _ABOUT}
    market = {"name": _NAME, "owner": {"name": "Habitus"}, "plugins": [{**plugin, "source": "./plugin"}]}
    return version, {
        ".claude-plugin/marketplace.json": json.dumps(market).encode(),
        "plugin/.claude-plugin/plugin.json": json.dumps({**plugin, "version": version}).encode(),
        **{f"plugin/hooks/{name}": data for name, data in hooks.items()},
    }


def _run_claude(program: str, *words: str) -> str:
    """Run Claude Code, and return its output.

    It runs outside any project, since it would otherwise read and change that project's settings.
    """
    try:
        done = subprocess.run(
            [program, *words], stdin=subprocess.DEVNULL, capture_output=True, text=True, cwd="/", timeout=120
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise HabitusError("unavailable", f"Claude Code could not be run: {error}") from None
    if done.returncode:
        said = " ".join((done.stderr or done.stdout).split())[-400:]
        raise HabitusError("unavailable", f"`claude {' '.join(words)}` failed: {said}")
    return done.stdout


def _listed(program: str, *words: str) -> list[dict[str, Any]]:
    """Return Claude Code's list of plugins, or with the word "marketplace" its list of those."""
    try:
        return list(json.loads(_run_claude(program, "plugin", *words, "list", "--json")))
    except ValueError:
        raise HabitusError("unavailable", "Claude Code's list of plugins could not be read") from None


def _installed_plugin(program: str) -> dict[str, Any] | None:
    return next((plugin for plugin in _listed(program) if plugin.get("id") == _ID), None)


def too_old(program: str) -> str | None:
    """Return a warning if this Claude Code is older than the oldest that is known to work."""
    version = tuple(map(int, re.findall(r"\d+", _run_claude(program, "--version"))[:3]))
    found, oldest = (".".join(map(str, numbers)) for numbers in (version, OLDEST))
    return f"Claude Code {found} may be too old; update it to {oldest} or later" if version < OLDEST else None


def install(program: str, setup: Installation, config: Config) -> None:
    """Write the plugin's files, and have Claude Code install, update or enable the plugin as needed."""
    if old := too_old(program):
        warnings.warn(old, stacklevel=1)
    version, contents = _contents(setup, config)
    for name, data in contents.items():
        installation.write(_marketplace() / name, data)
    _report_file().unlink(missing_ok=True)
    _run_claude(program, "plugin", "marketplace", "add", str(_marketplace()))
    if not (plugin := _installed_plugin(program)):
        _run_claude(program, "plugin", "install", _ID)
        return
    if plugin.get("version") != version:
        _run_claude(program, "plugin", "update", _ID)
    if not plugin.get("enabled"):
        _run_claude(program, "plugin", "enable", _ID)


def uninstall(program: str | None) -> None:
    if program and _installed_plugin(program):
        _run_claude(program, "plugin", "uninstall", _ID)
    if program and any(market.get("name") == _NAME for market in _listed(program, "marketplace")):
        _run_claude(program, "plugin", "marketplace", "remove", _NAME)
    if _marketplace().exists():
        shutil.rmtree(_marketplace())


def problems(program: str, setup: Installation, config: Config) -> Iterator[str]:
    again = "run `habitus setup claude`"
    if old := too_old(program):
        yield old
    version, contents = _contents(setup, config)
    files = {_marketplace() / name: data for name, data in contents.items()}
    if not (plugin := _installed_plugin(program)):
        yield f"the plugin is not installed; {again}"
    elif not plugin.get("enabled"):
        yield f"the plugin is turned off; {again}"
    elif plugin.get("errors"):
        yield f"the plugin does not load: {plugin['errors']}"
    elif plugin.get("version") != version or not plugins.is_current(files):
        yield f"the plugin was changed, or is from another Habitus or config; {again}"
    with suppress(ValueError, AttributeError):
        if json.loads(plugins.read(own_folder() / "settings.json")).get("disableAllHooks"):
            yield "disableAllHooks in Claude Code's settings.json keeps the plugin from running"
    if said := plugins.read(_report_file()):
        yield f"its last session said: {said.decode(errors='replace')}"
