"""Lists the agents that `habitus setup` has a plugin for, by the names of their programs."""

from collections.abc import Iterator
from typing import Protocol

from .. import Config
from . import claude, codex, opencode
from .installation import Installation


class Integration(Protocol):
    """What the module for one agent provides.

    `Installation` keeps the agent's program under the same name.
    """

    TITLE: str
    AFTERWARDS: str  # what to tell the user once it is installed

    def saves_prompts(self, setup: Installation) -> str:
        """Return the words that complete "prompts are saved ..."."""

    def protected(self) -> list[str]:
        """Return the agent's files that load the plugin, which no call may learn to change."""

    def install(self, program: str, setup: Installation, config: Config) -> None:
        """Install the plugin, or bring it up to date."""

    def uninstall(self, program: str | None) -> None:
        """Remove the plugin. With no program the agent is gone, and only files are left to remove."""

    def problems(self, program: str, setup: Installation, config: Config) -> Iterator[str]:
        """Yield each reason why the plugin would not work, with what to do about it."""


INTEGRATIONS: dict[str, Integration] = {"claude": claude, "opencode": opencode, "codex": codex}
