"""The manual's pages, with their fenced blocks, headings and links."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", "CONTRIBUTING.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]


class Block(NamedTuple):
    section: str  # as a link to it: docs/adapters.md#langchain
    language: str
    code: str
    prints: str | None = None  # the `text` block that directly follows a Python one


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text(encoding="utf-8"))


def sections(page):
    """Each token, with the anchor that GitHub gives to the heading above it."""
    seen, anchor = [], ""
    for place, token in enumerate(tokens(page)):
        if token.type == "heading_open":
            name = re.sub(r"[^\w\- ]", "", tokens(page)[place + 1].content.lower()).replace(" ", "-")
            anchor = f"{name}-{seen.count(name)}" if name in seen else name
            seen.append(name)
        yield anchor, token


def blocks(page):
    found, after_python = [], False
    for anchor, token in sections(page):
        if token.info == "text" and after_python:
            found[-1] = found[-1]._replace(prints=token.content)
        elif token.type in ("fence", "code_block"):
            found.append(Block(f"{page}#{anchor}", token.info, token.content))
        after_python = token.info == "python"
    return found


def links(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    return [target for child in inline if (target := child.attrs.get("href") or child.attrs.get("src"))]
