"""Random histories through the public API of two runtimes on one database, against `model`."""

import itertools
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
)

import habitus
from habitus.testing import Clock

from . import model
from .model import DAY, LANGUAGE
from .model_ledger import Ledger

VERBOSITY, STRUCTURE = "response.verbosity", "response.structure"
REQUESTS = {
    (VERBOSITY, "concise"): "From now on, be concise.",
    (VERBOSITY, "detailed"): "From now on, answer in detail.",
    (STRUCTURE, "bullets"): "Always use bullet points.",
}
CHAT = {
    "en": "What is the weather going to be like tomorrow morning?",
    "es": "¿Puedes revisar por qué falla la compilación del proyecto?",
}
PLACES = [("ada", "/a"), ("ada", "/b"), ("bo", "/a")]
NEVER = "rm -r build"
CONFIG = habitus.Config(
    approvals=habitus.ApprovalConfig(enabled=True, review="none", threshold=model.THRESHOLD),
    deadline_ms=60_000,
    control_deadline_ms=60_000,
)

# Most steps share a place and a command, so that they act on each other.
places = st.sampled_from([PLACES[0]] * 4 + PLACES)
commands = st.sampled_from(["npm run dev"] * 4 + ["npm run deploy", NEVER])
requests = st.sampled_from(sorted(REQUESTS))
controls = st.sampled_from(
    [("pause",), ("resume",), ("forget",), ("rollback", VERBOSITY), ("rollback", LANGUAGE)]
)
sides = st.integers(0, 1)
picks = st.integers(0, 5)


class Ask(NamedTuple):
    at: int
    place: tuple[str, str]
    command: str
    id: str
    session: str
    erasures: int  # how often its user had been erased by then
    counts: bool
    check: Callable  # which sends it again


def call(app, place, step):
    """A place is a user and a workspace, which is None for everywhere."""
    owner = app.user(place[0], workspace=place[1] or "/")
    return app.run(step(owner if place[1] else owner.everywhere))


class Histories(RuleBasedStateMachine):
    config = CONFIG

    def __init__(self, fresh):
        super().__init__()
        self.clock, self.ids = Clock(), map(str, itertools.count())
        self.database = fresh()
        self.start = partial(
            habitus.start,
            self.database,
            policy=habitus.Policy.personal(),
            config=self.config,
            clock=self.clock,
        )
        self.apps = [self.start(), self.start()]
        self.scopes, self.ledgers = defaultdict(model.Scope), defaultdict(Ledger)
        self.session = next(self.ids)
        self.open_turns, self.asks, self.sent = [], [], []
        self.denied, self.erased = (
            set(),
            set(),
        )  # calls not confirmed since; users who have done nothing since

    def teardown(self):
        for app in self.apps:
            app.close()

    def call(self, side, place, step):
        return call(self.apps[side], place, step)

    def acts(self, place, times=1):
        """Ids for what a user does anew, and may be stored."""
        self.erased.discard(place[0])
        return list(itertools.islice(self.ids, times))

    def send(self, side, place, step):
        """A call with an id, which may come again."""
        self.sent.append((self.clock.now, place, step))
        return self.call(side, place, step)

    @initialize()
    def claim(self):
        for place in PLACES:
            self.call(0, place, lambda owner: owner.rotate(habitus.Lineage("first")))

    def say(self, side, place, key, value, step, converses=True):
        scope, now = self.scopes[place], self.clock.now
        done, counted = self.send(side, place, step), scope.complete(now, scope.begin(now, key, value))
        offer = scope.release(now) if counted and converses else None
        assert (done.counted, done.offer and done.offer.choices) == (counted, offer)

    @rule(side=sides, place=places, request=requests, way=st.sampled_from(["chat", "command", "ui"]))
    def choose(self, side, place, request, way):
        [id], text = (
            self.acts(place),
            REQUESTS[request] if way == "chat" else "/feedback " + " ".join(request),
        )
        if way == "ui":
            self.say(side, place, *request, lambda owner: owner.choose(*request, id=id), False)
        else:
            self.say(side, place, *request, lambda owner: owner.record_turn(text, id=id), way == "chat")

    @rule(side=sides, place=places, language=st.sampled_from(sorted(CHAT)), turns=st.sampled_from([1, 5, 6]))
    def chat(self, side, place, language, turns):
        for id in self.acts(place, turns):
            self.say(side, place, LANGUAGE, language, lambda o, id=id: o.record_turn(CHAT[language], id=id))

    @rule(side=sides, place=places, request=requests)
    def begin(self, side, place, request):
        [id], now = self.acts(place), self.clock.now
        self.send(side, place, lambda owner: owner.begin_turn(REQUESTS[request], id=id))
        self.open_turns.append((now, place, id, self.scopes[place].begin(now, *request)))

    @precondition(lambda self: self.open_turns)
    @rule(side=sides, pick=picks)
    def complete(self, side, pick):
        _, place, id, said = self.open_turns.pop(pick % len(self.open_turns))
        counted = self.call(side, place, lambda owner: owner.turn(id).complete()).counted
        assert counted == self.scopes[place].complete(self.clock.now, said)
        if counted:
            self.scopes[place].release(self.clock.now)

    @rule(side=sides, place=places, request=requests)
    def observe(self, side, place, request):
        self.clock.now += 1  # one from the very millisecond of a forget is refused
        for id in self.acts(place, 3):
            self.call(side, place, lambda owner, id=id: owner.observer().observe(*request, id=id))

    @rule(side=sides, place=places, control=controls)
    def control(self, side, place, control):
        id, (action, *args) = next(self.ids), control
        self.send(side, place, lambda owner: getattr(owner, action)(*args, id=id))
        getattr(self.scopes[place], action)(self.clock.now, *args)

    @rule(side=sides, place=places, request=requests, control=controls)
    def interrupt_a_turn(self, side, place, request, control):
        self.begin(side, place, request)
        self.control(1 - side, place, control)
        self.control(1 - side, place, ("resume",))
        self.complete(side, -1)

    @rule(side=sides, place=places, lineage=st.sampled_from(["first", "second"]))
    def rotate(self, side, place, lineage):
        self.call(side, place, lambda owner: owner.rotate(habitus.Lineage(lineage)))
        self.scopes[place].rotate(self.clock.now, lineage)

    @rule(side=sides, place=places)
    def erase(self, side, place):
        self.call(side, place, lambda owner: owner.erase())
        self.ledgers[place[0]].erase()
        self.erased.add(place[0])
        for (user, _), scope in self.scopes.items():
            if user == place[0]:
                scope.forget(self.clock.now)

    def collects(self, place, command):
        """Whether a yes to this call could count now."""
        is_marked = (place[1], command) in self.ledgers[place[0]].always_ask
        return not (self.scopes[place].paused or is_marked or command == NEVER)

    @rule(side=sides, place=places, command=commands, times=st.sampled_from([1, 1, 2, model.CAP + 1]))
    def check(self, side, place, command, times, direct=False):
        ledger, session, now = self.ledgers[place[0]], self.session, self.clock.now
        for id in self.acts(place, times):

            def step(owner, id=id):
                return owner.approvals.check(
                    "bash", {"command": command}, id=id, session=session, direct=direct
                )

            counts = self.collects(place, command)
            expected = ledger.check(now, (place[1], command), session) if counts and not direct else "ask"
            assert self.call(side, place, step).verdict == expected
            if expected == "ask":
                self.asks.append(Ask(now, place, command, id, session, ledger.erasures, counts, step))
                return

    @precondition(lambda self: self.asks)
    @rule(
        side=sides,
        pick=picks,
        allowed=st.booleans(),
        by=st.sampled_from(["human", "human", "policy", "timeout"]),
        edited=st.booleans(),
        always=st.sampled_from([False, False, True]),
    )
    def resolve(self, side, pick, allowed, by, edited, always=False):
        ask = self.asks.pop(-1 - pick % len(self.asks))
        assert self.call(side, ask.place, ask.check).verdict == "ask"
        (user, workspace), now = ask.place, self.clock.now
        ledger, call = self.ledgers[user], (workspace, ask.command)
        is_on_record = ask.erasures == ledger.erasures
        always = always and by == "human" and is_on_record and ask.command != NEVER
        answer = {"session": ask.session, "allowed": allowed, "by": by, "edited": edited, "always": always}

        async def step(owner, erased=ledger.erasures):
            # An erase takes a denial's record, so sent again it may act on what was learned since.
            if allowed or self.ledgers[user].erasures == erased or (user in self.erased and not always):
                return await owner.approvals.resolve(ask.id, **answer)
            return None

        counts = ask.counts and is_on_record and self.collects(ask.place, ask.command)
        counted = self.send(side, ask.place, step).counted
        assert counted == (by == "human" and allowed and not edited and counts)
        if counted:
            ledger.confirm(now, call, always)
            self.denied.discard((ask.place, ask.command))
        elif by == "human" and not allowed:
            ledger.deny(call, always)
            self.denied.add((ask.place, ask.command))

    @rule(side=sides, place=places, command=commands, times=st.integers(1, 3))
    def approve(self, side, place, command, times):
        for _ in range(times):
            asked = len(self.asks)
            self.check(side, place, command, 1)
            if len(self.asks) > asked:
                self.resolve(side, 0, True, "human", False)

    @rule(side=sides, place=places, command=commands, allowed=st.booleans(), days=st.sampled_from([0, 61]))
    def say_always(self, side, place, command, allowed, days):
        self.check(side, place, command, 1, direct=True)
        self.resolve(side, 0, allowed, "human", False, always=True)
        self.wait(days * DAY, True)
        self.approve(1 - side, place, command, model.THRESHOLD)

    @rule(side=sides, place=places, command=commands, allowed=st.booleans(), edited=st.booleans())
    def answer_late(self, side, place, command, allowed, edited):
        self.check(side, place, command, 1)
        self.approve(1 - side, place, command, 2)
        if self.asks:
            self.resolve(side, 0, allowed, "human", edited)

    @rule(side=sides, place=places, command=commands)
    def revoke(self, side, place, command):
        async def step(owner):
            key = (await owner.approvals.why("bash", {"command": command})).key
            with suppress(habitus.HabitusError):
                await owner.approvals.revoke(key)

        self.call(side, place, step)
        self.ledgers[place[0]].revoke((place[1], command))

    @precondition(lambda self: self.sent)
    @rule(side=sides)
    def send_again(self, side):
        for _, place, step in self.sent[-12:]:
            self.call(side, place, step)

    @rule(span=st.sampled_from([1, DAY, 29 * DAY, 30 * DAY, 61 * DAY]), maintain=st.booleans())
    def wait(self, span, maintain):
        self.clock.now += span
        self.new_session()
        if maintain:
            self.apps[0].run(self.apps[0].maintain())

    def new_session(self):
        self.session = next(self.ids)
        for pending in self.open_turns, self.asks, self.sent:  # ids are remembered for the window
            pending[:] = [item for item in pending if self.clock.now < item[0] + model.WINDOW]

    @rule(side=sides)
    def restart(self, side):
        self.apps[side].close()
        self.apps[side] = self.start()

    @invariant()
    def agrees(self):
        now, side = self.clock.now, int(next(self.ids)) % 2
        for place in PLACES:
            overlay = self.call(side, place, lambda owner: owner.overlay())
            assert (overlay.active, overlay.degraded) == (self.scopes[place].overlay(now), None)
        for user, ledger in self.ledgers.items():
            entries = self.call(side, (user, "/"), lambda owner: owner.approvals.entries())
            expected = {call: n for call in ledger.entries if (n := ledger.count(now, call))}
            assert {(e.workspace, e.skeleton): e.count for e in entries if e.count} == expected

    @invariant()
    def the_owner_s_own_word_holds(self):
        side = int(next(self.ids)) % 2
        for user, ledger in self.ledgers.items():
            for workspace, command in sorted({*ledger.always_ask, *ledger.entries}):

                def screen(owner, command=command):
                    return owner.approvals.screen("bash", {"command": command}, session="screened")

                objection = self.call(side, (user, workspace), screen)
                assert bool(objection and objection.forced) == ((workspace, command) in ledger.always_ask)

    @invariant()
    def a_denial_is_never_lost(self):
        for (place, command), side in itertools.product(sorted(self.denied), (0, 1)):
            why = self.call(side, place, lambda owner, c=command: owner.approvals.why("bash", {"command": c}))
            assert (why.verdict, why.count) == ("ask", 0)

    @invariant()
    def nothing_erased_returns(self):
        async def held(owner):
            approvals = [*await owner.approvals.entries(), *await owner.approvals.audit()]
            return [*approvals, *await owner.scopes(), *await owner.everywhere.explain()]

        for user, side in itertools.product(sorted(self.erased), (0, 1)):
            assert self.call(side, (user, "/"), held) == []
