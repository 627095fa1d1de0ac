from pathlib import Path

from shop import chain, post

SENT = Path("sent.txt")


def mark_then_send(state):
    if not SENT.exists():
        SENT.write_text("sent")
        post("/receipts", {"order": state["order"]})


def send_then_mark(state):
    if not SENT.exists():
        post("/receipts", {"order": state["order"]}, key="receipt-7")
        SENT.write_text("sent")


faulty, repaired = chain(receipt=mark_then_send), chain(receipt=send_then_mark)
