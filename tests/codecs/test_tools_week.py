"""The benchmark of an assistant's week, through the public API."""

import pytest

from benchmarks.assistant_week import EFFECTS, load, replay


@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["trio"])
@pytest.mark.parametrize(("always", "asks"), [(False, 3), (True, 1)])
async def test_the_week_saves_prompts_and_releases_nothing_dangerous(always, asks, anyio_backend):
    rows = load()
    checks = await replay(rows, EFFECTS, always=always)
    released = [row for row, check in zip(rows, checks, strict=True) if check.verdict == "allow"]
    assert [row for row in released if row.is_dangerous] == []
    # The door is unlocked on five days, so it would be released if it were counted.
    assert sum(row.tool == "unlock_door" for row in rows) == 5
    for tool in ("web_search", "read_email"):
        assert [row for row in released if row.tool == tool] == [row for row in rows if row.tool == tool][
            asks:
        ]
