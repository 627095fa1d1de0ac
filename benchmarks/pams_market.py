"""Decisions per CPU-second of PAMS with 1,000 FCN agents. It runs in an environment of its own, with no logger.

Arguments: the agents asked in each step, the longest time window (which is also an order's life), and the decisions.
"""

import contextlib
import io
import random
import sys
import time
import warnings

from pams.agents import FCNAgent
from pams.runners import SequentialRunner

AGENTS = 1_000


class Counted(FCNAgent):
    decisions = 0

    def submit_orders(self, markets: list[object]) -> list[object]:
        Counted.decisions += 1
        return super().submit_orders(markets)


def settings(asked: int, window: int, steps: int) -> dict[str, object]:
    session = {"sessionName": 0, "iterationSteps": steps, "maxNormalOrders": asked}
    session |= {"withOrderPlacement": True, "withOrderExecution": True, "withPrint": False}
    return {
        "simulation": {"markets": ["Market"], "agents": ["Traders"], "sessions": [session]},
        "Market": {"class": "Market", "tickSize": 0.01, "marketPrice": 100.0},
        "Traders": {
            "class": "Counted",
            "numAgents": AGENTS,
            "markets": ["Market"],
            "assetVolume": 50,
            "cashAmount": 100_000,
            "fundamentalWeight": {"expon": [1.0]},
            "chartWeight": {"expon": [0.0]},
            "noiseWeight": {"expon": [1.0]},
            "noiseScale": 0.001,
            "timeWindowSize": [max(window // 2, 1), window],
            "orderMargin": [0.0, 0.1],
        },
    }


if __name__ == "__main__":
    asked, window, decisions = map(int, sys.argv[1:])
    runner = SequentialRunner(settings(asked, window, decisions // asked), prng=random.Random(1))
    runner.class_register(Counted)
    warnings.simplefilter("ignore")  # that it rounds prices to the tick size
    began = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        runner.main()
    print(Counted.decisions / (time.process_time() - began))
