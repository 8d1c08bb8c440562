import pytest

from habitus import Rule
from tests.cli.live import hosting


def fields(result):
    return {line[:9].strip(): line[9:].strip() for line in result.stdout.splitlines()}


def test_list_is_newest_first_and_only_the_users(host, cli):
    host.confirm("make docs")
    host.confirm("npm run dev", 1, workspace="/other")
    host.confirm("make test", 1, user="bob")
    assert [(e["skeleton"], e["count"]) for e in cli.json("approvals", "list")] == [
        ("npm run dev", 1),
        ("make docs", 3),
    ]
    [_, row] = cli("approvals", "list", "--workspace", "/other").stdout.splitlines()
    assert "1 of 3" in row and row.endswith("/other")


@pytest.mark.stores
def test_revoke_by_key_prefix_is_audited_and_seen_at_once(host, cli):
    key, kept = host.confirm("make docs"), host.confirm("make test")
    cli("approvals", "revoke", key[:10].upper(), "--yes")
    assert [e["key"] for e in cli.json("approvals", "list")] == [kept]
    [record] = cli.json("approvals", "audit", "--limit", "1")
    assert (record["kind"], record["key"]) == ("learning-revoked", key)
    assert host.check("make docs").verdict == "ask"
    assert "not-found" in cli("approvals", "revoke", key, "--yes", status=1).stderr


def test_revoke_by_command_finds_any_spelling_that_the_entry_covers(host, cli):
    for workspace in ("/ws", "/other", "/third"):
        host.confirm("git add a.py", 1, workspace=workspace)
    host.confirm("git fetch origin", 1)
    cli("approvals", "revoke", "git fetch upstream", "--yes", status=1)
    assert len(cli.json("approvals", "revoke", "git add ./b.py", "--workspace", "/third", "--yes")) == 1
    assert {e["workspace"] for e in cli.json("approvals", "revoke", "git add b.py", "-y")} == {
        "/ws",
        "/other",
    }
    assert len(cli.json("approvals", "list")) == 1


def test_a_tool_is_named_by_its_json_arguments(host, cli):
    host.confirm({"city": "Oslo"}, tool="weather")
    assert cli.json("why", "--tool", "weather", '{"city": "Oslo"}')["verdict"] == "allow"
    assert cli.json("why", "--tool", "weather", '{"city": "Rome"}')["verdict"] == "ask"
    assert "JSON object" in cli("why", "--tool", "weather", "Oslo", status=2).stderr
    cli("approvals", "revoke", "--tool", "weather", '{"city": "Oslo"}', "--yes")
    assert host.check({"city": "Oslo"}, tool="weather").verdict == "ask"


def test_why_uses_the_hosts_config_and_changes_nothing(database, cli):
    with hosting(database, threshold=2, rules=(Rule(verdict="deny", command="git push"),)) as host:
        host.confirm("make docs", 1)
        shown = fields(cli("why", "make docs"))
        assert (shown["Would be"], shown["Why"].partition(".")[0]) == ("asked", "1 of 2 confirmations")
        assert (shown["Skeleton"], shown["Risk"]) == ("make docs", "LOW (build)")
        host.confirm("make docs", 1)
        before = cli.json("approvals", "audit")
        assert fields(cli("approvals", "why", "make", "docs"))["Would be"] == "released"
        assert fields(cli("why", "--", "git", "push", "-f"))["Would be"] == "denied"
        assert fields(cli("why", "rm a.txt"))["Why"].startswith("never learned")
        assert cli.json("approvals", "audit") == before


def test_why_does_not_promise_what_a_reviewer_must_allow(database, cli):
    async def reviewer(request):
        raise AssertionError("only the host reviews")

    with hosting(database, review="required", options={"reviewer": reviewer}) as host:
        host.confirm("make docs")
        assert "if the host's reviewer allows it" in fields(cli("why", "make docs"))["Would be"]


def test_settings_apply_at_once_unless_the_host_locks_them(database, cli):
    with hosting(database) as host:
        host.confirm("make docs")
        cli("approvals", "settings", "--threshold", "4")
        assert host.check("make docs").reason.startswith("3 of 4 confirmations")
        assert cli.json("approvals", "settings", "--off") == {
            "enabled": False,
            "threshold": 4,
            "locked": False,
        }
        assert host.check("make docs").reason == "approval learning is off"
    with hosting(database, locked=True):
        assert "locked" in cli("approvals", "settings", "--threshold", "2", status=1).stderr


def test_ask_marks_the_entry_that_a_tools_name_or_a_command_means(host, cli):
    host.confirm("git push origin main")
    cli("approvals", "ask", "git push")
    assert host.check("git push origin main").forced
    assert "No longer always asked" in cli("approvals", "revoke", "git push", "-y").stdout
