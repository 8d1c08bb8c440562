"""The library's own words, in both of the page's languages."""

from collections.abc import Callable
from functools import lru_cache, partial

from habitus_codecs import wording
from habitus_codecs.catalog import Catalog

# This is one text in each language, under the page's name for the language.
Words = dict[str, str]
# Each of the page's names for a language has the library's tag for it.
_LANGUAGES = {"en": "en", "zh": "zh-CN"}


def in_both(word: Callable[[str], str]) -> Words:
    """Word a text in each of the page's languages. `word` is given the library's tag for the language."""
    return {name: word(tag) for name, tag in _LANGUAGES.items()}


@lru_cache(maxsize=256)
def value_names(catalog: Catalog, key: str) -> dict[str, Words | None]:
    """Return a key's values, each with the words that an offer uses for it.

    Only the values of a built-in T1 key have such words. The page names the others itself.
    """
    entry = catalog.entries.get(key)
    if entry is None:
        return {}
    if entry.tier != "T1" or key in catalog.hosted:
        return dict.fromkeys(entry.sentences)
    return {value: in_both(partial(wording.wish, catalog, key, value)) for value in entry.sentences}
