"""Which addresses an approval for a site covers."""

import re
from typing import NamedTuple

from .redaction import redact_text

MAX_URL = 2048
MAX_SHOWN_HOST = 64

# A query can tell a server to act, or carry data out, so an address with a `?` has no site.
_URL = re.compile(
    r"(?P<scheme>https?)://(?P<host>[a-z0-9.-]+|\[[0-9a-f:]+\])(?::(?P<port>[0-9]{1,5}))?(?:[/#][^\s\\?]*)?",
    re.IGNORECASE | re.ASCII,
)
# A URL has its own words for a secret, beside those that any text has.
_KEYED = re.compile(r"[&#;](?:[\w-]{0,32}[_-])?(?:key|sig|code|auth|jwt|sid|session|ticket)=[^&#]{16}", re.I)
_PORTS = {"http": 80, "https": 443}


class Site(NamedTuple):
    """The server that a URL leads to."""

    scheme: str
    host: str
    port: int

    @property
    def shown(self) -> str:
        """The site as an entry may show it. A long host keeps its end, which says whose host it is."""
        host = self.host if len(self.host) <= MAX_SHOWN_HOST else f"…{self.host[-MAX_SHOWN_HOST:]}"
        return redact_text(host) if self.port == _PORTS[self.scheme] else f"{redact_text(host)}:{self.port}"


def site_of(url: object) -> Site | None:
    """Return the site of a URL, if every client reads the URL alike and it has no query and no secret."""
    if not isinstance(url, str) or len(url) > MAX_URL or not url.isprintable():
        return None
    found = _URL.fullmatch(url)
    if not found or redact_text(url) != url or _KEYED.search(url):
        return None
    scheme = found["scheme"].lower()
    return Site(scheme, found["host"].lower(), int(found["port"] or _PORTS[scheme]))
