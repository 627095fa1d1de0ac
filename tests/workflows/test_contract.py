"""The one suite, `tickgraph check`, on the market, the laboratory, the team and a package from outside."""

import pytest

import tickgraph
from support.runs import cli_here, saved, shock, tiny

pytestmark = pytest.mark.ci


def market():
    return saved(tiny(ticks=3, events=[shock(2)], traders=[*tiny()["traders"], {"kind": "model", "count": 1}]))


@pytest.mark.parametrize("name", ["market", "team", "refund-desk", pytest.param("lab", marks=pytest.mark.slow)])
def test_every_check_passes_and_none_is_skipped(blueprint, name):
    result = tickgraph.check(market() if name == "market" else name)
    assert {each.name: each.detail for each in result.checks if each.result != "passed"} == {}
    assert len(result.checks) == 12


def test_a_workflow_that_depends_on_chance_fails_it(shop, bank, monkeypatch):
    from tickgraph.evals.contract import checks, suite

    monkeypatch.setattr(suite, "CHECKS", [checks.run, checks.verify, checks.status])
    result = cli_here("check", saved(shop("plain", bank=bank.url)), "--json")  # each run gets other receipts
    assert (result.code, [each["result"] for each in result.json["checks"]]) == (1, ["failed", "passed", "passed"])
