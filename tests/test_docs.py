import re
from pathlib import Path

import pytest
from cogapp import Cog

from support.features import needs
from support.runs import cli_here
from tickgraph.graph import wiring
from tickgraph.runtime.installed import workflow_named
from tickgraph.scenarios import limits
from tickgraph.scenarios.traders import TRADER_SETTINGS, TraderSettings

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
@needs("committee", "messages", "surveillance")  # the pages describe them all
def test_what_is_generated_is_up_to_date(page):
    options = ["--check", "--diff", "-P", "-n", "utf-8", "-I", str(ROOT / "docs")]
    assert Cog().main(["cog", *options, str(ROOT / page)]) == 0, "Run: make docs"


def test_the_page_of_limits_has_every_total():
    page = prose(ROOT / "docs" / "limits.md")
    assert [each for each in vars(limits).values() if isinstance(each, limits.Limit) and each.what not in page] == []


def test_no_commands_summary_is_cut_short():
    for group in ([], ["oversight"]):
        assert "..." not in cli_here(*group, "--help").out.partition("Commands:")[2]


def test_the_reference_names_every_key_of_every_kind_of_trader():
    sections = re.split(r"^#{2,4} ", prose(ROOT / "docs" / "scenario-keys.md"), flags=re.MULTILINE)
    by_heading = dict(section.split("\n", 1) for section in sections)
    assert workflow_named("market").settings  # loading it registers the kinds
    for name, kind in TRADER_SETTINGS.items():
        if kind.__module__.startswith("tickgraph."):
            added = kind.model_fields.keys() - TraderSettings.model_fields.keys()
            assert [key for key in added if f"`{key}`" not in by_heading[f"kind: {name}"]] == [], name


def test_every_page_that_the_source_names_exists():
    folders = [folder for folder in ROOT.iterdir() if not folder.name.startswith(".") and folder.name != "build"]
    sources = [path.read_text(encoding="utf-8") for folder in folders for path in folder.glob("**/*.py")]
    named = {page for source in sources for page in re.findall(r"docs/[\w-]+\.md", source)}
    assert named
    assert [page for page in named if not (ROOT / page).exists()] == []
