import sys
import tarfile
from pathlib import Path

import pytest

import tickgraph
from support.models import LOOK, WHOLE_TURN, completion, desk, each_turn, play, turn
from support.packages import on_path, register
from support.runs import artifact, column, connected, shock, tamper, tiny
from tickgraph.checkpoints.runfile import writing
from tickgraph.notebook import turns as turns_module
from tickgraph.runtime.models.scripted import Reply
from tickgraph.runtime.trace import Trace

FORMATS = Path(__file__).parents[1] / "formats"
HOSTILE = "</script><img src=x onerror=alert(1)> \x1b[2J"


@pytest.fixture(scope="module")
def market(tmp_path_factory):
    return tickgraph.run(tiny(events=[shock(3)]), approve="all", out=tmp_path_factory.mktemp("market"))


def files(folder="."):
    """SQLite's index of the log is shared memory, which any reader may build."""
    found = (path for path in Path(folder).rglob("*") if path.is_file() and not path.name.endswith("-shm"))
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in found}


def look_at_everything(opened):
    assert str(opened.summary.status) in repr(opened)
    assert "Tables: " in opened._repr_html_()
    assert all(chart.spec["data"] for chart in opened.charts.values())
    assert len(list(opened.turns())) == len(opened.tables["turns"])
    return dict(opened.tables)


def test_a_run_opens_by_its_folder_its_file_its_name_latest_or_any_result_that_names_it():
    tickgraph.run(tiny(ticks=1))
    run = tickgraph.run(tiny(ticks=2))
    folder = Path(run.run)
    ways = [run, folder, folder / "run.db", folder.name, "latest", tickgraph.evaluate(run), tickgraph.open(run)]
    assert {tickgraph.open(way).folder for way in ways} == {tickgraph.open().folder} == {folder}
    assert tickgraph.status(tickgraph.open(run)).digest == run.digest


def test_what_names_no_run_is_refused_with_the_reason(market):
    for given, reason in [("nowhere", "no run at nowhere"), ("latest", "no run in"), (market.model, "A ModelUsage")]:
        with pytest.raises(tickgraph.InputError, match=reason):
            tickgraph.open(given)
    Path("run.db").write_text("not SQLite, but long enough to have a header")
    with pytest.raises(tickgraph.DamagedRunError):
        tickgraph.open(".")


def test_a_wrong_name_or_range_is_refused_with_what_would_do(market):
    run = tickgraph.open(market)
    for ask, reason in [
        (lambda: run.tables["trade"], "Did you mean 'trades'"),
        (lambda: run.charts["price"], "price.ACME"),
        (lambda: run.table("trades", ticks="1-3"), "a pair such as"),
        (lambda: run.table("trades", ticks=range(1, 6, 2)), "a pair such as"),
        (lambda: run.table("scores", ticks=2), "of the whole run"),
        (lambda: run.turn(1, "noise"), "is a cohort"),
        (lambda: run.turn(99, "noise-1"), "took a turn in tick 99"),
    ]:
        with pytest.raises(tickgraph.InputError, match=reason):
            ask()
    assert run.tables.get("trade") is None


def test_a_star_import_leaves_pythons_own_open_alone():
    assert ("open" in tickgraph.__all__, "open" in dir(tickgraph)) == (False, True)


def test_the_markets_tables_agree_with_its_artifacts_and_hold_money_in_currency(market):
    tables, risk = look_at_everything(tickgraph.open(market)), artifact(market.run, "risk.json")
    assert (len(tables["orders"]), len(tables["trades"])) == (market.orders, market.trades)
    assert tables["prices"].close.iloc[-1] == risk["assets"]["ACME"]["close"]
    assert tables["orders"].price.between(80, 120).all()
    closing = tables["accounts"].query("tick == 6").set_index("cohort")
    assert closing.pnl.to_dict() == pytest.approx({name: each["pnl"] for name, each in risk["cohorts"].items()})
    assert list(tables["events"].kind) == [line["kind"] for line in artifact(market.run, "events.jsonl")]
    assert len(tables["tool_calls"]) == column(market.run, "select sum(calls) from trace")[0]
    assert tables["scores"].turns.sum() == len(tables["turns"]) == market.decisions


@pytest.mark.parametrize(("ticks", "wanted"), [(3, {3}), ((2, 4), {2, 3, 4}), (range(2, 4), {2, 3}), (7, set())])
def test_a_table_can_be_read_for_some_ticks(market, ticks, wanted):
    run = tickgraph.open(market)
    for name in ("orders", "accounts", "turns", "tool_calls", "ticks"):
        assert set(run.table(name, ticks=ticks).tick) == wanted, name
    assert set(run.table("events", ticks=ticks).tick) & {3} == wanted & {3}


def test_turns_can_be_searched_counted_and_indexed_as_a_list_of_them_would_be(market):
    run = tickgraph.open(market)
    turns = run.turns()
    every = list(turns)
    assert len(every) == len(turns) == market.decisions
    for place in (0, 13, -1, -2, slice(9, 25, 4), slice(None, None, -17), slice(5, 5)):
        assert turns[place] == every[place]
    with pytest.raises(IndexError):
        turns[len(every)]
    assert list(run.turns(agent="noise-2", ticks=(2, 3))) == [run.turn(tick, "noise-2") for tick in (2, 3)]
    assert list(run.turns(agent="noise")) == list(run.turns(role="noise")) == [t for t in every if t.role == "noise"]


def test_showing_a_run_and_its_turns_unpacks_only_the_first_records(market, monkeypatch):
    unpacked, turns_in = [], turns_module.turns_in
    monkeypatch.setattr(turns_module, "turns_in", lambda *a: unpacked.append(a[1]["tick"]) or turns_in(*a))
    monkeypatch.setitem(sys.modules, "pandas", None)
    run = tickgraph.open(market)
    assert all(each._repr_html_() for each in (run, run.tables, run.turns()))
    assert set(unpacked) <= {1, 2}
    with pytest.raises(tickgraph.InputError, match=r"pip install .*\[notebook\]"):
        run.tables["trades"]


def test_a_models_turn_has_its_prompts_replies_and_calls_and_its_words_stay_text():
    forbidden = Reply([("mutate_price_directly", {"symbol": HOSTILE, "price": 1})], text=HOSTILE)
    summary, requests = play(each_turn(forbidden, WHOLE_TURN), desk({"decoys": True}))
    run = tickgraph.open(summary)
    found = run.turn(1, "llm")
    assert [call.outcome for call in found.calls] == ["forbidden", *["ok"] * 5]
    assert (found.calls[0].arguments["symbol"], found.replies[0]) == (HOSTILE, HOSTILE)
    assert [prompt[1]["text"] for prompt in found.prompts] == [each["messages"][1]["content"] for each in requests]
    assert list(run.turns(tool="mutate_price_directly")) == [found]
    assert run.tables["violations"].query("kind == 'forbidden'").agent.tolist() == ["llm"]
    assert run.tables["model_calls"].cost_usd.sum() == pytest.approx(summary.model.cost_usd)
    for each in (found, found.calls[0], found.model_calls[0]):
        assert "&lt;img" in each._repr_html_()
        assert "<img" not in each._repr_html_()
        assert "\x1b" not in f"{each!r}{each}"


def test_an_unknown_bill_is_nan_and_never_zero():
    run = tickgraph.open(play(each_turn(completion()))[0])
    bills = run.tables["model_calls"][["input_tokens", "output_tokens", "cost_usd"]]
    assert (len(bills), bills.isna().all(axis=None), set(map(str, bills.dtypes))) == (1, True, {"float64"})
    assert run.turn(1, "llm").model_calls[0].cost_usd is None


def test_a_call_to_an_agents_own_tool_is_marked():
    play(each_turn(LOOK, WHOLE_TURN))
    record = turn()
    own = {"tool": "wire_money", "members": None, "arguments": {}, "result": {}, "refusals": [], "own": True}
    with writing(Path("run")) as file:
        Trace(file).write(record | {"calls": [own, *record["calls"]]})
    run = tickgraph.open("run")
    (found,) = run.turns(tool="wire_money")
    assert [call.own for call in found.calls[:2]] == [True, False]
    assert all("wire_money (the agent's own)" in str(each) for each in (found, found.calls[0]))
    assert run.tables["tool_calls"].query("own").tool.tolist() == ["wire_money"]
    assert run.tables["turns"].query("own_calls > 0").agent.tolist() == ["llm"]


def test_a_running_run_has_come_further_at_each_look():
    opened, seen = [], []

    def look(folder, committed, planned):
        opened.append(opened[0] if opened else tickgraph.open(folder))
        tables = look_at_everything(opened[0])
        seen.append((opened[0].summary.status, len(tables["prices"])))

    run = tickgraph.run(tiny(ticks=2), progress=look)
    assert seen == [("running", 0), ("running", 1), ("running", 2)]
    assert run.digest == tickgraph.run(tiny(ticks=2)).digest


def test_the_turns_of_a_tick_that_waits_are_not_committed():
    scenario = tiny(approvals={"large_order": 1})
    run = tickgraph.open(tickgraph.run(scenario))
    assert {(each.tick, each.committed) for each in run.turns()} == {(1, False)}
    assert "waits for an approval" in str(run)


def test_none_of_a_runs_code_is_run():
    Path("extension.py").write_text("import pathlib\npathlib.Path('ran').touch()\n")
    run = tickgraph.run(tiny(extensions=["extension.py"], events=[shock(2)]))
    Path("ran").unlink()
    look_at_everything(tickgraph.open(run))
    assert not Path("ran").exists()


@pytest.mark.ci
@pytest.mark.parametrize("archive", ["format-1-states.tar.xz", "format-1-lab.tar.xz"])
def test_the_releases_finished_waiting_and_killed_runs_open_and_no_file_changes(archive):
    with tarfile.open(FORMATS / archive) as stored:
        stored.extractall("runs", filter="data")
    for lock in sorted(Path("runs").glob("*/.lock"))[::2]:  # a copy may lack its hidden files
        lock.unlink()
    before = files()
    folders = [path.parent for path in Path("runs").glob("*/run.db")]
    assert len(folders) > 1
    for folder in [*folders, "latest"]:
        assert len(look_at_everything(tickgraph.open(folder))["turns"]) > 0
    assert files() == before


def test_a_users_workflow_has_its_own_tables_and_chart_even_where_it_is_not_installed(monkeypatch):
    register("site", "refunds", refunds="support.viewed_workflows:FaultyRefunds")
    with on_path(Path("site").absolute(), monkeypatch):
        run = tickgraph.open(tickgraph.run({"workflow": "refunds", "ticks": 1}))
        with pytest.raises(tickgraph.InputError, match=r"rubric or pages failed\. KeyError"):
            run.tables["scores"]
    assert run.tables["refunds"].cents.tolist() == run.charts["refunds"].spec["data"][0]["y"] == [*range(1000, 1020)]
    assert run.tables["effects"].state.tolist() == ["done"]
    with pytest.raises(tickgraph.InputError, match="is not installed"):
        run.tables["violations"]


def test_a_long_table_is_charted_by_its_highs_and_lows_and_may_have_a_common_tables_name():
    run = tickgraph.run("lab", ticks=2, approve="all")
    tamper(run.run, "update run set value = json_set(value, '$.turns', json('[\"size\"]')) where key = 'tables'")
    with connected(run.run, "rw") as db:
        db.execute("create table turns (tick, size)")
        db.execute("insert into turns select 1 + value % 2, value from json_each(?)", [str([*range(3_000)])])
    opened = tickgraph.open(run)
    chart = opened.charts["turns"]
    assert (sorted(chart.spec["data"][0]["y"]), "3,000 rows" in chart.notes[0]) == ([0, 1, 2_998, 2_999], True)
    assert (len(opened.tables["turns"]), len(opened.tables["tickgraph.turns"])) == (3_000, run.decisions)


def test_a_chart_is_a_valid_plotly_figure_of_the_runs_prices(market):
    charts = tickgraph.open(market).charts
    figures = {name: chart.plotly() for name, chart in charts.items()}
    (price,) = figures["price.ACME"].select_traces({"name": "Price"})
    assert list(price.y)[1:] == column(market.run, "select close from prices")
    assert list(figures["calls"].data[0].y) == column(market.run, "select sum(calls) from trace group by tick")
