import threading
import time

from shop import chain, post


def build(waits):
    def send():
        time.sleep(0.2)
        post("/audits", {}, key="audit-7")

    def audit(state):
        (thread := threading.Thread(target=send, daemon=True)).start()
        if waits:
            thread.join()

    return chain(audit=audit)


faulty, repaired = build(False), build(True)
