"""The commands, and who and what the viewer will serve."""

import signal
import socket
from pathlib import Path

import httpx
import pytest

from support.runs import cli_here, column, ended, started

NOTE = {"tick": 1, "text": "seen"}


@pytest.mark.ci
def test_view_prints_its_address_serves_on_loopback_and_stops_at_ctrl_c(samples):
    with started("view", samples, "--port", 0, "--no-browser") as process:
        url = process.stdout.readline().strip()
        assert url.startswith("http://127.0.0.1:")
        assert "Answer at tick 3" in httpx.get(url, follow_redirects=True, timeout=120).text
        process.send_signal(signal.SIGINT)
        result = ended(process)
    assert (result.code, result.out) == (0, "")
    assert "Traceback" not in result.err


def test_view_refuses_a_missing_folder_and_a_taken_port():
    assert (result := cli_here("view", "nowhere")).code == 2
    assert "There is no folder nowhere" in result.err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli_here("view", "--port", taken.getsockname()[1], "--no-browser")
    assert result.code == 2
    assert "Cannot listen on port" in result.err


def test_report_replaces_an_earlier_report_and_nothing_else(samples):
    assert [cli_here("report", samples / "waiting").code for _ in range(2)] == [0, 0]
    assert "was waiting for an approval" in Path("waiting.html").read_text(encoding="utf-8")
    Path("mine.html").write_text("precious")
    refused = [cli_here("report", samples / "waiting", "--out", out).code for out in ("mine.html", "no/such.html", ".")]
    assert refused == [2, 2, 2]
    assert Path("mine.html").read_text() == "precious"


@pytest.mark.parametrize("headers", [{"Host": "other.test"}, {"Origin": "http://other.test"}, {"Origin": "null"}])
def test_another_host_or_origin_can_neither_read_nor_write(copy, own_viewer, headers):
    run, client = copy("desk"), own_viewer.client
    assert client.get("/runs/desk", headers=headers).status_code == 403
    assert client.post("/runs/desk/notes", data={**NOTE, "token": own_viewer.token}, headers=headers).status_code == 403
    assert column(run, "select text from notes") == []


def test_writing_needs_the_token_which_no_page_gives_to_a_browser_without_it(copy, own_viewer):
    run, client = copy("waiting"), own_viewer.client
    client.get("/?token=guess")
    assert own_viewer.token not in client.get("/runs/waiting/approvals").text
    assert "To answer, open the full address" in own_viewer.text("/runs/waiting/approvals")

    client.get(own_viewer.url)  # sets the cookie, which is not enough to write
    assert own_viewer.token in client.get("/runs/waiting/approvals").text
    answer = {"tick": 3, "key": "shock/events.0", "answer": "approve"}
    for token in ({}, {"token": "é"}):
        assert client.post("/runs/waiting/approvals", data=answer | token).status_code == 403
        assert client.post("/runs/waiting/notes", data=NOTE | token).status_code == 403
    assert (column(run, "select decision from approvals"), column(run, "select text from notes")) == ([None], [])


def test_nothing_outside_the_folder_is_served(copy, own_viewer, samples):
    run = copy("desk")
    Path("private.txt").write_text("title\n\nprivate words")
    (run / "narrative.md").unlink()
    (run / "narrative.md").symlink_to(Path("private.txt").absolute())
    (run.parent / "linked").symlink_to(samples / "waiting")
    outside = copy("large").rename("outside")

    assert "over 6 ticks" in own_viewer.text("/runs/desk")
    assert "private words" not in own_viewer.text("/runs/desk")
    for path in ("/runs/linked", f"/runs/..:{outside}", f"/runs/..%2F{outside}", "/static/..%2Fapp.py"):
        assert own_viewer.client.get(path).status_code == 404
