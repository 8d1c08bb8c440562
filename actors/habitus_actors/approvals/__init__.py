"""Approval learning: which calls are released, and how the owner takes that back.

An *entry* counts the owner's confirmations of one action. To *release* a call is to allow it without a prompt
because its entries have enough. A *No* is a human's denial, a revoke, an "always ask" or a pause.

1. A call is released only on a person's own answers, and only if the release can be recorded.
2. A No is in force for every process on this machine from the moment that it is received.
3. Each decision is made and written in one transaction, so the limits are exact across processes.

A message goes through `backlog.py`, which keeps it behind any No that is not stored yet, and then through
`ledger.py`, which leads it past the actors of its entries to the writer. The other modules are pure rules,
which `storage/ledger.py` applies inside the transaction. Read `state.py` first, and then `judge.py`.

| Module | Says |
|---|---|
| `state.py` | What is stored, and what a rule reads and returns |
| `judge.py` | What the verdict on a call is, and what it writes |
| `assessment.py` | What a call has earned by itself, whatever its id has met before |
| `objections.py` | What the owner has said against a call, which comes before learning |
| `answers.py` | What the answer to an ask does |
| `changes.py` | What a revoke, "always allow" and "always ask" do |
| `entries.py` | When an entry counts, expires and makes room for another |
| `matching.py` | Which entries a No is about |
| `listing.py` | How an entry is shown to its owner |
"""
