# SPDX-License-Identifier: MIT
"""The manual's links lead somewhere, and the README leads to every page."""

import re
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
README = TOP / "README.md"
PAGES = sorted(TOP.glob("Documentation/*.md"))


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.S)


def anchors(page):
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.M)}


def links(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(page)):
        name, _, anchor = target.partition("#")
        yield (page.parent / name).resolve() if name else page, anchor


def test_every_link_has_its_file_and_heading():
    broken = [f"{page.name}: {file.name}#{anchor}"
              for page in [README, *PAGES] for file, anchor in links(page)
              if not file.exists() or anchor and anchor not in anchors(file)]
    assert not broken


def test_the_readme_lists_every_page():
    assert PAGES
    assert not set(PAGES) - {file for file, _ in links(README)}
