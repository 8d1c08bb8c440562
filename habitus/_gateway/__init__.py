"""The way from the public handles, such as `Owner`, to the actors.

`Gateway` sends a message under a deadline, from any thread. `ScopeClient` adds who is asking and about which
scope. `Policy` says who may do what.

These always hold:

1. The host's own code, such as a policy's check, runs in the caller's task and never in an actor.
2. Names and ids become keyed digests here, unless the message must store the name itself.
3. A failure of the runtime reaches the caller as a `HabitusError` that says whether to send the id again.
4. A flood of ordinary calls cannot shut out a control, such as a pause or a forget.
"""
