"""`habitus run`: the runtime driven by JSON Lines. The ACP proxy sends the same messages in-process.

Start at `server.py`. It reads bytes from `pipes.py`, `lines.py` parses them into messages, `lanes.py` decides
their order, and `answers.py` makes each message's call to the API.

1. Every line that a host has written is applied, though the host may have left.
2. Each line gets one reply, in input order, and an ok reply means that its effect is durable.
3. From the moment that a user's No is read, no other process releases a call of that user.
4. No error quotes chat text.
"""
