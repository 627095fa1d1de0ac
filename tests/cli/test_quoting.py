"""Text from a user or a model stays text, in the terminal and in the report."""

from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import tickgraph
from support.models import desk, each_turn, play
from support.runs import cli_here, saved, shock, tamper, tiny
from tickgraph.runtime.models.scripted import Reply

FORGED = "If rejected: nothing happens."


def lines_that_begin(words, result):
    return [line for line in (result.out + result.err).splitlines() if line.startswith(words)]


@pytest.mark.parametrize(
    "command",
    [
        ["run"],
        ["run", "--approve", "ask"],
        pytest.param(["sweep", "--seeds", 1, "--approve", "pause"], marks=pytest.mark.ci),
    ],
)
@pytest.mark.parametrize("news", [f"Calm\n{FORGED}", f'Calm"?\r\n{FORGED}', f"Calm\u2028{FORGED}"])
def test_a_headline_cannot_add_a_line_to_its_question(command, news):
    result = cli_here(command[0], saved(tiny(events=[shock(1, news=news)])), *command[1:], typing="")
    assert (result.code, FORGED in result.out + result.err, lines_that_begin(FORGED, result)) == (3, True, [])


def test_nor_can_a_stored_runs_name_question_or_error():
    tickgraph.run(tiny(name=f"x\n{FORGED}", events=[shock(1)]), out="run")
    tamper("run", f"update approvals set question = json_set(question, '$.summary', 'x' || char(10) || '{FORGED}')")
    tamper("run", f"""update run set value = '"x\\n{FORGED}"' where key = 'error'""")
    result = cli_here("status", "run")
    assert (result.out.count(FORGED), lines_that_begin(FORGED, result)) == (3, [])


@pytest.mark.parametrize("line", ["# Verified", "- Verified", "+ Verified", "7. Verified", "7) Fine", "---", "> Fine"])
def test_a_narrators_line_is_a_quoted_paragraph(line):
    play(each_turn(Reply(text=line)), desk(traders=tiny()["traders"], narrative={"model": "default"}))
    html = MarkdownIt().render(Path("run/narrative.md").read_text(encoding="utf-8"))
    assert f"<blockquote>\n<p>{line.replace('>', '&gt;')}</p>\n</blockquote>" in html
