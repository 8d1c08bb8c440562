"""The random histories: under the defaults, with offers and choices for everywhere, and with faults."""

import copy
import itertools
import os
import pickle
import signal
import sqlite3
import time
import traceback
import warnings
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import invariant, precondition, rule, run_state_machine_as_test
from msgspec.structs import replace

import habitus
from habitus_actors.storage.restore import restore

from . import model
from .effects import cut_off
from .histories import (
    CONFIG,
    NEVER,
    PLACES,
    VERBOSITY,
    Histories,
    call,
    commands,
    controls,
    places,
    requests,
    sides,
)
from .size import size

FORKED = 2  # a side: a child process, which opens a runtime of its own
REMEMBERED = ("scopes", "ledgers", "open_turns", "asks", "sent", "denied", "erased")
ANSWERS = ["yes", "yes", "yes everywhere", "no"]


class WithOffers(Histories):
    config = replace(CONFIG, preferences=habitus.PreferenceConfig(offers=True, lasting_choices=True))
    # The approvals have nothing to do with offers, and would only thin the histories out.
    check = resolve = approve = answer_late = say_always = revoke = None

    def __init__(self, fresh):
        super().__init__(fresh)
        for place in PLACES:
            shared = self.scopes.setdefault((place[0], None), model.Lasting())
            self.scopes[place] = model.Workspace(everywhere=shared)
            self.call(0, (place[0], None), lambda owner: owner.rotate(habitus.Lineage("first")))

    @rule(side=sides, place=places, request=requests, in_chat=st.booleans())
    def choose_everywhere(self, side, place, request, in_chat):
        if not in_chat:
            self.choose(side, (place[0], None), request, "ui")
            return
        [id], text, now = self.acts(place), f"/feedback {' '.join(request)} everywhere", self.clock.now
        scope = self.scopes[place]
        counted = self.send(side, place, lambda owner: owner.record_turn(text, id=id)).counted
        assert counted == scope.choose_everywhere(now, *request)
        scope.complete(now, scope.begin(now, None, None))

    @rule(side=sides, place=places, control=controls)
    def control_everywhere(self, side, place, control):
        self.control(side, (place[0], None), control)

    @rule(
        side=sides,
        place=places,
        request=requests,
        way=st.sampled_from(["once", "thrice", "lasting", "against"]),
    )
    def hint(self, side, place, request, way):
        self.clock.now += 1  # one from the very millisecond of a forget is refused
        options = {"lasting": way == "lasting", "against": way == "against"}
        for id in self.acts(place, 3 if way == "thrice" else 1):
            offer = self.send(
                side, place, lambda o, id=id: o.observer().hint(*request, id=id, **options)
            ).offer
            expected = self.scopes[place].hint(self.clock.now, (*request, way == "against"), way == "lasting")
            assert (offer and offer.choices) == expected

    @rule(side=sides, place=places, turns=st.integers(1, 3))
    def remark(self, side, place, turns):
        scope, now = self.scopes[place], self.clock.now
        for id in self.acts(place, turns):
            offer = self.send(side, place, lambda owner, id=id: owner.record_turn("too long", id=id)).offer
            counted = scope.complete(now, scope.begin(now, None, None))
            expected = scope.hint(now, (VERBOSITY, "concise", False), False)
            assert (offer and offer.choices) == ((expected or scope.release(now)) if counted else None)

    @rule(side=sides, place=places, reply=st.sampled_from(ANSWERS))
    def answer(self, side, place, reply):
        id = next(self.ids)
        self.send(side, place, lambda owner: owner.record_turn(f"/learning {reply}", id=id))
        self.scopes[place].answer(self.clock.now, reply != "no", "everywhere" in reply)

    @rule(
        side=sides,
        place=places,
        request=requests,
        reply=st.sampled_from(ANSWERS),
        control=st.none() | controls,
    )
    def settle_an_offer(self, side, place, request, reply, control):
        in_force = self.scopes[place].overlay(self.clock.now).get(request[0]) == request[1]
        self.hint(side, place, request, "against" if in_force else "lasting")
        if control:
            self.control(1 - side, place, control)
        self.answer(1 - side, place, reply)

    @rule(side=sides, place=places, request=requests, days=st.sampled_from([7, 20, 29]))
    def ignore_offers_for_weeks(self, side, place, request, days):
        self.choose(side, place, ("response.structure", "bullets"), "chat")
        for _ in range(3):
            self.hint(side, place, request, "lasting")
            self.wait(days * model.DAY, False)
            self.chat(1 - side, place, "en", 1)

    @invariant()
    def offers_and_everywhere_agree(self):
        now, side = self.clock.now, int(next(self.ids)) % 2
        for place in PLACES:
            status, scope = self.call(side, place, lambda owner: owner.status()), self.scopes[place]
            assert (status.offer and status.offer.choices, status.everywhere) == (
                scope.offer(now),
                scope.shared(now),
            )


class WithFaults(Histories):
    def __init__(self, fresh):
        super().__init__(fresh)
        self.backup = None

    def call(self, side, place, step):
        if side != FORKED:
            return super().call(side, place, step)
        reader, writer = os.pipe()
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # threads are the point
            child = os.fork()
        if not child:
            try:
                signal.alarm(60)
                with closing(self.start()) as app:
                    os.write(writer, pickle.dumps(call(app, place, step)))
            except BaseException:
                traceback.print_exc()
            finally:
                os._exit(0)
        os.close(writer)
        with open(reader, "rb") as pipe:
            result = pipe.read()
        os.waitpid(child, 0)
        return pickle.loads(result)

    def deny(self, side, place, command, always=False):
        [id], session, always = self.acts(place), self.session, always and command != NEVER

        async def step(owner):
            await owner.approvals.check("bash", {"command": command}, id=id, session=session, direct=True)
            return await owner.approvals.resolve(
                id, session=session, allowed=False, by="human", always=always
            )

        self.ledgers[place[0]].deny((place[1], command), always)
        self.denied.add((place, command))
        return self.call(side, place, step)

    @rule(
        side=sides,
        place=places,
        command=commands,
        eraser=st.sampled_from([None, None, "other", FORKED]),
        closes=st.booleans(),
        always=st.booleans(),
    )
    def outage(self, side, place, command, eraser, closes, always):
        self.approve(1 - side, place, command, model.THRESHOLD)
        with cut_off(self.apps[side]):
            lost = self.call(side, place, lambda owner: owner.record_turn("Never use lists", id="lost"))
            assert lost.degraded == self.deny(side, place, command, always).degraded == "unavailable"
            if eraser is None:  # The other runtime is bound by it already.
                self.check(1 - side, place, command, 1)
            if eraser:
                self.erase(1 - side if eraser == "other" else FORKED, place)
        if closes:
            self.restart(side)
        app, deadline = self.apps[side], time.monotonic() + 60  # it only keeps a failure from hanging
        while (health := app.run(app.health())).held_denials or health.held_asks:
            assert time.monotonic() < deadline

    @rule(
        place=places,
        request=requests,
        command=commands,
        work=st.sampled_from(["choose", "deny", "always ask", "always allow", "forget", "erase"]),
    )
    def work_in_a_fork(self, place, request, command, work):
        self.approve(0, place, command, model.THRESHOLD)
        self.choose(FORKED if work == "choose" else 1, place, request, "ui")
        match work:
            case "deny" | "always ask":
                assert not self.deny(FORKED, place, command, work != "deny").degraded
            case "always allow":
                self.check(1, place, command, 1, direct=True)
                self.resolve(FORKED, 0, True, "human", False, always=True)
            case "forget":
                self.control(FORKED, place, ("forget",))
            case "erase":
                self.erase(FORKED, place)

    @precondition(lambda self: isinstance(self.database, Path))
    @rule(side=sides)
    def back_up(self, side):
        file = self.database.with_suffix(f".backup{next(self.ids)}")
        self.apps[side].run(self.apps[side].backup(file))
        self.backup = file, copy.deepcopy({name: getattr(self, name) for name in REMEMBERED})

    @precondition(lambda self: self.backup)
    @rule(side=sides, place=places, request=requests, then=st.sampled_from(["wait", "forget", "erase"]))
    def restore_in_place(self, side, place, request, then):
        """What the backup holds is back, and what either runtime had cached is not."""
        self.choose(side, place, request, "ui")
        file, remembered = self.backup
        with closing(sqlite3.connect(file)) as source, closing(sqlite3.connect(self.database)) as target:
            source.backup(target)
        vars(self).update(copy.deepcopy(remembered))
        self.new_session()
        if then == "forget":
            self.control(1 - side, place, ("forget",))
        elif then == "erase":
            self.erase(1 - side, place)
        self.chat(side, place, "en", 1)

    @precondition(lambda self: isinstance(self.database, Path))
    @rule(
        side=sides, place=places, command=commands, no=st.sampled_from(["deny", "always", "revoke", "erase"])
    )
    def restore_by_command(self, side, place, command, no):
        """Nothing that was withdrawn or erased since the backup comes back."""
        self.say_always(side, place, command, True, 0)
        self.back_up(side)
        file, _ = self.backup
        match no:
            case "revoke":
                self.revoke(1 - side, place, command)
            case "erase":
                self.erase(1 - side, place)
            case _:
                self.deny(1 - side, place, command, no == "always")
        self.teardown()
        restore(file, self.database)
        self.apps = [self.start(), self.start()]
        self.open_turns, self.sent, self.erased = [], [], set()
        self.check(side, place, command, 1)


EXAMPLES = {Histories: 20, WithOffers: 16, WithFaults: 8}


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
@pytest.mark.parametrize("machine", [Histories, WithOffers, WithFaults])
def test_every_history_agrees_with_the_model(machine, store, request, tmp_path, monkeypatch, unhurried):
    """The seed is fixed, so PostgreSQL's histories repeat SQLite's, and a quarter of them serves."""
    monkeypatch.setattr("habitus_actors.approvals.backlog.RETRY", 0.005)
    paths = (tmp_path / f"{n}.db" for n in itertools.count())
    fresh = request.getfixturevalue("postgres").fresh if store == "postgres" else paths.__next__
    run_state_machine_as_test(
        lambda: machine(fresh),
        settings=settings(
            max_examples=size(EXAMPLES[machine], 10 * EXAMPLES[machine]) // (1 if store == "sqlite" else 4),
            stateful_step_count=40,
            derandomize=True,
            phases=[Phase.generate, *size([], [Phase.shrink])],
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        ),
    )


def test_a_history_that_meets_every_rule_agrees_with_the_model(tmp_path, unhurried):
    """Random histories may miss a rule, so the mutation tests rely on this one."""
    history, place, command = Histories(lambda: tmp_path / "habitus.db"), PLACES[0], "npm run dev"
    concise, detailed = (VERBOSITY, "concise"), (VERBOSITY, "detailed")
    steps = [
        (history.claim,),
        *[(history.choose, n % 2, place, (concise, detailed)[n // 2], "chat") for n in range(4)],
        (history.chat, 0, place, "en", 6),
        (history.chat, 1, place, "es", 5),
        (history.send_again, 0),
        (history.interrupt_a_turn, 0, place, concise, ("forget",)),
        (history.interrupt_a_turn, 1, place, concise, ("pause",)),
        (history.choose, 0, place, concise, "ui"),
        (history.rotate, 1, place, "second"),
        (history.send_again, 1),
        (history.choose, 0, place, concise, "command"),
        (history.answer_late, 0, place, command, True, True),
        (history.control, 1, place, ("pause",)),
        (history.check, 0, place, command, 1),
        (history.control, 1, place, ("resume",)),
        (history.resolve, 1, 0, False, "human", False),
        (history.approve, 0, place, command, 3),
        (history.wait, 31 * model.DAY, True),
        (history.say_always, 0, place, command, True, 61),
        (history.say_always, 1, place, command, False, 0),
        (history.revoke, 0, place, command),
        (history.approve, 1, place, command, 3),
        (history.erase, 0, place),
    ]
    try:
        for step, *arguments in steps:
            step(*arguments)
            history.agrees()
            history.the_owner_s_own_word_holds()
            history.a_denial_is_never_lost()
            history.nothing_erased_returns()
    finally:
        history.teardown()
