"""Where an owner's text ends. Every message passes through `hear` once, in the caller's task."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

import anyio
from anyio.lowlevel import RunVar
from msgspec import Struct

from habitus_codecs.commands import Command, parse
from habitus_codecs.config import PreferenceConfig
from habitus_codecs.errors import HabitusError
from habitus_codecs.identity import flag
from habitus_codecs.messages import Utterance
from habitus_codecs.signals import Reading

from .._gateway.client import ScopeClient
from .._gateway.gateway import Gateway

Reader = Callable[[str], Reading]
_readers: WeakKeyDictionary[Gateway, Reader] = WeakKeyDictionary()  # those that are warm
_warming = RunVar[anyio.Lock]("warming")  # one for each event loop


class ParsedMessage(Struct, frozen=True):
    """All that is left of a message. Its utterance holds no evidence yet: the policy must grant that."""

    id: str
    utterance: Utterance
    meaning: Command | Reading


async def hear(
    client: ScopeClient,
    text: str,
    id: str,
    reply_to: str | None,
    from_owner: bool = True,
    sent: tuple[str, ...] = (),
) -> ParsedMessage:
    """`sent` is how a host's own delivery system sent it, which a replay must repeat."""
    if not isinstance(text, str):
        raise HabitusError("invalid-input", "text must be a string")
    utterance = Utterance(
        client.key("owner", id),
        client.fingerprint(id, text, *sent) if sent else client.fingerprint(id, "turn", text),
        reply_to=client.optional_key("reply", reply_to, "reply_to"),
        from_owner=flag(from_owner, "from_owner"),
    )
    if not from_owner:
        return ParsedMessage(id, utterance, Reading("abstain"))
    gateway = client.gateway
    meaning = parse(text, gateway.catalog) or (_readers.get(gateway) or await _warmed(gateway))(text)
    return ParsedMessage(id, utterance, meaning)


async def _warmed(gateway: Gateway) -> Reader:
    """On a thread, since loading the tables and the detector would stall the host's loop."""
    _warming.set(lock := _warming.get(None) or anyio.Lock())
    async with lock:
        if gateway not in _readers:
            config, thread = gateway.config.preferences, anyio.CapacityLimiter(1)
            _readers[gateway] = await anyio.to_thread.run_sync(_load, config, limiter=thread)
    return _readers[gateway]


def _load(config: PreferenceConfig) -> Reader:
    from habitus_codecs.chat import ChatReader

    reader = ChatReader(hints=config.offers, host_keys=config.keys, host_cues=config.cues)
    reader.warm()
    return reader.read
