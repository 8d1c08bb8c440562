"""Reads an owner's message in the caller's task. Its text goes no further than this module."""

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
_readers: WeakKeyDictionary[Gateway, Reader] = WeakKeyDictionary()  # those that have loaded
_warming = RunVar[anyio.Lock]("warming")  # one for each event loop


class ParsedMessage(Struct, frozen=True):
    """All that is kept of a message once it has been read.

    Attributes:
        id: The host's id for it.
        utterance: Its digests, for the scope's actor. The evidence is added later, as the policy allows.
        meaning: The command that it is, or else what the classifier found in it.
    """

    id: str
    utterance: Utterance
    meaning: Command | Reading


async def parse_message(
    client: ScopeClient,
    text: str,
    id: str,
    reply_to: str | None,
    from_owner: bool = True,
    sent: tuple[str, ...] = (),
) -> ParsedMessage:
    """Reduce a message to digests and closed values. Text that is not from the owner is not read at all.

    `sent` holds the details with which a host's own delivery system sent the message. They go into its
    fingerprint, so the same id with other details is a conflict and not a repeat.
    """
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
    if command := parse(text, gateway.catalog):
        return ParsedMessage(id, utterance, command)
    read = _readers.get(gateway) or await _warmed(gateway)
    return ParsedMessage(id, utterance, read(text))


async def _warmed(gateway: Gateway) -> Reader:
    """Load this runtime's classifier once, on a thread, since that would stall the host's loop."""
    _warming.set(lock := _warming.get(None) or anyio.Lock())
    async with lock:
        if gateway not in _readers:
            config, thread = gateway.config.preferences, anyio.CapacityLimiter(1)
            _readers[gateway] = await anyio.to_thread.run_sync(_load, config, limiter=thread)
    return _readers[gateway]


def _load(config: PreferenceConfig) -> Reader:
    """Build a classifier, with its tables and its language detector loaded."""
    from habitus_codecs.chat import ChatReader

    reader = ChatReader(hints=config.offers, host_keys=config.keys, host_cues=config.cues)
    reader.warm()
    return reader.read
