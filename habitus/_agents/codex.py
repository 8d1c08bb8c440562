"""Installs and diagnoses the hooks for Codex, which run codex_hook.py. This is an `Integration`."""

import json
import os
import re
import shlex
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .. import Config, HabitusError
from . import installation, plugins
from .installation import Installation

TITLE = "Codex"
AFTERWARDS = (
    "Codex will ask you to trust its hooks at its next start. It keeps `/` for its own commands, so there "
    "you type `:learning` and `:feedback`."
)
_MODULE = f"{__package__}.codex_hook"
# The events that are hooked, each with its matcher.
_EVENTS = {"SessionStart": "compact", "UserPromptSubmit": None, "PreToolUse": None, "Stop": None}
_TIMEOUT = 30  # seconds, after which Codex goes on without the hook


def saves_prompts(setup: Installation) -> str:
    return "never, since its hooks cannot tell who answered"


def _home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser().absolute()


def _hooks_file() -> Path:
    return _home() / "hooks.json"


def protected() -> list[str]:
    """Return the paths of the hooks, and of the settings that trust them."""
    return [str(_hooks_file()), str(_home() / "config.toml")]


def _group(event: str) -> dict[str, Any]:
    """Return our entry for an event in hooks.json. It names no setting, since any change needs new trust."""
    command = shlex.join([*plugins.python_command(_MODULE), str(installation.folder())])
    group = {"hooks": [{"type": "command", "command": command, "timeout": _TIMEOUT}]}
    return {"matcher": _EVENTS[event], **group} if _EVENTS[event] else group


def _is_ours(group: dict[str, Any]) -> bool:
    hooks = group.get("hooks") or []
    return bool(hooks) and all(_MODULE in hook.get("command", "") for hook in hooks)


def _load() -> dict[str, Any]:
    """Read hooks.json. A file that cannot be understood is an error, so that it is never overwritten."""
    try:
        document: dict[str, Any] = json.loads(plugins.read(_hooks_file()).strip() or b"{}")
        for groups in document.setdefault("hooks", {}).values():
            for group in groups:
                _is_ours(group)  # which raises if the group has another shape
    except (ValueError, AttributeError, TypeError):
        raise HabitusError(
            "invalid-input", f"{_hooks_file()} is not a file of Codex hooks; mend it first"
        ) from None
    return document


def _save(document: dict[str, Any]) -> None:
    installation.write(_hooks_file(), json.dumps(document, indent=2, ensure_ascii=False).encode() + b"\n")


def _our_position(groups: list[dict[str, Any]]) -> int:
    """Return the position of our group among an event's, or the end if there is none yet.

    Codex records its trust by position, so no group may move.
    """
    return next((position for position, group in enumerate(groups) if _is_ours(group)), len(groups))


def install(program: str, setup: Installation, config: Config) -> None:
    """Add our hooks beside any that the user has, or replace those of an earlier setup."""
    document = _load()
    for event in _EVENTS:
        groups = document["hooks"].setdefault(event, [])
        position = _our_position(groups)
        groups[position : position + 1] = [_group(event)]
    _save(document)


def uninstall(program: str | None) -> None:
    """Remove our hooks, and the file too if it then holds nothing."""
    document = _load()
    others = {
        event: [group for group in groups if not _is_ours(group)]
        for event, groups in document["hooks"].items()
    }
    if others == document["hooks"]:
        return
    document["hooks"] = {event: groups for event, groups in others.items() if groups}
    if document == {"hooks": {}} and not _hooks_file().is_symlink():
        _hooks_file().unlink()
    else:
        _save(document)


def problems(program: str, setup: Installation, config: Config) -> Iterator[str]:
    hooks = _load()["hooks"]
    if any(_group(event) not in hooks.get(event, ()) for event in _EVENTS):
        yield "the hooks are missing, were changed, or are from another Habitus; run `habitus setup codex`"
        return
    try:
        settings = tomllib.loads(plugins.read(_home() / "config.toml").decode("utf-8-sig"))
    except ValueError:
        yield "Codex's config.toml cannot be read"
        return
    if settings.get("features", {}).get("hooks") is False:
        yield "features.hooks = false in Codex's config.toml keeps the hooks from running"
    states = settings.get("hooks", {}).get("state", {})
    if not all(_is_trusted(states, event, _our_position(hooks[event])) for event in _EVENTS):
        yield "the hooks are not trusted yet, or are turned off; start `codex`, and review them with /hooks"


def _is_trusted(states: dict[str, Any], event: str, position: int) -> bool:
    """Whether Codex's config records our hook for this event as trusted and turned on."""
    name = re.sub(r"(?<!^)(?=[A-Z])", "_", event).lower()  # in snake case
    keys = (f"{file}:{name}:{position}:0" for file in (_hooks_file(), _home().resolve() / _hooks_file().name))
    return any("trusted_hash" in states.get(key, {}) and states[key].get("enabled", True) for key in keys)
