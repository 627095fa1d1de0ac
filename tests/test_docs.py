import re
from pathlib import Path

import pytest
from cogapp import Cog

from support.runs import cli_here
from tickgraph.graph import wiring
from tickgraph.scenarios import limits

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in prose(PAGES[0])] == []


def test_the_wiring_files_picture_has_every_node():
    picture = wiring.__doc__.split("\n\n")[1]
    assert set(re.findall(r"\b[a-z_]+", picture)) == set(wiring.tick_graph().nodes)


@pytest.mark.parametrize("page", ["README.md", "docs/commands.md", "docs/limits.md", "docs/scenario-keys.md"])
def test_what_is_generated_is_up_to_date(page):
    options = ["--check", "--diff", "-P", "-n", "utf-8", "-I", str(ROOT / "docs")]
    assert Cog().main(["cog", *options, str(ROOT / page)]) == 0, "Run: make docs"


def test_the_page_of_limits_has_every_total():
    page = prose(ROOT / "docs" / "limits.md")
    assert [each for each in vars(limits).values() if isinstance(each, limits.Limit) and each.what not in page] == []


def test_no_commands_summary_is_cut_short():
    for group in ([], ["oversight"]):
        assert "..." not in cli_here(*group, "--help").out.partition("Commands:")[2]
