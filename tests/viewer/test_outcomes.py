"""What the pages say of questions, alerts, halted runs and replies."""

import json

import pytest
from playwright.sync_api import expect

import tickgraph
from support.committees import sitting, walk
from support.runs import KILLED, cli, column, kill, saved, shock, tamper, tiny, with_large_orders
from support.viewing import MARKUP
from tickgraph.agents.stand_in import stand_in
from tickgraph.runtime.models.scripted import Reply, ScriptedServer
from tickgraph.viewer.resuming import Resumer


@pytest.mark.ci
def test_the_list_gives_the_cause_of_a_halted_run_and_the_command_that_resumes_it(copy, own_viewer):
    assert cli("run", saved(tiny(faults=[kill("exchange", 2)])), "--out", "runs/killed run").code == KILLED
    tamper(
        copy("desk"),
        f"replace into run values ('state', '\"failure\"'), ('error', '{json.dumps('No credit. ' + MARKUP)}')",
    )
    text = own_viewer.text("/")
    assert "An injected fault ended its process at exchange. To resume it: tickgraph resume 'runs/killed run'" in text
    assert f"No credit. {MARKUP} To resume it: tickgraph resume runs/desk" in text


@pytest.mark.parametrize("kind", ["runaway", "budget", "data_file"])
def test_a_rejection_that_ends_the_run_says_so_and_is_confirmed(page, own_viewer, monkeypatch, kind):
    monkeypatch.setattr(Resumer, "resume", lambda *_: None)
    history = {**sitting(walk(40))["assets"][0]["history"], "approval": True}
    settings = {
        "runaway": {"approvals": {"runaway_move": 0.0001}},
        "budget": {"budget": {"calls": 1}, "traders": [{"kind": "model"}], "model": {"name": "scripted"}},
        "data_file": {"assets": [{"symbol": "ACME", "history": history}]},
    }
    with ScriptedServer(stand_in) as server:
        url = server.url if kind == "budget" else None
        assert tickgraph.run(tiny(**settings[kind]), base_url=url, out="runs/asking").pending.kind == kind
    page.goto(own_viewer.url)
    page.get_by_role("link", name="Answer at tick").click()
    expect(page.locator("form.question")).not_to_contain_text("After either answer")

    page.once("dialog", lambda dialog: dialog.dismiss())
    page.get_by_role("button", name="Reject and stop").click()
    assert column("runs/asking", "select decision from approvals") == [None]
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Reject and stop").click()
    expect(page.locator("#decided .badge")).to_have_text("rejected")
    assert tickgraph.resume("runs/asking").status == "stopped"


def test_an_answer_that_came_second_is_told_so_once(page, own_viewer):
    run = tickgraph.run(with_large_orders(2, 3, 4), out="runs/raced").run
    warning = page.get_by_text("already been answered")
    page.goto(own_viewer.url)
    page.route("**/stamp", lambda route: route.fulfill(body=page.locator("#watch").get_attribute("data-stamp")))
    page.goto(f"{own_viewer.base}/runs/raced/approvals")
    tickgraph.approve(run, reject=True)
    page.get_by_label("Note, stored").fill("For tick 2")
    page.get_by_role("button", name="Approve").click()
    expect(warning).to_be_visible()
    page.unroute_all(behavior="ignoreErrors")

    page.get_by_label("Note, stored").fill("For tick 3")
    tickgraph.approve(run)
    expect(page.locator("form.question")).to_contain_text("tick 4")
    expect(warning).to_have_count(0)
    expect(page.get_by_label("Note, stored")).to_have_value("")
    page.reload()
    expect(warning).to_have_count(0)


def test_a_reply_is_shown_as_the_server_sent_it(page, own_viewer):
    broken = '{"symbol": "ACME", "side": '

    def script(request):
        if len(request["messages"]) > 2:
            return Reply(text="Done.")
        body = json.loads(Reply([("calculate_risk", broken)]).body(request))
        body["choices"][0]["message"]["reasoning_content"] = f"Cheap, I think. {MARKUP}"
        body["usage"]["prompt_tokens_details"] = {"cached_tokens": 64}
        return Reply(raw=json.dumps(body).encode())

    with ScriptedServer(script) as server:
        scenario = tiny(ticks=1, traders=[{"kind": "model", "name": "desk"}])
        tickgraph.run(scenario, model="gpt-4o-mini", base_url=server.url, out="runs/odd")
    notes = {"finish_reason": "content_filter", "tickgraph_failure": "the provider filtered it"}
    patch = {"additional_kwargs": {"refusal": "I cannot help.", "reasoning": "Risky."}, "response_metadata": notes}
    tamper("runs/odd", f"update model_calls set reply = json_patch(reply, '{json.dumps(patch)}') where id = 2")

    page.goto(f"{own_viewer.base}/runs/odd/ticks/1/turns/desk")
    first, second = (page.locator(".reply").nth(i).inner_text() for i in range(2))  # only what is visible
    for words in (f"Cheap, I think. {MARKUP}", "(64 cached)", "broken call", "not valid JSON", broken.strip()):
        assert words in first
    for words in ("Risky.", "I cannot help.", "finish reason: content_filter", "the provider filtered it"):
        assert words in second


@pytest.mark.parametrize("path", ["/", "/runs/{name}/compare?with=waiting", "/runs/waiting/compare?with={name}"])
def test_a_long_name_wraps_and_pushes_no_column_off(page, copy, own_viewer, path):
    name = "a_very_long_name" * 12
    copy("waiting")
    tickgraph.run(tiny(events=[shock(3)]), approve="all", out=f"runs/{name}")
    page.goto(own_viewer.base + path.format(name=name))
    overflowing = "parts => parts.filter(part => part.scrollWidth > part.clientWidth).length"
    assert page.locator("html, .scroll, .card").evaluate_all(overflowing) == 0
