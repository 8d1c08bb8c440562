"""git's settings files, in the syntax of git-config(1), and the settings that make git start a program."""

import os
import re

Setting = tuple[str, str]  # a key such as `diff.pdf.textconv`, in lower case, and its value

# It stands for a file that could not be read, which may name any program.
UNREADABLE: Setting = ("diff.external", "\0")

_ITEM = re.compile(
    r"""\s*+(?:
        [#;][^\n]*
      | \[ (?P<section>[\w.-]+) (?:[ \t]+"(?P<subsection>(?:\\.|[^"\\\n])*+)")? \]
      | (?P<name>[A-Za-z][\w-]*) [ \t]* (?:=(?P<value>(?:"(?:\\.|[^"\\\n])*+"|\\.|[^"\\\n#;])*+))?
      | \Z
    )""",
    re.VERBOSE | re.DOTALL,
)
_QUOTING = re.compile(r'\\\n|\\(.)|"')
_FALSE = frozenset({"", "false", "no", "off", "0"})
_BOOLEAN = _FALSE | {"true", "yes", "on", "1"}
# What `status`, `diff`, `log`, `show`, `blame` and `grep` may start.
_PROGRAM = re.compile(
    r"core\.(?:fsmonitor|alternaterefscommand)|diff\.external|diff\..*\.(?:command|textconv)"
    r"|filter\..*\.(?:clean|smudge|process)|hook\..*\.command"
)
# Many people choose these for all their work, so they count only where one repository sets them.
_LOCAL_PROGRAM = re.compile(r"core\.pager|pager\..*|gpg\.(?:.*\.)?program")
_LFS = re.compile(r"git-lfs (?:(?:clean|smudge)(?: --skip)?(?: --)? %f|filter-process(?: --skip)?)")


def parse(content: bytes) -> tuple[Setting, ...] | None:
    """Return a config file's settings in their order, or None if git would not read the file."""
    text = os.fsdecode(content).removeprefix("\ufeff").replace("\r\n", "\n")
    settings, section, at = [], "", 0
    while at < len(text):
        if not (item := _ITEM.match(text, at)):
            return None
        at = item.end()
        if item["section"]:
            section = item["section"] + ("" if item["subsection"] is None else f".{item['subsection']}")
        elif item["name"]:
            value = "true" if item["value"] is None else _QUOTING.sub(r"\1", item["value"].strip())
            settings.append((f"{section}.{item['name']}".lower(), value))
    return tuple(settings)


def is_true(value: str) -> bool:
    return value.lower() not in _FALSE


def is_include(key: str) -> bool:
    """Whether a key includes another file. A condition is taken to hold, since that only adds settings."""
    return key == "include.path" or (key.startswith("includeif.") and key.endswith(".path"))


def names_program(setting: Setting, *, is_local: bool) -> bool:
    """Whether a verb that only reads may start a program because of this setting.

    `is_local` says that one repository sets it. Git LFS counts as part of git.
    """
    key, value = setting
    if not (_PROGRAM.fullmatch(key) or (is_local and _LOCAL_PROGRAM.fullmatch(key))):
        return False
    is_switch = key == "core.fsmonitor" or key.startswith("pager.")
    return not (value == "" or (is_switch and value.lower() in _BOOLEAN) or _LFS.fullmatch(value))
