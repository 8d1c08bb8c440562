"""The handles of approval learning, which run in the caller's task.

1. A call's arguments end here. The actors get only a `CheckCall`, which holds names and digests.
2. The host's code (its reviewer, assessor and prompt) runs here, so no actor ever waits for it.
3. When the store fails or a call cannot be read in time, the verdict is ask, and a denial is still kept.

Start with `handle.py`, which has `check`, `resolve` and `decide`. `controls.py` has what the owner can see
and change. `calls.py` and `services.py` read a call, `review.py` and `review_http.py` have it reviewed, and
`human.py` races the prompt against the reviewer.
"""
