"""A run keeps what it ran: it goes on with the same files, or stops and names the one that differs."""

import contextlib
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import tickgraph
from support.models import DONE, each_turn, orders_of
from support.runs import KILLED, artifact, cli, cli_here, column, saved, shock, tiny
from tickgraph.runtime.models.scripted import ScriptedServer

AGENT = """\
import importlib, itertools, json, os, sys, urllib.request
import atexit, functools, sqlite3
from concurrent.futures import ThreadPoolExecutor as Pool
from pathlib import Path
from langchain_core.runnables import RunnableLambda
HERE = Path(__file__).parent
{top}

def build(tools{model}):
    def act(given):
        tick = json.loads(tools[0].invoke({{}}))["tick"]
        {body}
        order = {{"symbol": "ACME", "side": "buy", "quantity": size, "price": 102.0}}
        for name in ("calculate_risk", "submit_order_or_hold"):
            next(tool for tool in tools if tool.name == name).invoke(order)
    return RunnableLambda(act)
"""
USES = {
    "an import": ("import helper", "size = helper.SIZE", "helper.py"),
    "an import's import": ("from parts.outer import SIZE", "size = SIZE", "parts/inner.py"),
    "an import that comes late": ("", "size = 7\n        if tick > 3: from helper import SIZE as size", "helper.py"),
    "an import by name": ("", "size = importlib.import_module('hel' + 'per').SIZE", "helper.py"),
    "a file read at the start": ("SIZE = int((HERE / 'size.txt').read_text()[-1])", "size = SIZE", "size.txt"),
    "a file read in each turn": ("", "size = int(open(HERE / 'size.txt').read()[-1])", "size.txt"),
    "a file read in a pool": (
        "",
        "size = int(Pool().submit(Path.read_text, HERE / 'size.txt').result()[-1])",
        "size.txt",
    ),
}
STORE = "from langgraph.store.memory import InMemoryStore; BOX = InMemoryStore()"


def project(top="", body="size = 7", model="", folder="project", **changes):
    Path(folder, "parts").mkdir(parents=True)
    files = {"agent.py": AGENT.format(top=top, body=body, model=model), "parts/outer.py": "from .inner import SIZE"}
    for name, text in (files | dict.fromkeys(["helper.py", "parts/inner.py", "size.txt"], "SIZE = 7")).items():
        Path(folder, name).write_text(text)
    traders = [*tiny()["traders"], {"kind": "agent", "name": "llm", "factory": "agent.py:build"}]
    return saved(tiny(ticks=4, traders=traders, **changes), f"{folder}/scenario.yaml")


def sizes(run="run"):
    return [size for _, _, size, _ in orders_of(run=run)]


@pytest.mark.parametrize(("top", "body", "file"), USES.values(), ids=USES)
def test_a_changed_file_stops_a_resume_and_a_fork_until_it_is_put_back(top, body, file):
    tickgraph.run(project(top, body, events=[shock(3)]), out="run")
    Path("project", file).write_text("SIZE =  9")

    for command in (["approve", "run"], ["fork", "run", "--at", 1, "--out", "fork"]):
        result = cli_here(*command)
        assert (result.code, f"{Path('project', file).absolute()} has changed" in result.err) == (1, True), result
    assert not Path("fork").exists()

    Path("project", file).write_text("SIZE = 7")
    assert (tickgraph.approve("run").status, sizes()) == ("completed", [7] * 4)


@pytest.mark.ci
def test_after_a_kill_a_moved_project_is_a_stop_that_can_be_resumed():
    scenario = project(*USES["an import"][:2])
    assert cli("run", scenario, "--out", "run", "--fault", "kill:traders@2").code == KILLED
    Path("project").rename("moved")

    result = cli_here("resume", "run")
    assert (result.code, "helper.py is missing" in result.err) == (1, True)
    Path("moved").rename("project")
    assert tickgraph.resume("run").digest == tickgraph.run(scenario).digest


def test_a_file_that_it_first_needs_after_a_move_forfeits_no_turn():
    tickgraph.run(
        project("", "size = int(open(HERE / 'size.txt').read()[-1]) if tick > 2 else 7", events=[shock(3)]), out="run"
    )
    Path("project").rename("moved")
    with pytest.raises(tickgraph.RunError, match=r"size\.txt"):
        tickgraph.approve("run")
    Path("moved").rename("project")
    assert (tickgraph.resume("run").model.failed_turns, sizes()) == (0, [7] * 4)


def test_a_file_that_changes_while_the_run_plays_stops_it_even_if_the_agent_catches_the_error():
    body = "try: size = int(open(HERE / 'size.txt').read()[-1])\n        except Exception: size = 1"

    def edit(folder, committed, planned):
        Path("project/size.txt").write_text(f"SIZE = {9 if committed == 2 else 7}")

    with pytest.raises(tickgraph.RunError, match=r"size\.txt has changed"):
        tickgraph.run(project("", body), out="run", progress=edit)
    Path("project/size.txt").write_text("SIZE = 7")
    tickgraph.resume("run")
    assert sizes() == [7] * 4


def test_an_extensions_modules_are_held_to_as_well():
    Path("extra.py").write_text("import helper")
    Path("helper.py").write_text("")
    tickgraph.run(tiny(extensions=["extra.py"]), out="run")
    Path("helper.py").write_text("CHANGED = True")
    with pytest.raises(tickgraph.RunError, match=r"helper\.py has changed"):
        tickgraph.verify("run")


def test_a_fork_that_names_the_factory_again_takes_the_files_as_they_are_now():
    tickgraph.run(project(*USES["an import"][:2]), out="run")
    Path("project/helper.py").write_text("SIZE =  9")
    tickgraph.fork("run", at=2, out="fork", overrides={"traders.2.factory": "project/agent.py:build"})
    assert sizes("fork") == [7, 7, 9, 9]


def test_runs_in_one_process_share_neither_modules_nor_their_state():
    counting = project("import helper", "helper.SIZE += 1; size = helper.SIZE")
    other = project("import helper", "size = helper.SIZE", folder="other")
    Path("other/helper.py").write_text("SIZE = 3")
    for out, scenario in {"first": counting, "second": counting, "third": other}.items():
        tickgraph.run(scenario, out=out)
    assert (sizes("first"), sizes("second"), sizes("third")) == ([8, 9, 10, 11], [8, 9, 10, 11], [3] * 4)


@pytest.mark.ci
def test_its_log_and_its_dotenv_may_change_and_no_file_is_copied():
    body = "size = 7; open(HERE / 'log.txt', 'a').write('turn'); (HERE / '.env').read_text()"
    scenario = project("import helper", body, events=[shock(3)])
    Path("project/.env").write_text("A=1")
    Path("project/helper.py").write_text("PASSWORD = 'hunter2-hunter2'")
    tickgraph.run(scenario, out="run")
    Path("project/.env").write_text("A=2")
    Path("project/log.txt").write_text("")

    result = cli("approve", "run", "--json")
    assert (result.code, result.json["warnings"]) == (0, [])
    assert b"hunter2" not in Path("run/run.db").read_bytes()


@pytest.mark.parametrize(
    ("top", "body", "holder"),
    [
        ("TURNS = itertools.count(1)", "size = next(TURNS)", "TURNS"),
        ("import helper", "helper.SIZE += 1; size = helper.SIZE", "SIZE"),
        ("past = functools.cache(lambda: [])", "past().append(1); size = len(past())", "past"),
        (STORE, "size = len(BOX.search(('a',))) + 1; BOX.put(('a',), str(size), {})", "BOX"),
        ("", "size = 7; sqlite3.connect(HERE / 'own.db').execute(f'create table t{tick} (a)')", "own.db"),
        ("class Past: seen = []", "Past.seen.append(1); size = len(Past.seen)", "Past"),
        ("", "f = HERE / 'size.txt'; size = len(f.read_text()); f.write_text('x' * (size + 1))", "size.txt"),
    ],
)
@pytest.mark.ci
def test_a_run_whose_code_keeps_state_says_after_a_kill_that_it_cannot_keep_the_promise(top, body, holder):
    assert cli("run", project(top, body), "--out", "run", "--fault", "kill:exchange@2").code == KILLED
    result = cli_here("resume", "run")

    assert (result.code, "cannot promise" in result.out, holder in result.out) == (0, True, True)
    assert "cannot promise" in tickgraph.verify("run").notes[0]


def test_state_lasts_through_a_pause_within_one_process():
    tickgraph.run(project("TURNS = itertools.count(1)", "size = next(TURNS)", events=[shock(3)]), out="run")
    assert (tickgraph.approve("run").warnings, sizes()) == ([], [1, 2, 3, 4])


@pytest.mark.ci
def test_a_sweep_plays_again_when_a_file_has_changed_and_always_says_what_it_reuses():
    command = ["sweep", project(*USES["a file read in each turn"][:2]), "--seeds", 1, "--out", "sweep", "--json"]
    assert cli_here(*command).json["reused"] == 0
    again = cli_here(*command)
    assert (again.json["reused"], "Reusing 1 earlier result" in again.err) == (1, True)

    Path("project/size.txt").write_text("SIZE = 9")
    changed = cli_here(*command)
    assert (changed.json["reused"], "size.txt has changed" in changed.err) == (0, True)
    (earlier,) = Path("sweep/base/replaced").iterdir()
    assert (sizes("sweep/base/seed-1"), sizes(earlier)) == ([9] * 4, [7] * 4)


@pytest.mark.parametrize(
    ("model", "also"), [("", ""), (", model", "; model.invoke('Hi')")], ids=["alone", "beside ours"]
)
def test_the_cost_of_an_agent_with_its_own_client_is_unknown(model, also):
    with ScriptedServer(each_turn(DONE)) as server:
        ask = f"""urllib.request.urlopen("{server.url}/chat/completions", b'{{"messages": []}}').read()"""
        scenario = project("", f"size = 7; {ask}{also}", model, budget={"usd": 5})
        options = {"model": "gpt-4o", "base_url": server.url}
        run = tickgraph.run(scenario, out="run", approve="all", **options)
        assert (run.status, run.ticks <= 1, "cannot be kept" in run.pending.summary) == ("waiting", True, True)
        tickgraph.approve("run", **options)
    assert artifact("run", "cost.json")["model_usd"] is None


def test_the_cost_of_an_agent_that_uses_only_the_runs_model_is_known():
    with ScriptedServer(each_turn(DONE)) as server:
        run = tickgraph.run(project("", "size = 7; model.invoke('Hi')", ", model"), model="gpt-4o", base_url=server.url)
    assert run.model.cost_usd > 0


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("size = len(list(HERE.glob('parts/*.*')))", "list of files in .*parts has changed"),
        ("try: size = len(open(HERE / 'parts/new.txt').read())\n        except OSError: size = 7", "new.txt was not"),
    ],
)
def test_a_file_that_has_appeared_stops_a_resume(body, named):
    tickgraph.run(project("", body, events=[shock(3)]), out="run")
    Path("project/parts/new.txt").write_text("new")
    with pytest.raises(tickgraph.RunError, match=named):
        tickgraph.approve("run")


def test_memoising_and_reading_a_database_are_no_state():
    top = "@functools.cache\ndef twice(n): return [2 * n]"
    scenario = project(top, "size = twice(tick)[0]; sqlite3.connect(HERE / 'a.db').execute('select * from t')")
    with contextlib.closing(sqlite3.connect("project/a.db")) as db:
        db.execute("create table t (a)")
    assert tickgraph.fork(tickgraph.run(scenario), at=2).warnings == []


@pytest.mark.ci
def test_a_cache_that_the_code_saves_at_exit_does_not_stop_the_resume():
    top = "OLD = (HERE / 'size.txt').read_text(); atexit.register(lambda: (HERE / 'size.txt').write_text(OLD + '!'))"
    assert cli("run", project(top, events=[shock(3)]), "--out", "run").code == 3
    result = cli("approve", "run")
    assert (result.code, "cannot promise" in result.out) == (0, True)


@pytest.mark.ci
def test_an_own_langchain_model_is_noticed_although_it_opens_no_connection():
    top = "from langchain_core.language_models import FakeListChatModel"
    scenario = project(top, "size = 7; FakeListChatModel(responses=['a']).invoke('Hi'); model.invoke('Hi')", ", model")
    with ScriptedServer(each_turn(DONE)) as server:
        assert tickgraph.run(scenario, model="gpt-4o", base_url=server.url).model.cost_usd is None
        found = tickgraph.sweep(scenario, seeds=1, budget={"calls": 99}, model="gpt-4o", base_url=server.url)
    assert (found.status, "cannot be kept" in found.reason, found.runs[0].ticks <= 1) == ("stopped", True, True)


def test_the_callers_own_threads_are_none_of_the_runs_business():
    with ThreadPoolExecutor(1) as pool:

        def look(folder, committed, planned):
            Path("status.txt").write_text(str(committed))
            assert pool.submit(Path("status.txt").read_text).result() == str(committed)

        assert tickgraph.run(project(), progress=look).status == "completed"


def test_clearing_a_scratch_folder_does_not_release_an_input_of_the_same_name():
    body = "size = int(open('in.txt').read()); os.mkdir('tmp'); open('tmp/in.txt', 'w').close(); shutil.rmtree('tmp')"
    Path("in.txt").write_text("7")
    tickgraph.run(project("import shutil", body, events=[shock(3)]), out="run")
    Path("in.txt").write_text("19")
    with pytest.raises(tickgraph.RunError, match=r"in\.txt has changed"):
        tickgraph.approve("run")


def test_an_agent_gets_the_module_beside_it_and_not_that_of_another_checkout_on_the_path(monkeypatch):
    for checkout in ("old", "new"):
        Path(checkout).mkdir()
        Path(checkout, "version_helper.py").write_text(f"NAME = {checkout!r}")
    Path("old/agent.py").write_text("from version_helper import NAME\ndef build(tools):\n    raise ValueError(NAME)")
    monkeypatch.syspath_prepend(Path("new").absolute())
    tickgraph.run(tiny(ticks=1, traders=[{"kind": "agent", "factory": "old/agent.py:build"}]), out="run")
    assert "ValueError: old" in column("run", "select failure from trace where failure is not null")[0]
