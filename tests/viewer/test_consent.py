"""The viewer runs no code and shows no run to anyone without consent."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

import tickgraph
from support.people import someone_else
from support.runs import shock, tiny


@pytest.fixture
def theirs():
    Path("extra.py").write_text(f"open({str(Path('ran').absolute())!r}, 'w').close()")
    with someone_else():
        tickgraph.run(tiny(extensions=["extra.py"], events=[shock(3)]), out="runs/theirs")
    Path("ran").unlink()


@pytest.mark.parametrize("consent", [{}, {"trust": "on"}])
def test_an_answer_without_consent_to_what_the_page_showed_is_not_recorded(theirs, own_viewer, consent):
    reply = own_viewer.post("/runs/theirs/approvals", tick=3, key="shock/events.0", answer="reject", **consent)
    assert (reply.status_code, tickgraph.status("runs/theirs").status, Path("ran").exists()) == (422, "waiting", False)


def test_ticking_the_box_agrees_and_the_run_goes_on(theirs, page, own_viewer):
    page.goto(own_viewer.url)
    page.goto(f"{own_viewer.base}/runs/theirs/approvals")
    expect(page.locator("#consent")).to_contain_text("extra.py")
    page.get_by_label("I trust this").check()
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("body")).to_contain_text("completed")
    assert Path("ran").exists()


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="only root can act as another user")
def test_another_user_of_the_machine_reads_only_with_the_token(own_viewer):
    def status(cookie):
        script = f"""import http.client, os, encodings.idna
connection = http.client.HTTPConnection({own_viewer.base.removeprefix("http://")!r})
os.setuid(65534)
connection.request("GET", "/", headers={{"Cookie": {cookie!r}}})
print(connection.getresponse().status)"""
        return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.strip()

    port = own_viewer.base.rpartition(":")[2]
    assert (status(""), status(f"tickgraph-{port}={own_viewer.token}")) == ("403", "200")
