"""The agents that `habitus setup` has a plugin for, by their programs' names."""

from collections.abc import Iterator
from typing import Protocol

from .. import Config
from . import claude, codex, opencode
from .installation import Installation


class Integration(Protocol):
    """A module. Its program's path is kept in the `Installation`, under its name."""

    TITLE: str
    AFTERWARDS: str  # what to tell the user once it is installed

    def saves_prompts(self, setup: Installation) -> str:
        """Completes "prompts are saved ..."."""

    def protected(self) -> list[str]:
        """The agent's files that load the plugin, which no call may learn to change."""

    def install(self, program: str, setup: Installation, config: Config) -> None: ...

    def uninstall(self, program: str | None) -> None:
        """With no program the agent is gone, and only files are left to remove."""

    def problems(self, program: str, setup: Installation, config: Config) -> Iterator[str]: ...


INTEGRATIONS: dict[str, Integration] = {"claude": claude, "opencode": opencode, "codex": codex}
