"""The source is laid out as docs/architecture.md says, and the manual's links lead somewhere."""
import re

import pytest

from harness import ROOT

pytestmark = pytest.mark.computing

SOURCES = ROOT / "src"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def listed_folders():
    page = (ROOT / "docs/architecture.md").read_text()
    table = page[page.index("| Folder in `src/`") :].partition("\n\n")[0]
    return re.findall(r"^\| `([\w/]+)` \|", table, re.M)


def sources():
    return [(str(path.relative_to(SOURCES)), path.read_text()) for path in SOURCES.rglob("*.[ch]")]


def test_the_table_has_each_folder():
    folders = listed_folders()
    assert [name for name in folders if not (SOURCES / name).is_dir()] == []
    assert {name.partition("/")[0] for name, _ in sources()} <= set(folders)


def test_includes_point_up_the_table():
    level = listed_folders().index
    downwards = {
        (name, folder)
        for name, text in sources()
        for folder in re.findall(r'^#include "(\w+)/', text, re.M)
        if level(folder) > level(name.partition("/")[0])
    }
    assert downwards == {("views/findings.c", "findings")}


def test_only_the_commands_print_errors_or_exit():
    """A forked child may end by _exit."""
    telltale = re.compile(r"\bstderr\b|\b(exit|perror|errx?|warnx)\(")
    assert [
        name
        for name, text in sources()
        if not name.startswith("cli/") and telltale.search(re.sub(r'//.*|".*"', "", text))
    ] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (name, anchor)
