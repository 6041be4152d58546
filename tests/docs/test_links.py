"""Every link and anchor resolves, and every page can be reached from the README."""

import re

import pytest
from manual import PAGES, ROOT, prose_of, source_files


def links_of(page):
    prose = re.sub(r"`[^`\n]*`", "code", prose_of(page))
    for target in re.findall(r"\]\(([^)]+)\)", prose):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    broken = [
        f"{target}#{anchor}"
        for target, anchor in links_of(page)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]
    assert broken == []


def test_every_page_is_reached_from_the_readme():
    reached = [ROOT / "README.md"]
    for page in reached:
        reached += {target for target, _ in links_of(page) if target in PAGES} - set(reached)
    assert sorted(reached) == PAGES


def test_pages_that_the_source_names_exist():
    missing = [
        f"{file}: {name}"
        for file in source_files()
        for name in re.findall(r"\bdocs/[\w/-]+\.(?:md|svg)", file.read_text("latin-1"))
        if not (ROOT / name).exists()
    ]
    assert missing == []
