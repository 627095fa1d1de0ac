import queue
import threading
import time

from shop import chain, post

outbox = queue.Queue()


def deliver():
    while body := outbox.get():
        time.sleep(0.2)
        post("/audits", body, key="audit-7")
        outbox.task_done()


threading.Thread(target=deliver, daemon=True).start()
faulty = chain(audit=lambda state: outbox.put({"order": 7}))
repaired = chain(audit=lambda state: outbox.put({"order": 7}) or outbox.join())
