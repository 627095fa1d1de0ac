import logging
import time
from pathlib import Path

from shop import chain

logging.basicConfig(filename="app.log", level=logging.INFO)


def append(state):
    with Path("ledger.txt").open("a") as ledger:
        ledger.write(f"{time.time()} order {state['order']}\n")


def replace(state):
    logging.info("writing")
    Path("entries").mkdir(exist_ok=True)
    Path("entries/new").write_text(f"{time.time()} order {state['order']}\n")
    Path("entries/new").replace(f"entries/{state['order']}.txt")
    return {"value": [path.name for path in Path("entries").glob("*")]}


faulty, repaired = chain(record=append), chain(record=replace)
