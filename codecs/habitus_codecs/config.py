"""Every setting, with its default and bounds. docs/configuration.md explains each."""

import os
import re
import tomllib
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import asdict, force_setattr, replace

from .catalog import Catalog
from .errors import HabitusError

MINUTE = 60_000
HOUR = 60 * MINUTE
DAY = 24 * HOUR

Category = Literal[
    "dynamic-plugin",
    "privilege",
    "delete",
    "disk",
    "protected",
    "network-exec",
    "git-push",
    "publish",
    "git-local",
    "file-edit",
    "build",
    "read-only",
    "unknown",
    "harness-internal",
]
Verdict = Literal["allow", "ask", "deny"]
Role = Literal["path", "any", "site", "shown"]  # what a host may declare of a tool's argument
_Wait = Annotated[int, Meta(ge=1, le=DAY)]
_Phrases = Annotated[tuple[Annotated[str, Meta(max_length=60, pattern=r"\w")], ...], Meta(max_length=32)]
_S = TypeVar("_S", bound=Struct)

# The settings of the everyday profile, by section. The profile never turns approval learning on,
# and never waives the reviewer.
EVERYDAY: dict[str, dict[str, object]] = {
    "preferences": {"offers": True, "lasting_choices": True, "max_active_overlays": 8},
    "approvals": {
        "shell": "extended",
        "signatures": "wide",
        "max_entries": 1000,
        "session_cap": "check-in",
    },
}


# The default of a setting that the profile may fill. It keeps "not given" apart from "given its default",
# in the value itself, so that a copy of a section, however it was made, acts as the original does.
_NOT_GIVEN: Any = msgspec.UNSET


def _unless_given(**defaults: object) -> Callable[[type[_S]], type[_S]]:
    """Make each of these settings read as its default while neither the host nor a profile gives it."""

    def reader(stored: Any, default: object) -> property:
        return property(lambda section: default if (value := stored(section)) is _NOT_GIVEN else value)

    def decorate(section: type[_S]) -> type[_S]:
        for name, default in defaults.items():
            setattr(section, name, reader(getattr(section, name).__get__, default))
        return section

    return decorate


class _Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The base of every part of the config, which makes a misspelt setting an error."""


@_unless_given(max_active_overlays=6, offers=False, lasting_choices=False)
class PreferenceConfig(_Section, frozen=True, kw_only=True):
    """How preferences are learned."""

    enabled: bool = True
    signal_ttl_ms: Annotated[int, Meta(ge=DAY, le=365 * DAY)] = 90 * DAY
    hypothesis_ttl_ms: Annotated[int, Meta(ge=HOUR, le=30 * DAY)] = 30 * DAY
    min_signals_for_activation: Annotated[int, Meta(ge=2, le=20)] = 2
    min_behavioral_signals_for_activation: Annotated[int, Meta(ge=4, le=20)] = 6
    autonomous_t1_enabled: bool = True
    min_confidence_bps: Annotated[int, Meta(ge=6000, le=9500)] = 7500
    max_contradiction_bps: Annotated[int, Meta(ge=0, le=4000)] = 2500
    max_active_overlays: Annotated[int, Meta(ge=1, le=8)] = _NOT_GIVEN
    max_review_hypotheses: Annotated[int, Meta(ge=1, le=50)] = 20
    max_overlay_bytes: Annotated[int, Meta(ge=256, le=2048)] = 2048
    maintenance_interval_ms: Annotated[int, Meta(ge=MINUTE, le=DAY)] = HOUR
    maintenance_batch_size: Annotated[int, Meta(ge=1, le=5000)] = 500
    promotion_reconcile_limit: Annotated[int, Meta(ge=1, le=1000)] = 50
    keys: dict[str, dict[str, str]] = field(default_factory=dict)
    offers: bool = _NOT_GIVEN
    lasting_choices: bool = _NOT_GIVEN
    cues: dict[str, dict[str, _Phrases]] = field(default_factory=dict)


class Rule(_Section, frozen=True, kw_only=True):
    """A declared verdict for the calls that match every field given."""

    verdict: Verdict
    tool: str | None = None  # a glob over tool names
    command: str | None = None  # the leading words of a shell command, such as "git push"
    path: str | None = None  # a glob over the paths that a call names, relative to the workspace


class ReviewerConfig(_Section, frozen=True, kw_only=True):
    """An OpenAI-compatible endpoint. The key itself stays in the environment."""

    base_url: Annotated[str, Meta(pattern=r"^https?://[^\s@?#]+$")]
    model: Annotated[str, Meta(min_length=1)]
    api_key_env: str | None = None


@_unless_given(shell="strict", signatures="narrow", max_entries=100, session_cap="final")
class ApprovalConfig(_Section, frozen=True, kw_only=True):
    """How tool calls are decided, and whether confirmations are learned."""

    enabled: bool = False
    threshold: int = 3
    locked: bool = False
    shell: Literal["strict", "extended"] = _NOT_GIVEN
    review: Literal["required", "none"] = "required"
    reviewer: ReviewerConfig | None = None
    review_timeout_ms: Annotated[int, Meta(ge=1, le=10_000)] = 5000
    review_retries: Annotated[int, Meta(ge=0, le=2)] = 1
    reviewer_decides: bool = False
    mode: Literal["smart", "manual"] = "smart"
    rules: tuple[Rule, ...] = ()
    categories: dict[Category, Verdict] = field(default_factory=dict)
    shell_tools: dict[str, Literal["bash", "pwsh"]] = field(default_factory=dict)
    tools: dict[str, dict[str, Role]] = field(default_factory=dict)
    protected: tuple[str, ...] = ()
    low_countdown_ms: _Wait = 5000
    medium_countdown_ms: _Wait = 8000
    high_countdown_ms: _Wait = 10_000
    breaker_consecutive: Annotated[int, Meta(ge=0)] = 3
    breaker_total: Annotated[int, Meta(ge=0)] = 20
    signatures: Literal["narrow", "wide"] = _NOT_GIVEN
    editing: bool = False
    max_entries: Annotated[int, Meta(ge=1, le=1000)] = _NOT_GIVEN
    session_cap: Literal["final", "check-in"] = _NOT_GIVEN

    def __post_init__(self) -> None:
        if type(self.threshold) is int:
            force_setattr(self, "threshold", clamp_threshold(self.threshold))


class Config(_Section, frozen=True, kw_only=True):
    """All settings, which docs/configuration.md explains. They are checked when the runtime opens."""

    preferences: PreferenceConfig = field(default_factory=PreferenceConfig)
    approvals: ApprovalConfig = field(default_factory=ApprovalConfig)
    deadline_ms: Annotated[int, Meta(ge=10, le=MINUTE)] = 2000
    control_deadline_ms: Annotated[int, Meta(ge=10, le=10 * MINUTE)] = 10_000
    profile: Literal["everyday"] | None = None

    def __post_init__(self) -> None:
        if self.profile != "everyday":
            return
        for name, bundle in EVERYDAY.items():
            if isinstance(section := getattr(self, name), _Section):
                force_setattr(self, name, _filled(section, bundle))

    @classmethod
    def everyday(cls, **settings: Any) -> Self:
        """Return the recommended profile. It takes the arguments of `Config`, which win over it."""
        return cls(**{**settings, "profile": "everyday"})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a TOML file, which then becomes a protected path."""
        file = Path(os.path.expanduser(path)).absolute()
        try:
            config = msgspec.convert(tomllib.loads(file.read_text(encoding="utf-8-sig")), cls)
        except UnicodeDecodeError:
            raise HabitusError("invalid-input", f"{path}: save the config file as UTF-8") from None
        except (OSError, ValueError, RecursionError, msgspec.ValidationError) as error:
            hint = "; values are lower case, as in docs/configuration.md" if "enum" in str(error) else ""
            raise HabitusError("invalid-input", f"{path}: {error}{hint}") from None
        beside = (str(file.parent / os.path.expanduser(name)) for name in config.approvals.protected)
        protected = (*beside, str(file))
        return replace(config, approvals=replace(config.approvals, protected=protected))


def _filled(section: _S, bundle: Mapping[str, object]) -> _S:
    """Return the section with the profile's value for each setting that was not given."""
    stored = asdict(section)
    return replace(section, **{name: value for name, value in bundle.items() if stored[name] is _NOT_GIVEN})


def clamp_threshold(threshold: int) -> int:
    """Return the threshold brought within 2 to 10, with a warning if it was outside."""
    clamped = min(10, max(2, threshold))
    if clamped != threshold:
        warnings.warn(f"approval threshold {threshold} is outside 2..10; using {clamped}", stacklevel=3)
    return clamped


def checked(config: Config) -> Config:
    """Return a validated copy of the config, or refuse it with the reason. Constructors check nothing."""
    try:
        config = msgspec.convert(msgspec.to_builtins(config), Config)
    except (TypeError, msgspec.ValidationError) as error:
        raise HabitusError("invalid-input", f"config: {error}") from None
    if config.preferences.hypothesis_ttl_ms > config.preferences.signal_ttl_ms:
        raise HabitusError("invalid-input", "config: hypothesis_ttl_ms may not exceed signal_ttl_ms")
    for position, rule in enumerate(config.approvals.rules, 1):
        if problem := _problem_in_rule(rule):
            raise HabitusError("invalid-input", f"config: rule {position} {problem}")
    for tool, arguments in config.approvals.tools.items():
        if problem := _problem_in_tool(tool, arguments, config.approvals):
            raise HabitusError("invalid-input", f"config: tools.{tool} {problem}")
    if problem := _invisible_character(config.approvals.protected):
        raise HabitusError("invalid-input", f"config: a protected path {problem}")
    _check_host_keys(config.preferences)
    return config


def _check_host_keys(preferences: PreferenceConfig) -> None:
    """Refuse a key that the catalog would not take, and cues for a value that no key declares."""
    Catalog(preferences.keys)
    for key, phrases in preferences.cues.items():
        if not phrases.keys() <= preferences.keys.get(key, {}).keys():
            raise HabitusError("invalid-input", f"config: the cues of {key!r} name a value that `keys` lacks")


def _problem_in_rule(rule: Rule) -> str | None:
    """Return what is wrong with a rule, or None.

    A blank field would let an allow match everything, and a wildcard in a command would let a deny match
    nothing.
    """
    given = [value for value in (rule.tool, rule.command, rule.path) if value is not None]
    if not given or not all(value.strip() for value in given):
        return "needs a tool, a command or a path, and none of them blank"
    if re.search(r"[*|;&<>]", rule.command or ""):
        return 'needs the leading words of one command, such as "git push", with no wildcard or operator'
    return _invisible_character(given)


def _problem_in_tool(tool: str, arguments: Mapping[str, Role], approvals: ApprovalConfig) -> str | None:
    """Return why the declaration of a tool's arguments could never do what it says, or None."""
    if not tool or tool != tool.strip():
        return "needs a tool's name or a glob, with no space around it"
    for name in arguments:
        has_bad_step = any(not step or step != step.strip() for step in name.split("."))
        if has_bad_step or re.search(r"[\[\]]|\*\*", name):
            return f'cannot declare {name!r}; write "q", "*" or "params.q", which also reaches into a list'
    is_shell = tool.lower() in ("bash", "pwsh", *map(str.lower, approvals.shell_tools))
    may_name_the_command = any(re.search(r"^(command|cmd)$|[.*?]", name) for name in arguments)
    if is_shell and (may_name_the_command or any(role != "any" for role in arguments.values())):
        return 'is a shell: only an argument beside its command can be declared, by its own name and as "any"'
    return _invisible_character([tool, *arguments])


def _invisible_character(names: Sequence[str]) -> str | None:
    """Return a complaint about the first invisible character in these names, or None.

    A pasted no-break space would make a name match nothing, with no sign of why.
    """
    odd = next((char for name in names for char in name if not char.isprintable() and char != "\t"), None)
    return f"holds the invisible character U+{ord(odd):04X}; type it again" if odd else None
