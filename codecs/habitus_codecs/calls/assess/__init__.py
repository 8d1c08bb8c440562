"""Rate the effects of a call, and decide its static verdict.

Start at `rating.py`, which gives the categories, the risk and the refusals. `verdict.py` then applies the
host's declared rules, each of which `rules.py` matches. Nothing here looks at the disk. A deny or an ask
matches whatever it may be about, while an allow must account for all that the call does.
"""
