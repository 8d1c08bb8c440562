"""The actors, their pure rules, and storage. Private: import `habitus` instead.

`engine.py` starts and stops everything here. `preferences/` and `approvals/` each hold pure rules, and the
thin actors that apply them. `storage/` holds all the SQL. Maintenance and the outbox work in the background.

These always hold:

1. No message holds chat text, and no argument value but the few that an entry may show.
2. The database is the authority. What an actor holds is a cache, which is checked on every use.
3. An answer is given only after its commit.
4. Actors ask each other in one direction only, towards the writer, so none can wait for itself.
5. Only the outbox waits for the host's code, and it does so under a deadline.
"""
