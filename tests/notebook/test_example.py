from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from playwright.sync_api import expect

import tickgraph
from support.runs import cli, shock, tiny

EXAMPLE = Path(__file__).parents[2] / "examples" / "notebook" / "tour.ipynb"


def test_the_example_is_stored_without_outputs():
    assert [cell for cell in nbformat.read(EXAMPLE, as_version=4).cells if cell.get("outputs")] == []


@pytest.mark.ci
def test_the_example_runs_in_a_kernel_with_workers_and_shows_each_result(tmp_path, monkeypatch):
    for name in ("JUPYTER_DATA_DIR", "IPYTHONDIR"):  # a user's own kernel of that name is not this environment's
        monkeypatch.setenv(name, str(tmp_path / name))
    notebook = NotebookClient(nbformat.read(EXAMPLE, as_version=4), timeout=300).execute()
    results = [cell.outputs[-1].data for cell in notebook.cells if cell.cell_type == "code"]
    shown = [each["text/plain"] for each in results]
    assert shown[0].startswith("<OpenedRun: rogue, seed")
    assert any(text.startswith("<OpenedExam: random, completed, score") for text in shown)
    assert sum("<iframe" in each.get("text/html", "") for each in results) == 3


@pytest.mark.ci
def test_a_commands_json_is_on_standard_output_although_jupyter_forces_a_progress_bar():
    """A kernel sets these for all that it starts, such as the commands of `tickgraph.check`."""
    done = cli(
        "run", "lab", "--ticks", 1, "--approve", "all", "--json", env={"FORCE_COLOR": "1", "TERM": "xterm-color"}
    )
    assert done.json["status"] == "completed"


def test_charts_are_drawn_without_a_network_and_a_headline_in_them_stays_text(page):
    headline = "</script><img src=x onerror=alert(1)>"
    run = tickgraph.open(tickgraph.run(tiny(events=[shock(3, news=headline)]), approve="all"))
    Path("output.html").write_text(run.charts._repr_html_(), encoding="utf-8")
    page.goto(Path("output.html").absolute().as_uri())
    frame = page.frame_locator("iframe")
    expect(frame.locator(".js-plotly-plot")).to_have_count(len(run.charts))
    expect(frame.get_by_text("True value")).to_be_visible()
    frame.locator(".js-plotly-plot").first.evaluate("chart => Plotly.Fx.hover(chart, {xval: 3}, 'xy')")
    expect(frame.locator(".hoverlayer").first).to_contain_text("</script><img")
    expect(frame.locator("img")).to_have_count(0)
