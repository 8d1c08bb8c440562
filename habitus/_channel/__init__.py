"""`habitus run`: the runtime driven by JSON Lines. The ACP proxy sends the same messages in-process.

`pump.py` reads lines from `pipes.py`, `lines.py` parses them, `lanes.py` orders them, and `answers.py`
makes each one's call to the API.

1. Every line that a host has written is applied, though the host may have left.
2. Each line gets one reply, in input order, and an ok reply means that its effect is durable.
3. No error quotes chat text.
"""
