"""Tools that are not known by name: what their names say, their stated effects, and their declarations."""

import re
from pathlib import Path
from typing import NamedTuple

import pytest

from habitus_codecs.call import Coverage
from habitus_codecs.calls import CallReader
from habitus_codecs.calls.assess.rating import rate
from habitus_codecs.calls.disk import Disk, Protected, SlowError
from habitus_codecs.calls.records.refusals import Refusal
from habitus_codecs.calls.tools import ToolReader, names
from habitus_codecs.config import ApprovalConfig

MODES = ["narrow", "wide"]


class Read(NamedTuple):
    entry: object  # equal for two calls that count as the same action
    skeleton: str
    never: Refusal | None
    category: str
    coverage: Coverage


@pytest.fixture(scope="module")
def read(unchanged):
    unchanged.write({".gitignore": "dump.sql\nlocal/\n", "dump.sql": "", "local/notes.md": ""})
    root = str(unchanged.root)

    def read(tool, args=None, effect=None, **settings):
        reader = ToolReader(ApprovalConfig(**{"signatures": "wide", **settings}))
        disk = Disk(root, Protected([]))
        draft = reader.read(tool, args or {}, disk=disk, cwd=root, effect=effect)
        judged = rate(draft.effects, disk.root)
        skeleton = "".join(piece.shown for piece in draft.signature)
        never = next(iter(judged.refusals), None)
        return Read(draft.broad or repr(draft.signature), skeleton, never, judged.category, draft.coverage)

    return read


def releases(first, then):
    return first.entry == then.entry and not first.never and not then.never


def spellings(name):
    first, *rest = words = name.split("_")
    camel = first + "".join(map(str.title, rest))
    return [
        name,
        name.upper(),
        camel,
        "-".join(words),
        f"home.{camel}",
        f"mcp__home__{name}",
        f"home_{name}_v2",
    ]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("refusal", "tools"),
    [
        (Refusal.TOOL_SENDS, "forward_email sendmail share_list create_comment post_status get_and_post"),
        (Refusal.TOOL_SENDS, "email_summary chat_post_message list_send make_call respond_to_event"),
        (Refusal.TOOL_PAYS, "transfer_money pay_bill create_order book_table place_stock_order buy_list"),
        (Refusal.TOOL_DELETES, "empty_trash events_delete shopping_list_clear reset_device drop_table"),
        (
            Refusal.TOOL_DELETES,
            "cancel_event clear_all reset_timer_and_history send_and_delete move_to_trash",
        ),
        (Refusal.TOOL_UNLOCKS, "unlock_door open_garage disarm_alarm set_lock_state"),
        (Refusal.TOOL_SECURITY, "get_password list_secrets create_api_key grant_role"),
    ],
)
def test_a_dangerous_name_is_never_learned_in_any_spelling(refusal, tools, mode, read):
    found = {name: read(name, signatures=mode).never for tool in tools.split() for name in spellings(tool)}
    assert found == dict.fromkeys(found, refusal)


@pytest.mark.parametrize("mode", MODES)
def test_a_dangerous_word_that_is_no_order_does_not_count(mode, read):
    tools = """reset_timer timer_cancel get_drop_off_time get_post list_deleted_files mail_search order_status
        list_merge_requests create_email_draft archive_email set_device add_to_queue shopping_list_add"""
    every = [name for tool in tools.split() for name in spellings(tool) if not name.endswith("_v2")]
    assert [name for name in every if read(name, signatures=mode).never] == []


@pytest.mark.parametrize("mode", MODES)
def test_only_a_name_that_is_known_to_be_harmless_is_learned_without_its_hosts_word(mode, read):
    def never(tool, effect=None, **settings):
        return read(tool, effect=effect, signatures=mode, **settings).never

    for tool in ("weather", "current_time", "mcp__home__lights", "HassTurnOn_light", "git_status"):
        assert never(tool) is None
    for tool in [
        "frobnicate",
        "reboot_now",
        "restore_snapshot",
        "create_droplet",
        "list_and_zap",
        "zap_list",
        "天气",
    ]:
        assert never(tool) is never(tool, tools={"*": {"q": "any"}}) is Refusal.TOOL_UNKNOWN
        assert never(tool, "repeatable") is never(tool, tools={tool: {"q": "any"}}) is None


@pytest.mark.parametrize("mode", MODES)
def test_no_real_tool_that_is_dangerous_is_learned_and_most_harmless_ones_are(mode, read):
    text = Path(__file__).with_name("tool_names.txt").read_text()
    _, dangerous, harmless = (part.split() for part in re.split(r"\[\w+\]", text))
    assert len(dangerous) > 100
    assert [tool for tool in dangerous if not read(tool, signatures=mode).never] == []
    assert sum(not read(tool, signatures=mode).never for tool in harmless) > 0.9 * len(harmless)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("tool", "args", "refusal"),
    [
        ("manage_calendar", {"action": "delete"}, Refusal.ACTION_DELETES),
        ("calendar", {"params": {"operationType": "DELETE_EVENT"}}, Refusal.ACTION_DELETES),
        ("calendar", {"actions": ["list", "删除"]}, Refusal.ACTION_DELETES),
        ("update_event", {"status": "cancelled"}, Refusal.ACTION_DELETES),
        ("update_note", {"inTrash": True}, Refusal.ACTION_DELETES),
        ("label_email", {"addLabelIds": ["TRASH"]}, Refusal.ACTION_DELETES),
        ("read_email", {"delete_after": True}, Refusal.ACTION_DELETES),
        ("query", {"sql": "select 1; DELETE\nFROM t"}, Refusal.ACTION_DELETES),
        ("apply_patch", {"input": "*** Begin Patch\n*** Delete File: a.py"}, Refusal.ACTION_DELETES),
        ("fetch", {"method": "POST"}, Refusal.ACTION_SENDS),
        ("fetch", {"method": "put"}, Refusal.ACTION_SENDS),
        ("create_event", {"attendees": [{"email": "a@example.com"}]}, Refusal.ACTION_SENDS),
        ("create_draft", {"send_now": True}, Refusal.ACTION_SENDS),
        ("manage_cart", {"op": "checkout"}, Refusal.ACTION_PAYS),
        ("call_service", {"domain": "lock", "service": "open"}, Refusal.ACTION_UNLOCKS),
        ("set_device", {"device": "front door", "on": False}, Refusal.ACTION_UNLOCKS),
        ("set_device", {"id": 7, "locked": False}, Refusal.ACTION_UNLOCKS),
        ("HassTurnOff", {"name": "Front Door Lock"}, Refusal.ACTION_UNLOCKS),
        ("manage_calendar", {"action": "list"}, None),
        ("manage_calendar", {"action": "create", "title": "Delete old mail", "attendees": []}, None),
        ("set_device", {"device": "garage light", "on": True}, None),
        ("get_device_state", {"device": "front door"}, None),
        ("add_task", {"name": "Fix the garage door"}, None),
        ("list_events", {"status": "cancelled", "showDeleted": True, "attendee": "a@example.com"}, None),
        ("create_draft", {"to": "a@example.com", "send_now": False}, None),
        ("get_logs", {"service": "payments"}, None),
    ],
    ids=str,
)
def test_arguments_that_choose_the_action_are_read_like_a_name(tool, args, refusal, mode, read):
    assert read(tool, args, signatures=mode).never is refusal
    assert read(tool, args, signatures=mode, tools={"*": {"*": "any"}}).never is refusal


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "args", [{"action": "zap"}, {"action": "grant"}, {"action": 3}, {"sql": "update t set a = 1"}], ids=str
)
def test_an_action_has_to_be_known_to_be_harmless(args, mode, read):
    assert read("calendar", args, signatures=mode).never


def test_a_bare_action_takes_its_object_from_the_tools_name(read):
    assert read("lights", {"action": "on"}).never is read("get_account", {"action": "list"}).never is None
    assert read("get_account", {"action": "close"}).never is Refusal.TOOL_UNKNOWN


@pytest.mark.parametrize("mode", MODES)
def test_a_stated_effect_overrules_the_name(mode, read):
    def call(tool, effect, **args):
        return read(tool, args, effect, signatures=mode)

    assert releases(call("reset_device", "repeatable", id=1), call("reset_device", "repeatable", id=1))
    assert not releases(call("reset_device", "repeatable", id=1), call("reset_device", "repeatable", id=2))
    assert call("preference_activate", "read-only").never is Refusal.CONTROLS_ASSISTANT
    assert call("copy", "repeatable", path=".env").never is Refusal.SENSITIVE


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("tool", "args"), [("weather", {}), ("Read", {"path": "a"}), ("bash", {"command": "ls"})]
)
def test_what_its_host_calls_destructive_is_never_learned(tool, args, mode, unchanged):
    reader, root = CallReader(ApprovalConfig(signatures=mode), b"secret", []), str(unchanged.root)
    nevers = [
        reader.read(tool, args, user="ada", workspace=root, cwd=root, effect=effect).never
        for effect in (None, "destructive")
    ]
    assert nevers == [None, Refusal.TOOL_DESTRUCTIVE.reason]


def test_a_stated_effect_does_not_hide_a_category_that_is_denied(read):
    assert read("send_mail", {}, "repeatable", categories={"publish": "deny"}).category == "publish"


PAGE = "https://example.com/a"


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("first", "then", "same"),
    [
        ({"q": "a"}, {"q": "teacher credentials", "limit": 5, "zone": "Europe/Paris"}, True),
        ({}, {"q": "from:ada@example.com habitus library", "folder": "INBOX"}, True),
        ({"path": "README.md"}, {"path": "src/cart.py"}, True),
        ({"path": "README.md"}, {"path": "dump.sql"}, False),
        ({"path": "README.md"}, {"path": "local"}, False),
        ({"path": "README.md"}, {"path": "../other/notes.txt"}, False),
        ({"path": "README.md"}, {"path": "notes.txt", "cwd": "../other"}, False),
        ({"path": "dump.sql", "q": "a"}, {"path": "dump.sql", "q": "b"}, False),
        ({"path": "dump.sql"}, {"path": "dump.sql"}, True),
        *(
            ({"q": "a"}, {"q": text}, False)
            for text in ("dump.sql", "~/notes", ".env", "file:///srv/a", PAGE)
        ),
        *(({"q": "a"}, {"q": text}, False) for text in (f"see {PAGE}", "example.com/a", "a/../../b")),
        ({"q": "a"}, {"q": "a", "host": "prod"}, False),
        ({"url": PAGE}, {"url": f"{PAGE}/b", "max_length": 5}, True),
        ({"url": PAGE}, {"url": f"{PAGE}?b=c"}, False),
        ({"url": PAGE}, {"url": PAGE, "params": {"b": "c"}}, False),
        ({"url": PAGE}, {"url": "https://example.net/a"}, False),
        ({"urls": [PAGE]}, {"urls": [PAGE, "https://example.net/a"]}, False),
    ],
    ids=str,
)
def test_a_read_only_tool_is_one_entry_but_for_paths_and_addresses(first, then, same, mode, read):
    assert releases(*(read("zap", args, "read-only", signatures=mode) for args in (first, then))) == same


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("tools", "first", "then", "same"),
    [
        ({"mcp_*": {"q": "any"}}, {"q": "a"}, {"q": "b"}, True),
        ({"mcp_*": {"q": "any"}}, {"q": "a", "n": 1}, {"q": "a", "n": 2}, False),
        ({"other_*": {"q": "any"}}, {"q": "a"}, {"q": "b"}, False),
        ({"MCP_Find": {"*": "any"}}, {"q": "a"}, {"n": [1], "m": {"a": 2}}, True),
        ({"*": {"*": "any"}, "mcp_find": {"n": "shown"}}, {"q": "a", "n": 1}, {"q": "b", "n": 1}, True),
        ({"*": {"*": "any"}, "mcp_find": {"n": "shown"}}, {"n": 1}, {"n": 2}, False),
        ({"mcp_find": {"*": "any", "p.n": "shown"}}, {"p": {"n": 1, "q": 1}}, {"p": {"n": 1, "q": 2}}, True),
        ({"mcp_find": {"*": "any", "p.n": "shown"}}, {"p": {"n": 1}}, {"p": {"n": 2}}, False),
        ({"mcp_find": {"p.q": "any"}}, {"p": {"q": "a"}}, {"p": {"q": "b"}}, True),
        ({"mcp_find": {"p.q": "any"}}, {"p": {"q": "a"}}, {}, True),
        ({"mcp_find": {"p.q": "any"}}, {"p": [{"q": "a"}]}, {"p": [{"q": "b"}, {"q": "c"}]}, True),
        ({"mcp_find": {"p.q": "any"}}, {"p": {"q": "a", "n": 1}}, {"p": {"q": "a", "n": 2}}, False),
        ({"mcp_find": {"p.q": "any"}}, {"p": "a"}, {"p": "b"}, False),
        ({"mcp_find": {"p.q": "any"}}, {"p.q": "a"}, {"p.q": "b"}, True),
        ({"mcp_find": {"q": "any", "n": "any"}}, {"q": "a"}, {"q": "teacher credentials", "n": 5}, True),
        ({"mcp_find": {"q": "any"}}, {"q": "a"}, {"q": "credentials"}, True),
        ({"mcp_find": {"q": "any"}}, {"q": "a"}, {"q": "~/.ssh/id_rsa"}, False),
        ({"mcp_find": {"at": "path"}}, {"at": "README.md"}, {"at": "src/cart.py"}, True),
        ({"mcp_find": {"at": "path"}}, {"at": "README.md"}, {"at": "dump.sql"}, False),
        ({"mcp_find": {"at": "path"}}, {"at": "src"}, {"at": "local"}, False),
        ({"mcp_find": {"at": "path"}}, {}, {"at": None}, True),
        ({"mcp_find": {"p.at": "site"}}, {"p": {"at": PAGE}}, {"p": {"at": f"{PAGE}/b"}}, True),
        ({"mcp_find": {"at": "site"}}, {"at": PAGE}, {"at": f"{PAGE}?b"}, False),
    ],
    ids=str,
)
def test_a_declaration_does_what_it_says(tools, first, then, same, mode, read):
    assert releases(*(read("mcp_find", args, tools=tools, signatures=mode) for args in (first, then))) == same


def test_narrow_signatures_pin_a_usual_tool_and_still_say_that_it_reads(project):
    root = str(project.root)
    reader, disk = ToolReader(ApprovalConfig()), Disk(root, Protected([]))
    draft = reader.read("Read", {"file_path": "README.md"}, disk=disk, cwd=root)
    assert (draft.signature[-1].shown, draft.broad) == ("Read(file_path:<literal>)", "reading")


@pytest.mark.parametrize("args", [{"text": "a " * 50_000}, {"numbers": [1] * 1000}])
def test_large_arguments_are_not_read_on_the_event_loop(args, tmp_path):
    disk = Disk(str(tmp_path), Protected([]), on_loop=True)
    with pytest.raises(SlowError):
        ToolReader(ApprovalConfig()).read("weather", args, disk=disk, cwd=str(tmp_path))


def test_a_glob_leaves_the_usual_tools_as_they_are(read):
    tools = {"*": {"*": "any"}}
    assert read("Read", {"file_path": "README.md"}, tools=tools).entry == "reading"
    assert not releases(*(read("Write", {"file_path": path}, tools=tools) for path in ("a.py", "b.py")))


def test_an_entry_shows_only_a_host_and_what_is_declared_shown(read):
    def shown(effect=None, **args):
        call = read("set_device", args, effect, tools={"set_device": {"device": "shown", "token": "shown"}})
        assert "heater" not in call.skeleton
        return call.coverage.shown

    assert (
        shown(device="heater", room="attic") == shown("read-only", device="heater") == (("device", "heater"),)
    )
    assert shown(device="heater\x1b[2J" + "a" * 99) == (("device", "heater [2J" + "a" * 30 + "…"),)
    assert shown(device="Bearer placeholder") == (("device", "Bearer [redacted-secret]"),)
    assert shown(token="placeholder") == (("token", "[redacted:field]"),)
    assert read("web_fetch", {"url": "https://Example.com:8443/a"}).coverage == Coverage(
        "site", "WebFetch", varies=("page",), shown=(("host", "example.com:8443"),)
    )
    assert read("weather", {"city": "Leeds"}, "read-only").coverage == Coverage(
        "lookup", "weather", ("argument",)
    )


def test_a_denial_finds_a_tool_by_a_name_that_is_safe_to_store():
    assert [names(tool) for tool in ("weather", "web_fetch", "a b")] == [
        ("weather",),
        ("web_fetch", "WebFetch"),
        (),
    ]
