"""The manual's pages, taken apart."""

import re

from markdown_it import MarkdownIt

from tests.benchmark import REPOSITORY

PAGES = {page.name: page for page in (REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md")))}


def tokens(page):
    """Of every level, in the order of the text."""
    blocks = MarkdownIt().enable("table").parse(page.read_text())
    return [token for block in blocks for token in (block, *(block.children or ()))]


def code(page, language):
    return [token.content for token in tokens(page) if token.type == "fence" and token.info == language]


def shell_lines(page):
    return [line for block in code(page, "sh") for line in re.sub(r"\\\n\s*", "", block).splitlines()]
