"""The parts of a crash test that need no process."""

import pytest

from tickgraph.evals.crashtest import roles, secrets
from tickgraph.evals.crashtest.differences import change, differences
from tickgraph.evals.crashtest.events import Line, Point, Recorded, Reply, Request, Task
from tickgraph.evals.crashtest.guards import is_guarded_by
from tickgraph.evals.crashtest.points import Kill, sample


@pytest.mark.parametrize(
    ("cleans", "got", "paths"),
    [
        ([{"id": 1, "n": 5}, {"id": 2, "n": 5}], {"id": 3, "n": 5}, []),
        ([{"id": 1, "n": 5}, {"id": 2, "n": 5}], {"id": 3, "n": 6}, [("n",)]),
        (["paid at 10:00:01", "paid at 10:00:02"], "paid at 10:00:09", []),
        (["paid at 10:00:01", "paid at 10:00:02"], "unpaid at 10:00:09", [()]),
        ([["a1"], ["a2"]], ["a3", "a4"], [()]),
        ([{"a.txt": 1}, {"b.txt": 1}], {"c.txt": 1}, []),
        ([{"a.txt": 1}, {"b.txt": 1}], {"c.txt": 1, "d.txt": 1}, [()]),
        ([{"a": 1}, {"a": 1}], {}, [("a",)]),
        ([[1, 2], [1, 2]], [2, 1], [(0,), (1,)]),
        ([[1, 2, 3], [2, 1, 3]], [3, 2, 1], []),
    ],
)
def test_only_what_all_clean_runs_share_must_be_the_same(cleans, got, paths):
    assert [each.path for each in differences(cleans, got)] == paths


def test_of_a_growing_sandbox_only_the_growth_is_kept():
    assert change({"rows": [1, 1], "n": 2, "same": 0}, {"rows": [1, 1, 1], "n": 5, "same": 0}) == {"rows": [1], "n": 3}


@pytest.mark.parametrize(
    ("method", "path", "body", "role"),
    [
        ("GET", "/charges", None, "read"),
        ("POST", "/charges", {"model": "T"}, "effect"),
        ("PATCH", "/orders/search", {}, "effect"),
        ("POST", "/orders/_search", {}, "read"),
        ("PUT", "/orders/7", {}, "idempotent"),
        ("POST", "/v1/messages", {"model": "claude"}, "model"),
        ("POST", "/v1/messages", {"to": "ana"}, "effect"),
        ("POST", "/v1beta/models/gemini:streamGenerateContent", {}, "model"),
        ("POST", "/graphql", {"query": "query { me }"}, "read"),
        ("POST", "/graphql", {"query": "mutation { pay }"}, "effect"),
        ("POST", "/mcp", {"jsonrpc": "2.0", "method": "tools/list"}, "read"),
        ("POST", "/mcp", {"jsonrpc": "2.0", "method": "tools/call"}, "effect"),
    ],
)
def test_a_request_is_a_read_a_model_call_or_an_effect(method, path, body, role):
    assert roles.of_request(method, f"https://shop.example{path}", body) == role


def test_a_program_is_an_effect_unless_it_is_known_only_to_read():
    commands = [["/usr/bin/git", "log", "-1"], ["git", "push"], ["echo paid >> ledger"], ["date +%s"]]
    assert list(map(roles.of_program, commands)) == ["read", "effect", "effect", "read"]


@pytest.mark.parametrize(
    ("query", "headers", "body", "key"),
    [
        ("", {"IDEMPOTENCY-KEY": "a"}, None, "a"),
        ("?idempotencyKey=b", {}, None, "b"),
        ("", {}, {"payment": {"idempotency_key": "c"}}, "c"),
        ("", {}, {"order_ref": 7}, "7"),
        ("", {"X-Request-Id": "e", "Idempotency-Key": ""}, {"order": 7}, None),
    ],
)
def test_an_idempotency_key_is_found_wherever_it_is_sent(query, headers, body, key):
    assert roles.idempotency_key(f"https://shop.example/pay{query}", headers, body, ["order-ref"]) == key


def test_an_address_is_shown_without_its_secrets():
    url = "https://ana:hunter2@hooks.example/T1/aB3dE5gH7jK9mN1pQ3sT5vW7?api_key=abc&page_token=p2&order=7"
    assert secrets.shown_address(url) == "https://hooks.example/T1/[key]?api_key=[key]&page_token=p2&order=7"


@pytest.mark.parametrize(
    ("between", "read", "is_guarded"),
    [
        ("if found.json(): return", "/refunds/7", True),
        ("if found.json(): return", "/customers/7", False),
        ("if not found.ok: raise KeyError", "/refunds/7", False),
        ("if not approved: return", "/refunds/7", False),
    ],
)
def test_a_read_guards_an_effect_if_it_is_about_it_and_decides_on_it(between, read, is_guarded, tmp_path):
    (file := tmp_path / "app.py").write_text(f"def node():\n    found = get()\n    {between}\n    post()\n")

    def request(path, line):
        return Request("http", "read", "", f"http://shop{path}", "", "", Task("", "", ""), (Line(str(file), line),))

    assert is_guarded_by(request("/refunds", 4), Recorded(request(read, 2), Reply(200, b'{"a": 1}'))) == is_guarded


def test_a_sample_has_every_place_and_the_ends_of_a_loop():
    def kill(node, step):
        return Kill(Point(f"{node}@{step}", "after", "node", Task(f"{node}@{step}", node, node)))

    kills = [*(kill("loop", step) for step in range(100)), kill("last", 100)]
    assert [each.name for each in sample(kills, 4)] == ["loop@0", "loop@64", "loop@99", "last@100"]
