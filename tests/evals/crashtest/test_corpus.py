from pathlib import Path

import pytest

import tickgraph

CORPUS = Path(__file__).with_name("corpus")

# For each app: the planted faults, and every request that one run of it means to make.
APPS = {
    "before_interrupt": (["repeated review"], ["POST /notices"]),
    "no_key": (["repeated charge"], ["POST /charges"]),
    "random_key": (["repeated charge"], ["POST /charges"]),
    "clock_key": (["repeated charge"], ["POST /charges"]),
    "process_key": (["repeated charge", "repeated ship"], ["POST /charges", "POST /parcels"]),
    "retried": (["repeated book"], ["GET /flaky", "GET /flaky", "POST /bookings"]),
    "fan_out": (["repeated invite"], ["POST /invitations"] * 3),
    "parallel_async": (["repeated text"], ["POST /texts", "PUT /stock/7"]),
    "loop": (["repeated remind"], ["POST /reminders"] * 3),
    "subgraph": (["repeated escalate"], ["POST /tickets"]),
    "functional": (["repeated publish_anyhow"], ["POST /posts"]),
    "agent": (["repeated tools"], ["POST /refunds", "POST /v1/chat/completions", "POST /v1/chat/completions"]),
    "in_memory": (["diverged total"], []),
    "open_handle": (["stuck fetch"], []),
    "tuple_in_state": (["diverged route"], []),
    "marked_first": (["lost receipt"], ["POST /receipts"]),
    "background": (["lost audit"], ["POST /audits"]),
    "pooled": (["lost audit"], ["POST /audits"]),
    "queued": (["lost (background)"], ["POST /audits"]),
    "stored": (["repeated award"], []),
    "forgotten_answer": (["lost deploy"], []),
    "appended_file": (["repeated record"], []),
    "database": (["repeated pay"], []),
    "checked_elsewhere": (["repeated create"], ["GET /invoices?order=7", "POST /invoices"]),
}
IN_CI = ("process_key", "parallel_async", "functional", "marked_first", "database", "in_memory")


def test_the_corpus_has_no_app_that_is_not_judged():
    assert {path.stem for path in CORPUS.glob("*.py")} == {*APPS, "shop"}


@pytest.mark.parametrize("twin", ["faulty", "repaired"])
@pytest.mark.parametrize(
    "app", [pytest.param(a, marks=pytest.mark.ci if a in IN_CI else pytest.mark.slow) for a in APPS]
)
def test_each_planted_fault_is_found_no_twin_is_accused_and_no_call_is_made_twice(app, twin, service, tmp_path):
    faults, requests = APPS[app]
    given = {"messages": ["Refund me."]} if app == "agent" else {"order": 7}
    result = tickgraph.crashtest(f"{CORPUS / app}.py:{twin}", input=given, answers=[True, True])
    assert [f"{each.kind} {each.node}" for each in result.findings] == (faults if twin == "faulty" else []), str(result)
    assert result.passed == (twin == "repaired")
    assert result.points == result.possible_points > 10
    assert sorted(service.requests) == requests
    assert [path.name for path in tmp_path.iterdir()] == ["runs"]
