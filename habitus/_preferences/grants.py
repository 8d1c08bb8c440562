"""What the owner said becomes evidence only as far as the policy grants its keys."""

from msgspec.structs import replace

from habitus_codecs.catalog import LANGUAGE
from habitus_codecs.errors import HabitusError
from habitus_codecs.messages import Utterance
from habitus_codecs.signals import Reading, Signal, explicit

from .._gateway.client import ScopeClient


async def evidence(client: ScopeClient, utterance: Utterance, reading: Reading) -> Utterance:
    """A key that the policy withholds is left out, and the conversation goes on."""
    found = (
        [Signal(LANGUAGE, reading.language)] if reading.language else [explicit(*c) for c in reading.choices]
    )
    signals = tuple([signal for signal in found if await _granted(client, signal.key)])
    hints = tuple([hint for hint in reading.hints if await _granted(client, hint.key)])
    return replace(
        utterance, signals=signals, hints=hints, language=reading.written_in, converses=utterance.from_owner
    )


async def choice(client: ScopeClient, key: str, value: str) -> Signal:
    client.gateway.catalog.require(key, value)
    await client.allow_signal(key)
    return explicit(key, value, "signed-ui-feedback")


async def _granted(client: ScopeClient, key: str) -> bool:
    try:
        await client.allow_signal(key)
    except HabitusError as error:
        if error.code != "policy-denied":
            raise
        return False
    return True
