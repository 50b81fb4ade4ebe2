"""Relative links lead to a file that exists, and to a heading in it."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.md")])
_LINK = re.compile(r"\]\(<?([^)\s>]+)|^\[[^]]+\]: +(\S+)|(?:src|href)=\"([^\"]+)", re.MULTILINE)


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub makes them: a heading that is repeated gets a number."""
    headings = re.findall(r"^#+ +(.*)", prose(page), re.MULTILINE)
    slugs = [re.sub(r"[^\w -]", "", each.strip().lower()).replace(" ", "-") for each in headings]
    return {*slugs, *(f"{each}-{n}" for each in slugs for n in range(1, slugs.count(each)))}


def broken_links(page):
    for groups in _LINK.findall(re.sub(r"`[^`\n]*`", "", prose(page))):
        link = urlsplit("".join(groups))
        if link.scheme or link.netloc:
            continue
        target = page.parent / unquote(link.path) if link.path else page
        has_headings = link.fragment and target.suffix == ".md"
        if not target.exists() or (has_headings and link.fragment not in anchors(target)):
            yield link.geturl()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_relative_links_resolve(page):
    assert list(broken_links(page)) == []


def test_the_readme_links_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [
        page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme
    ] == []


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `b`::C\n[a](#a-bc) [b](page.md#d) [`c`](lost.md) [d](https://example.org) `[e](f)`\n"
    )
    assert list(broken_links(page)) == ["page.md#d", "lost.md"]
