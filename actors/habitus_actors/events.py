"""Hands events to their subscribers, and never waits for one."""

import weakref
from collections import deque

import anyio

from habitus_codecs.reports import Event

BUFFER = 1000  # events for each subscriber


class Subscription:
    """The events that one subscriber has not yet taken. When the buffer is full, the oldest is lost."""

    def __init__(self) -> None:
        self.buffer: deque[Event] = deque(maxlen=BUFFER)


class EventHub:
    """Gives each event to every subscription. `dropped` counts the events that full buffers have lost."""

    def __init__(self) -> None:
        self.dropped = 0
        self._subscriptions: set[weakref.ref[Subscription]] = set()
        self._changed = anyio.Event()
        self._closed = False

    def subscribe(self) -> Subscription:
        """Return a subscription, which lasts as long as the caller holds it. Any thread may call this."""
        subscription = Subscription()
        self._subscriptions.add(weakref.ref(subscription, self._subscriptions.discard))
        return subscription

    def emit(self, event: Event) -> None:
        """Add an event to every subscription, and wake the subscribers that are waiting."""
        for ref in self._subscriptions.copy():
            if subscription := ref():
                if len(subscription.buffer) == BUFFER:
                    self.dropped += 1
                subscription.buffer.append(event)
        if self._subscriptions:
            self._changed.set()
            self._changed = anyio.Event()

    async def wait(self, subscription: Subscription) -> None:
        """Wait until the subscription has an event, or the hub is closed. A cancellation loses no event."""
        while not subscription.buffer and not self._closed:
            await self._changed.wait()

    def close(self) -> None:
        """End every wait, now and from now on."""
        self._closed = True
        self._changed.set()
