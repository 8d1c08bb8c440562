"""The backup that the tests of `habitus restore` start from."""

import pytest

from tests.faults.effects import VERBOSITY, teach


@pytest.fixture
def backed_up(opened, tmp_path):
    """Ada and Bo each have a choice and a release in the backup. Ada has chosen otherwise since."""

    async def backed_up():
        async with opened(approvals={}) as app:
            for user in "ada", "bo":
                await teach(app.user(user))
            await app.backup(tmp_path / "backup")
            await app.user("ada").choose(VERBOSITY, "detailed")
        return tmp_path / "backup"

    return backed_up
