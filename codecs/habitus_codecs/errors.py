"""The one error type. Its message never quotes chat text or an argument value."""

from typing import Literal

Code = Literal[
    # The request is wrong.
    "invalid-input",
    "invalid-scope",
    "forbidden-tier",
    "idempotency-conflict",
    "policy-denied",
    # The request is sound, but the state refuses it.
    "conflict",
    "disabled",
    "learning-paused",
    "missing-principal",
    "not-found",
    "not-ready",
    "scope-forgotten",
    "unattested-signal",
    # Its turn did not come in time, and nothing changed.
    "overloaded",
    # The outcome may be unknown: send the same id again.
    "timeout",
    "unavailable",
    "privacy-purge-pending",
    "disposed",
    # The database cannot be opened.
    "invalid-path",
    "unsafe-file",
    "foreign-database",
    "schema-too-new",
]


class HabitusError(Exception):
    """Any refusal or failure. Branch on `code`; show `message` to a person."""

    def __init__(self, code: Code, message: str) -> None:
        super().__init__(code, message)
        self.code: Code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


def cause_of(error: Exception) -> str:
    """Word any error for a log. Of a foreign one only the type is given, since its text may quote a call."""
    return error.message if isinstance(error, HabitusError) else type(error).__name__
