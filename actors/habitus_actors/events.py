"""Hands events to their subscribers, and never waits for one."""

import weakref
from collections import deque

import anyio

from habitus_codecs.reports import Event

BUFFER = 1000


class Subscription:
    def __init__(self) -> None:
        self.buffer: deque[Event] = deque(maxlen=BUFFER)


class EventHub:
    def __init__(self) -> None:
        self.dropped = 0
        self._subscriptions: set[weakref.ref[Subscription]] = set()
        self._changed = anyio.Event()
        self._closed = False

    def subscribe(self) -> Subscription:
        """It lasts as long as the caller holds it. Any thread may call this."""
        subscription = Subscription()
        self._subscriptions.add(weakref.ref(subscription, self._subscriptions.discard))
        return subscription

    def emit(self, event: Event) -> None:
        for ref in self._subscriptions.copy():
            if subscription := ref():
                self.dropped += len(subscription.buffer) == BUFFER
                subscription.buffer.append(event)
        if self._subscriptions:
            self._changed.set()
            self._changed = anyio.Event()

    async def wait(self, subscription: Subscription) -> None:
        while not subscription.buffer and not self._closed:
            await self._changed.wait()

    def close(self) -> None:
        self._closed = True
        self._changed.set()
