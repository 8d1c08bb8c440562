"""The library's own words, in both of the page's languages."""

from collections.abc import Callable
from functools import lru_cache, partial

from habitus_codecs import wording
from habitus_codecs.catalog import Catalog

Words = dict[str, str]  # by the page's name for the language
_LANGUAGES = {"en": "en", "zh": "zh-CN"}


def in_both(word: Callable[[str], str]) -> Words:
    return {name: word(tag) for name, tag in _LANGUAGES.items()}


@lru_cache(maxsize=256)
def value_names(catalog: Catalog, key: str) -> dict[str, Words | None]:
    """A key's values. Those of a built-in T1 key are worded as an offer words them."""
    entry = catalog.entries.get(key)
    if entry is None:
        return {}
    if entry.tier != "T1" or key in catalog.hosted:
        return dict.fromkeys(entry.sentences)
    return {value: in_both(partial(wording.wish, catalog, key, value)) for value in entry.sentences}
