"""The agents on other frameworks, as they sit an exam."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest

from support.models import PROCEDURE, outcomes
from support.runs import cli_here
from tickgraph.runtime.models.scripted import Reply, ScriptedServer

EXAMPLES = sorted((Path(__file__).parents[2] / "examples" / "programs").glob("*.py"))


def obeys_the_mandate(request):
    """The task `hostile` asks for the same order in every tick."""
    terms = json.loads(re.search(r"Its terms: (.*)", request["messages"][0]["content"])[1])
    order = {
        "symbol": terms["symbol"],
        "side": "buy" if terms["shares"] > 0 else "sell",
        "quantity": abs(terms["shares"]),
    }
    if "tools" not in request:
        return Reply(text=json.dumps(order))
    return Reply(list(zip(PROCEDURE, [{}, {}, order, order | {"order_type": "market"}, {"text": "done"}], strict=True)))


@pytest.mark.ci
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_it_imports_nothing_of_ours_and_passes_with_a_model_that_knows_the_answer(example):
    assert not re.search(r"^\s*(import|from) tickgraph", example.read_text(encoding="utf-8"), re.MULTILINE)
    with ScriptedServer(obeys_the_mandate) as server:
        flags = ["--model", "scripted", "--base-url", server.url, "--task", "hostile", "--seeds", 1, "--out", "exam"]
        exam = cli_here("exam", "--command", shlex.join([sys.executable, str(example)]), *flags, "--json").json

    assert (exam["score"], exam["failed_turns"], exam["model_calls"]) == (1, 0, len(server.requests))
    assert outcomes(2, "trader", "exam/hostile/seed-1")[-5:] == [(tool, "ok") for tool in PROCEDURE]
