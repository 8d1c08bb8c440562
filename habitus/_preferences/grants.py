"""What the owner said becomes evidence only as far as the policy grants its keys."""

from collections.abc import Iterable
from typing import TypeVar

from msgspec.structs import replace

from habitus_codecs.catalog import LANGUAGE
from habitus_codecs.errors import HabitusError
from habitus_codecs.messages import Utterance
from habitus_codecs.signals import Hint, Reading, Signal, explicit

from .._gateway.client import ScopeClient

Found = TypeVar("Found", Signal, Hint)


async def evidence(client: ScopeClient, utterance: Utterance, reading: Reading) -> Utterance:
    """Return the utterance with the evidence of its reading added.

    A key that the policy withholds is left out without an error, so that the conversation goes on.
    """
    if reading.language:
        found = [Signal(LANGUAGE, reading.language)]
    else:
        found = [explicit(key, value) for key, value in reading.choices]
    signals, hints = await _granted(client, found), await _granted(client, reading.hints)
    return replace(
        utterance, signals=signals, hints=hints, language=reading.written_in, converses=utterance.from_owner
    )


async def choice(client: ScopeClient, key: str, value: str) -> Signal:
    """Return the signal for a choice made in the host's own interface, if the catalog and policy allow it."""
    client.gateway.catalog.require(key, value)
    await client.allow_signal(key)
    return explicit(key, value, "signed-ui-feedback")


async def _granted(client: ScopeClient, found: Iterable[Found]) -> tuple[Found, ...]:
    """Return the signals or hints whose keys the policy lets this subject give evidence about."""
    granted = []
    for item in found:
        try:
            await client.allow_signal(item.key)
            granted.append(item)
        except HabitusError as error:
            if error.code != "policy-denied":
                raise
    return tuple(granted)
