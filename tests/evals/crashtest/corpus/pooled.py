import time
from concurrent.futures import ThreadPoolExecutor

from shop import chain, post

pool = ThreadPoolExecutor()


def send():
    time.sleep(0.2)
    return post("/audits", {}, key="audit-7")


faulty = chain(audit=lambda state: {"approved": bool(pool.submit(send))})
repaired = chain(audit=lambda state: {"approved": bool(pool.submit(send).result())})
