"""Read a call to a tool that its host says is read-only. It has one entry, whatever its arguments.

Reading is not harmless everywhere. So a path in the arguments has to be one that the project shares, and
an address makes an entry for its site. With any other path or address, the call is pinned whole.
"""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from ...call import Coverage
from ..disk import EVERYTHING, Disk
from ..effects.paths import touch
from ..records.effects import INDIRECT, Effects, total
from ..records.signature import Draft, pin
from ..sites import site_of
from .arguments import key_name, strings
from .declarations import Argument, Declared
from .general import MAX_SHOWN_VALUES, searched, shown_name, shown_values, signed, start_of
from .paths import PATH_KEY, Path, as_action, is_evident_path, read_path
from .values import read_value

_ADDRESS_KEY = re.compile(r"(?:^|_)(?:url|uri|link|href|host|hostname|domain|endpoint|server|site)s?$")
_ADDRESS = re.compile(r"://|^[\w-]++(?:\.[\w-]++)++(?::\d|[/?])|^www\.")
# From these a tool builds the rest of its request, so they are as good as a query.
_REQUEST_KEY = re.compile(r"(?:^|_)(?:params|parameters|query|qs|body|data|json|headers|cookies|method)$")


def read_lookup(tool: str, args: Mapping[str, object], declared: Declared, disk: Disk, cwd: str) -> Draft:
    """Return the draft of the tool's one entry, or of a pinned one if a path or address rules that out."""
    folder = disk.find(cwd)
    start = start_of(args, disk, folder.path)
    arguments = declared.arguments(args)
    addresses, paths = _addresses_and_paths(arguments, disk, start)
    effects = total(
        [
            touch(disk, folder, "enter", certainty="maybe"),
            *(read_value(replace(each, role="any"), disk, start, "read").effects for each in arguments),
            *(path.effects for path in paths),
            searched(tool, arguments, disk, start),
        ]
    )
    reads_private = effects.outside or effects.opens_private
    is_shared = not reads_private and all(_may_vary(path, disk) for path in paths)
    if addresses or not is_shared:
        # An allow for the category `read-only` is about the project, so it must not cover this call.
        effects += INDIRECT
    effects += as_action(effects)
    if is_shared and _are_plain_sites(addresses, args):
        return _one_entry(tool, arguments, addresses, effects, disk, folder.path)
    whole = pin("", dict(args), [path.place.path for path in paths])
    coverage = Coverage("call", shown_name(tool), shown=shown_values(arguments))
    return Draft((whole, *signed(tool, ["<args>"], folder.path, disk)), effects, coverage)


def _addresses_and_paths(arguments: list[Argument], disk: Disk, start: str) -> tuple[list[str], list[Path]]:
    """Find the strings that are addresses, and those that are paths, by their role, key or spelling."""
    addresses, paths = [], []
    for argument in arguments:
        for raw_key, text in strings(argument.keys[-1], argument.value):
            if not text:
                continue
            key = key_name(raw_key)
            if argument.role == "site" or _ADDRESS_KEY.search(key) or _ADDRESS.search(text):
                addresses.append(text)
            if argument.role == "path" or PATH_KEY.search(key) or is_evident_path(disk, text, start):
                paths.append(read_path(disk, text, start, "read", EVERYTHING))
    return addresses, paths


def _may_vary(path: Path, disk: Disk) -> bool:
    """Whether the one entry may cover this path, which must be plainly spelled and no special file.

    If the workspace is no project, nothing says which files are shared. Then only a name that is no file
    here may vary, such as that of a mail folder.
    """
    kind = path.place.kind
    return not path.is_odd and kind != "other" and (disk.is_project or kind == "missing")


def _are_plain_sites(addresses: list[str], args: Mapping[str, object]) -> bool:
    """Whether each address, if there are any, is a URL with no query, and no other argument adds one."""
    builds_request = any(value and _REQUEST_KEY.search(key_name(key)) for key, value in args.items())
    return not addresses or (all(map(site_of, addresses)) and not builds_request)


def _one_entry(
    tool: str, arguments: list[Argument], addresses: list[str], effects: Effects, disk: Disk, folder: str
) -> Draft:
    """Return the draft in which all arguments vary, but for the sites and the values declared `shown`."""
    sites = sorted(set(filter(None, map(site_of, addresses))))
    kept = [each for each in arguments if each.role == "shown" and each.value is not None]
    pins = [*(pin("", tuple(site)) for site in sites), *(pin("", *each.steps, each.value) for each in kept)]
    coverage = Coverage(
        "site" if sites else "lookup",
        shown_name(tool),
        varies=("page", "argument") if sites else ("argument",),
        shown=(*(("host", site.shown) for site in sites), *shown_values(kept))[:MAX_SHOWN_VALUES],
        only=() if folder == disk.root else ("folder",),
    )
    return Draft((*pins, *signed(tool, ["<site>" if sites else "<any>"], folder, disk)), effects, coverage)
