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
from ..records.effects import INDIRECT, NOTHING, Action, Effects, total
from ..records.signature import Draft, pin
from ..sites import site_of
from .arguments import snake, strings
from .declarations import Argument, Declared
from .general import MAX_SHOWN_VALUES, searched, shown_name, shown_values, signed, start_of
from .paths import PATH_KEY, Path, is_evident_path, read_path
from .values import read_value

_ADDRESS_KEY = re.compile(r"(?:^|_)(?:url|uri|link|href|host|hostname|domain|endpoint|server|site)s?$")
_ADDRESS = re.compile(r"://|^[\w-]++(?:\.[\w-]++)++(?::\d|[/?])|^www\.")
# From these a tool builds the rest of its request, so they are as good as a query.
_REQUEST_KEY = re.compile(r"(?:^|_)(?:params|parameters|query|qs|body|data|json|headers|cookies|method)$")


def read_lookup(tool: str, args: Mapping[str, object], declared: Declared, disk: Disk, cwd: str) -> Draft:
    folder = disk.find(cwd)
    start = start_of(args, disk, folder.path)
    arguments = declared.arguments(args)
    texts = [
        (each, snake(key), text) for each in arguments for key, text in strings(each.keys[-1], each.value)
    ]
    addresses = [text for each, key, text in texts if text and _is_address(each, key, text)]
    paths = [
        read_path(disk, text, start, "read", EVERYTHING)
        for each, key, text in texts
        if text and (each.role == "path" or PATH_KEY.search(key) or is_evident_path(disk, text, start))
    ]
    effects = total(
        [
            touch(disk, folder, "enter", certainty="maybe"),
            *(read_value(replace(each, role="any"), disk, start, "read").effects for each in arguments),
            *(path.effects for path in paths),
            searched(tool, arguments, disk, start),
        ]
    )
    is_shared = not (effects.outside or effects.opens_private) and all(
        _is_plain(each, disk) for each in paths
    )
    # An allow for the category `read-only` is about the project, so it covers no address and nothing private.
    effects += NOTHING if is_shared and not addresses else INDIRECT
    effects += Effects(actions=(Action((), tuple(place.path for place in effects.operands)),))
    if is_shared and _are_plain_sites(addresses, args):
        return _one_entry(tool, arguments, addresses, effects, disk, folder.path)
    whole = pin("", dict(args), [path.place.path for path in paths])
    coverage = Coverage("call", shown_name(tool), shown=shown_values(arguments))
    return Draft((whole, *signed(tool, ["<args>"], folder.path, disk)), effects, coverage)


def _is_address(argument: Argument, key: str, text: str) -> bool:
    return argument.role == "site" or bool(_ADDRESS_KEY.search(key) or _ADDRESS.search(text))


def _is_plain(path: Path, disk: Disk) -> bool:
    """Outside a project, only a name that is no file here may vary, such as that of a mail folder."""
    kind = path.place.kind
    return not path.is_odd and kind != "other" and (disk.is_project or kind == "missing")


def _are_plain_sites(addresses: list[str], args: Mapping[str, object]) -> bool:
    builds_request = any(value and _REQUEST_KEY.search(snake(key)) for key, value in args.items())
    return not addresses or (all(map(site_of, addresses)) and not builds_request)


def _one_entry(
    tool: str, arguments: list[Argument], addresses: list[str], effects: Effects, disk: Disk, folder: str
) -> Draft:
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
