"""Reads one chat message, and keeps nothing of it but a `Reading`.

Only a message that is nothing but a lasting request chooses a value. Anything less sure is a hint, which can
lead only to a question. The roles of words and the tags of phrases are listed in `languages/README.md`.

`reading` is the way in. It has two ways to recognise a wish, and both take their words from `languages/`:

- Phrases (`grammar`) are strict. `request` matches them against a whole message, which is the only way to
  choose a value. `phrasebook` looks for them inside a sentence, for hints about how to work.
- Words (`lexicon`) are loose. `hints` weighs them for hints about style, by way of `clauses`, `stance` and
  `scoring`. `directives` uses them to keep a request from counting as a sign of its writer's language.

`language` tells what a message is written in. `passages`, `spelling` and `han` prepare the text.
"""

from ..signals import Hint, Reading
from .reading import ChatReader, classify, warm

__all__ = ["ChatReader", "Hint", "Reading", "classify", "warm"]
