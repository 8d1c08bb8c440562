"""Every setting's default and bounds, and the config file as people save it."""

import copy
import pickle
from pathlib import Path

import msgspec
import pytest

import habitus
from habitus import ApprovalConfig, Config, HabitusError, PreferenceConfig, ReviewerConfig, Rule
from habitus_codecs.config import checked

MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000

# section, name: default, least, most
NUMBERS = {
    ("preferences", "signal_ttl_ms"): (90 * DAY, DAY, 365 * DAY),
    ("preferences", "hypothesis_ttl_ms"): (30 * DAY, HOUR, 30 * DAY),
    ("preferences", "min_signals_for_activation"): (2, 2, 20),
    ("preferences", "min_behavioral_signals_for_activation"): (6, 4, 20),
    ("preferences", "min_confidence_bps"): (7500, 6000, 9500),
    ("preferences", "max_contradiction_bps"): (2500, 0, 4000),
    ("preferences", "max_active_overlays"): (6, 1, 8),
    ("preferences", "max_review_hypotheses"): (20, 1, 50),
    ("preferences", "max_overlay_bytes"): (2048, 256, 2048),
    ("preferences", "maintenance_interval_ms"): (HOUR, MINUTE, DAY),
    ("preferences", "maintenance_batch_size"): (500, 1, 5000),
    ("preferences", "promotion_reconcile_limit"): (50, 1, 1000),
    ("approvals", "review_timeout_ms"): (5000, 1, 10_000),
    ("approvals", "review_retries"): (1, 0, 2),
    ("approvals", "low_countdown_ms"): (5000, 1, DAY),
    ("approvals", "medium_countdown_ms"): (8000, 1, DAY),
    ("approvals", "high_countdown_ms"): (10_000, 1, DAY),
    ("approvals", "breaker_consecutive"): (3, 0, None),
    ("approvals", "breaker_total"): (20, 0, None),
    (None, "deadline_ms"): (2000, 10, MINUTE),
    (None, "control_deadline_ms"): (10_000, 10, 10 * MINUTE),
}


def accept(config):
    """`open` checks the config at once, and touches no file until it is entered."""
    habitus.open("unused.db", config=config)


def setting(section, name, value):
    if section == "preferences":
        return Config(preferences=PreferenceConfig(**{"hypothesis_ttl_ms": HOUR, name: value}))
    return Config(approvals=ApprovalConfig(**{name: value})) if section else Config(**{name: value})


@pytest.mark.parametrize(("section", "name"), NUMBERS)
def test_default_and_bounds(section, name):
    default, least, most = NUMBERS[section, name]
    assert getattr(getattr(Config(), section) if section else Config(), name) == default
    for value in (least, most or 10**6):
        accept(setting(section, name, value))
    for value in (least - 1, most + 1 if most else None, str(default), default + 0.5, True):
        with pytest.raises(HabitusError, match=name):
            accept(setting(section, name, value))


def test_preferences_are_on_and_approvals_are_off_and_strict():
    preferences, approvals = Config().preferences, Config().approvals
    assert (preferences.enabled, preferences.autonomous_t1_enabled) == (True, True)
    assert (approvals.enabled, approvals.locked, approvals.reviewer_decides) == (False, False, False)
    assert (approvals.threshold, approvals.shell, approvals.review) == (3, "strict", "required")
    assert (approvals.mode, approvals.rules, approvals.categories, approvals.tools) == ("smart", (), {}, {})


def test_the_manual_names_every_setting():
    manual = (Path(__file__).parents[2] / "docs/configuration.md").read_text("utf-8")
    sections = (Config, PreferenceConfig, ApprovalConfig, ReviewerConfig, Rule)
    assert [
        name for section in sections for name in section.__struct_fields__ if f"`{name}`" not in manual
    ] == []


@pytest.mark.parametrize(("given", "used"), [(-5, 2), (1, 2), (11, 10)])
def test_the_threshold_is_clamped_with_a_warning(given, used, tmp_path):
    with pytest.warns(UserWarning, match=f"using {used}"):
        assert ApprovalConfig(threshold=given).threshold == used
    with pytest.warns(UserWarning, match=f"using {used}"):
        assert load(tmp_path, f"[approvals]\nthreshold = {given}").approvals.threshold == used


@pytest.mark.filterwarnings("error")
def test_a_threshold_in_range_is_kept():
    assert [ApprovalConfig(threshold=n).threshold for n in (2, 10)] == [2, 10]


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (Config(preferences=PreferenceConfig(signal_ttl_ms=DAY)), "may not exceed signal_ttl_ms"),
        (setting("preferences", "keys", {"response.language": {"a": "b"}}), "built in"),
        (setting("approvals", "enabled", "false"), "enabled"),
        (setting("approvals", "threshold", 2.5), "threshold"),
        (setting("approvals", "review", None), "review"),
        (setting("approvals", "protected", "/etc/app.toml"), "protected"),
        (
            setting("approvals", "reviewer", ReviewerConfig(base_url="https://a:b@host", model="m")),
            "base_url",
        ),
        (setting("approvals", "rules", [Rule(verdict="allow")]), "rule 1 needs"),
        (setting("approvals", "rules", [Rule(verdict="allow", tool="bash", command="")]), "blank"),
        (setting("approvals", "rules", [Rule(verdict="deny", command="git push:*")]), "no wildcard"),
        (setting("approvals", "rules", [Rule(verdict="deny", command="curl | sh")]), "operator"),
        (setting("approvals", "rules", [Rule(verdict="deny", command="git\u00a0push")]), "U.00A0"),
        (setting("approvals", "tools", {" mail": {"to": "any"}}), "no space around"),
        (setting("approvals", "tools", {"mail": {"to[0]": "any"}}), "cannot declare"),
        (setting("approvals", "tools", {"Bash": {"command": "any"}}), "is a shell"),
        (setting("approvals", "protected", ["/etc/app\u200b"]), "protected path.*U.200B"),
    ],
)
def test_a_mistake_is_named(config, cause):
    with pytest.raises(HabitusError, match=cause):
        accept(config)


def load(folder, text, encoding="utf-8"):
    (folder / "habitus.toml").write_bytes(text.encode(encoding))
    return Config.load(folder / "habitus.toml")


FILE = """
# Préférences
[preferences]
min_behavioral_signals_for_activation = 8

[approvals]
enabled = true
protected = ["hooks", "/etc/assistant"]
rules = [{ verdict = "deny", command = "git push" }]
"""


@pytest.mark.parametrize("text", [FILE, "\ufeff" + FILE, FILE.replace("\n", " \r\n\r\n"), FILE.strip()])
def test_a_file_reads_the_same_however_it_was_saved(text, tmp_path):
    protected = (str(tmp_path / "hooks"), "/etc/assistant", str(tmp_path / "habitus.toml"))
    rules = (Rule(verdict="deny", command="git push"),)
    assert load(tmp_path, text) == Config(
        preferences=PreferenceConfig(min_behavioral_signals_for_activation=8),
        approvals=ApprovalConfig(enabled=True, rules=rules, protected=protected),
    )


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        (FILE, "utf-16", "UTF-8"),
        (FILE, "latin-1", "UTF-8"),
        ("[approvals]\ntreshold = 3", "utf-8", "treshold"),
        ("[Approvals]", "utf-8", "Approvals"),
        ("enabled = true", "utf-8", "enabled"),
        ("[approvals]\nenabled = True", "utf-8", "line 2"),
        ('[approvals]\nshell = "Extended"', "utf-8", "approvals.shell.*lower case"),
        ('[approvals.categories]\ngitPush = "deny"', "utf-8", "gitPush"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(text, encoding, cause, tmp_path):
    with pytest.raises(HabitusError, match=f"habitus.toml.*{cause}"):
        load(tmp_path, text, encoding)


def test_a_file_is_found_under_the_home_or_named_as_missing(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(HabitusError, match="No such file"):
        Config.load("~/habitus.toml")
    assert load(tmp_path, "") == Config.load("~/habitus.toml")


def test_a_setting_that_the_host_names_wins_over_the_profile_even_at_its_default(tmp_path):
    file = tmp_path / "habitus.toml"
    file.write_text('profile = "everyday"\n[approvals]\nshell = "strict"\nediting = false\n')
    built = Config.everyday(approvals=ApprovalConfig(shell="strict", editing=False))
    for config in map(checked, (built, Config.load(file))):
        approvals = config.approvals
        assert (approvals.shell, approvals.editing, approvals.signatures) == ("strict", False, "wide")
        assert (approvals.enabled, approvals.review, config.preferences.offers) == (False, "required", True)
    assert Config(profile="everyday") == Config.everyday() != Config()


@pytest.mark.parametrize(
    "duplicate",
    [
        copy.copy,
        copy.deepcopy,
        lambda given: pickle.loads(pickle.dumps(given)),
        msgspec.structs.replace,
        lambda given: type(given)(**msgspec.structs.asdict(given)),
        lambda given: msgspec.convert(msgspec.to_builtins(given), type(given)),
    ],
)
def test_equal_configs_act_alike_under_the_profile(duplicate):
    plain, strict = ApprovalConfig(enabled=True), ApprovalConfig(enabled=True, shell="strict")
    for given, shell in ((plain, "extended"), (strict, "strict")):
        config = Config.everyday(approvals=duplicate(given))
        assert config == duplicate(config) == Config.everyday(approvals=given)
        assert (given.shell, config.approvals.shell, config.approvals.signatures) == ("strict", shell, "wide")


def test_the_profile_is_the_same_however_it_is_chosen_and_leaves_editing_out():
    converted = msgspec.convert({"profile": "everyday", "approvals": {}}, Config)
    assert converted == msgspec.structs.replace(checked(Config()), profile="everyday") == Config.everyday()
    assert (converted.approvals.editing, converted.approvals.max_entries) == (False, 1000)
