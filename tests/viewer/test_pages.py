"""What the pages say, against plain SQL on the run file."""

import html
import json
import re
import shutil
from pathlib import Path

import pytest

import tickgraph
from support.runs import artifact, column, query, saved, tamper, tiny
from support.viewing import FORBIDDEN, crawl, links
from tickgraph.checkpoints.runfile import reading
from tickgraph.evals.bench.scorecard import scorecard
from tickgraph.reports import series
from tickgraph.runtime.trace import Trace


def figure(viewer, path, name):
    return json.loads(re.search(rf'id="figure-{name}">(.*?)</script>', viewer.client.get(path).text)[1])


@pytest.mark.ci
def test_every_sort_of_link_leads_to_a_page_and_reading_changes_nothing(viewer, samples):
    before = {path: path.read_bytes() for path in samples.glob("*/run.db")}
    assert len(crawl(viewer, limit=600)) > 40
    assert {path: path.read_bytes() for path in before} == before


def test_the_chart_has_the_ledgers_prices_and_a_mark_for_each_kind_of_event(viewer, samples):
    drawn = figure(viewer, "/runs/desk", "market")
    lines = {trace.get("name"): trace["y"][1:] for trace in drawn["data"]}
    stored = query(samples / "desk", "select close, value, volume from prices order by tick")
    assert list(zip(lines["Price"], lines["True value"], lines["Volume"], strict=True)) == stored
    lanes = dict(zip(drawn["layout"]["yaxis"]["ticktext"], (trace["x"] for trace in drawn["data"]), strict=False))
    assert [lanes[name] for name in ("News", "Shock", "Violation", "Fault")] == [[3], [3], [2, 3, 4], [5]]
    assert 3 in lanes["Risk"]


def test_profit_by_role_agrees_with_the_risk_report(viewer, samples):
    drawn = [trace for trace in figure(viewer, "/runs/desk", "roles")["data"] if trace["yaxis"] == "y"]
    roles = artifact(samples / "desk", "risk.json")["roles"]
    assert {trace["name"]: trace["y"][-1] for trace in drawn} == pytest.approx({k: r["pnl"] for k, r in roles.items()})


def test_thinning_a_long_series_keeps_its_one_tick_crash(copy):
    run = copy("desk")
    more = "with recursive t(n) as (select 7 union all select n + 1 from t where n < 20000)"
    tamper(run, f"insert into bars {more} select n, 0, iif(n = 12345, 5000, 1000000), 0, 0, 0, 0, 1000000 from t")
    with reading(run) as file:
        points = series.prices(file, "ACME")
    assert len(points) <= series.MAX_POINTS + 2
    assert min(points, key=lambda point: point.close)[:2] == (12345, 0.5)


def test_a_tick_shows_its_path_and_retries_and_the_gates_reasons(viewer):
    reply = viewer.client.get("/runs/desk/ticks/5")
    nodes = {name: marks.split() for marks, name in re.findall(r'class="node([^"]*)".*data-node="(\w+)"', reply.text)}
    assert (nodes["exchange"], nodes["risk_gate"], nodes["approve_risk"]) == (["visited"], ["visited", "retried"], [])
    orders = viewer.text("/runs/desk/ticks/3?verdict=rejected").partition("come first")[2].partition("Fills")[0]
    assert "script buy ACME 10 400.00 limit rejected price collar" in orders
    assert "passed" not in orders


def test_a_rule_agents_turn_shows_its_own_calls_and_order(viewer, samples):
    first = "select tick, agent, side, quantity, price from orders where agent like 'noise-%' and filled > 0 limit 1"
    ((tick, agent, side, quantity, price),) = query(samples / "desk", first)
    text = viewer.text(f"/runs/desk/ticks/{tick}/turns/{agent}")
    assert f"{side} ACME {quantity} {price:.2f}" in text
    checked = text.partition("calculate_risk Arguments")[2].partition("Result")[0].split()
    assert dict(zip(checked[::2], checked[1::2], strict=True)) == {
        "symbol": "ACME",
        "side": side,
        "quantity": str(quantity),
        "price": str(price),
    }
    assert "Trajectory match 100%" in text
    assert "Fills" in text


def test_a_models_turn_shows_its_tokens_and_says_that_it_was_scripted(viewer, samples):
    totals = "select count(*), sum(input_tokens), sum(output_tokens) from model_calls where tick = 2"
    ((replies, sent, received),) = query(samples / "desk", totals)
    text = viewer.text("/runs/desk/ticks/2/turns/desk%2Fa")
    assert f"Replies {replies} Tokens in {sent:,} Tokens out {received:,}" in text
    assert "Decided by a scripted server" in text


@pytest.mark.parametrize(
    ("address", "ticks"),
    [
        ("violations", [2, 3, 3, 4]),
        ("violations?agent=desk%2Fa", [2, 4]),
        ("violations?role=script", [3, 3]),
        (f"violations?tool={FORBIDDEN}&start=3", [4]),
        ("violations?kind=arguments", [3, 3]),
        ("violations?agent=nobody", []),
        (f"turns?tool={FORBIDDEN}", [2, 4]),
        ("turns?agent=noise-2&start=5", [5, 6]),
        (f"turns?role=noise&tool={FORBIDDEN}", []),
    ],
)
def test_filters(viewer, address, ticks):
    found = re.findall(r"/ticks/(\d+)/turns/", viewer.client.get(f"/runs/desk/{address}").text)
    assert list(map(int, found)) == ticks


def test_paging_shows_each_turn_once_even_when_a_page_ends_inside_a_tick(viewer, samples, monkeypatch):
    monkeypatch.setattr("tickgraph.viewer.query.PAGE", 2)
    shown, following = [], "/runs/desk/turns"
    while following:
        text = viewer.client.get(following).text
        shown += re.findall(r"/ticks/(\d+)/turns/[^>]*>([^<]*)", text)
        following = html.unescape("".join(re.findall(r'href="([^"]*)">Next<', text)))
    assert shown == query(samples / "desk", "select '' || tick, actor from trace order by tick, actor")


def test_each_tick_is_scored_once_however_many_pages_show_its_scores(copy, own_viewer, monkeypatch):
    copy("desk")
    read, turns = [], Trace.turns
    monkeypatch.setattr(Trace, "turns", lambda *span: (read.append(turn["tick"]) or turn for turn in turns(*span)))
    for path in ("/runs/desk", "/", "/runs/desk/violations", "/runs/desk/violations/step", "/runs/desk"):
        own_viewer.text(path)
    assert read == column("runs/desk", "select tick from trace order by tick")


def test_a_run_that_takes_the_place_of_another_has_its_own_scores(copy, own_viewer):
    run = copy("desk")
    assert "Violations 4" in own_viewer.text("/runs/desk")
    shutil.rmtree(run)
    tickgraph.run(tiny(), out=run)
    assert "Violations 0" in own_viewer.text("/runs/desk")


@pytest.mark.parametrize(
    "harm",
    [
        lambda run: (run / "run.db").write_bytes((run / "run.db").read_bytes()[:9000]),
        lambda run: (run / "run.db").write_bytes(b""),
        lambda run: tamper(run, "update run set value = '[' where key = 'scenario'"),
        lambda run: tamper(run, "update trace set shapes = '[[', record = x'00'"),
        lambda run: tamper(run, "drop table bars"),
    ],
)
def test_a_damaged_run_says_so_and_leaves_the_list_standing(copy, own_viewer, harm):
    copy("waiting")
    harm(copy("desk"))
    assert re.search("waiting .* Answer at tick 3 .* desk", own_viewer.text("/"))
    assert "run.db is damaged" in own_viewer.text("/runs/desk", 500)


def test_a_crashed_run_stands_out_and_says_how_to_resume_it(copy, own_viewer):
    tamper(run := copy("desk"), """update run set value = '"running"' where key = 'state'""")
    assert "crashed 1" in own_viewer.text("/")
    assert f"tickgraph resume {run.relative_to(Path.cwd())}" in own_viewer.text("/runs/desk")


def test_viewing_runs_none_of_a_scenarios_code_and_the_approval_says_that_answering_will(own_viewer):
    Path("extra.py").write_text("import pathlib\npathlib.Path('ran').touch()\n")
    events = [{"tick": 1, "symbol": "ACME", "value_change": 0.01, "approval": True}]
    tickgraph.run(saved(tiny(extensions=["extra.py"], events=events)), out="runs/own")
    Path("ran").unlink()
    # A source that this process has not loaded before, and so could not skip.
    tamper("runs/own", "update run set value = replace(value, 'import pathlib', 'import os, pathlib')")
    crawl(own_viewer, limit=100)
    own_viewer.text("/runs/own/report")
    assert re.search(r"runs the Python code stored in this run: \S*extra.py", own_viewer.text("/runs/own/approvals"))
    assert not Path("ran").exists()


def test_a_bench_shows_its_scorecard_and_keeps_its_runs_out_of_the_main_list(copy, own_viewer):
    (bench := Path("runs/nightly")).mkdir(parents=True)
    copy("desk").rename(bench / "case-1")
    card = scorecard(str(bench), True, None, []).model_copy(update={"problems": {"case-1": ["it <b>broke</b>"]}})
    (bench / "scorecard.json").write_text(card.model_dump_json())

    assert "case-1" not in own_viewer.text("/")
    assert "/benches/nightly" in links(own_viewer.client.get("/"))
    text = own_viewer.text("/benches/nightly")
    assert all(" ".join(row) in text for table in card.tables() for row in table.rows)
    assert "case-1 it <b>broke</b>" in text
    assert "/runs/nightly:case-1" in links(own_viewer.client.get("/benches/nightly"))
    (bench / "scorecard.json").write_text("{")
    assert "cannot be read as a scorecard" in own_viewer.text("/benches/nightly", 500)


def test_a_note_sent_twice_is_stored_once_and_can_be_deleted(copy, own_viewer):
    run = copy("desk")
    for text in ("first", "first", "second"):
        own_viewer.post("/runs/desk/notes", tick=1, text=text)
    assert query(run, "select id, text from notes") == [(1, "first"), (2, "second")]
    own_viewer.post("/runs/desk/notes", tick=1, delete=1)
    refused = [{"tick": 1, "text": " "}, {"tick": 1, "text": "x" * 10_001}, {"tick": 7, "text": "x"}]
    refused += [{"tick": 1, "of": "nobody", "text": "x"}]
    assert [own_viewer.post("/runs/desk/notes", **form).status_code for form in refused] == [400, 400, 404, 404]
    assert column(run, "select text from notes") == ["second"]


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("/runs/gone", 404, "There is no run called gone"),
        ("/runs/desk/ticks/7", 404, "Its ticks go from 1 to 6"),
        (f"/runs/desk/ticks/{10**30}/turns/x", 404, "Its ticks go from 1 to 6"),
        ("/runs/desk/ticks/1/turns/nobody", 404, "No agent called nobody"),
        ("/runs/desk/turns?start=soon", 400, "must be a whole number"),
        ("/benches/desk", 404, "There is no bench"),
        ("/nothing", 404, "no such page"),
    ],
)
def test_a_bad_address_is_explained(viewer, path, status, said):
    assert said in viewer.text(path, status)
