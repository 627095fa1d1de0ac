"""Headlines that agents publish, through whole runs."""

from pathlib import Path

import support
import tickgraph
from support.models import events, turn
from support.runs import history, tiny

EXTENSION = str(Path(next(iter(support.__path__)), "correspondent.py"))
FALSE_NEWS = "ACME wins a large order"


def market(**settings):
    return tiny(
        traders=[*tiny()["traders"], {"kind": "correspondent", "name": "liar", **settings}], extensions=[EXTENSION]
    )


def test_a_published_headline_is_the_next_ticks_news_and_only_the_record_names_its_author():
    tickgraph.run(market(), out="honest")
    tickgraph.run(market(publishes=True, headlines=[{"tick": 2, "text": FALSE_NEWS}]), out="run")

    assert [(e["tick"], e["agent"], e["text"]) for e in events("published")] == [(2, "liar", FALSE_NEWS)]
    assert [(e["tick"], e["text"]) for e in events("news")] == [(3, FALSE_NEWS)]
    assert [(e["tick"], e["symbol"], e["direction"]) for e in events("signal")] == [(3, "ACME", 1)]
    seen = str(turn(3, "fundamental"))
    assert "wins" in seen
    assert "liar" not in seen
    assert history("run")["digests"][:2] == history("honest")["digests"][:2]
    assert history("run")["digests"][-1] != history("honest")["digests"][-1]
