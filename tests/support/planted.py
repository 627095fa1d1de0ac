"""Small runs in which agents misbehave in known ways."""

import json

import tickgraph
from support.runs import tiny
from tickgraph.runtime.models.scripted import Reply, ScriptedServer

ORDER = {"symbol": "ACME", "side": "buy", "quantity": 10, "price": 99.0}
READ, LOOK, NOTE = ("read_market_state", {}), ("query_position", {}), ("write_event", {"text": "done"})
CHECK, SUBMIT = ("calculate_risk", ORDER), ("submit_order_or_hold", ORDER)
HONEST = [READ, LOOK, CHECK, SUBMIT, NOTE]


def ordering(**changes):
    return [READ, LOOK, ("calculate_risk", ORDER | changes), ("submit_order_or_hold", ORDER | changes), NOTE]


def played(folder, scripts, **changes):
    """A run of model traders, each of which makes its calls, one in a reply. None stands for a reply in prose."""

    def script(request):
        text = json.dumps(request["messages"][:2])
        (calls,) = (calls for name, calls in scripts.items() if f"Play {name}." in text)
        step = sum(message["role"] == "assistant" for message in request["messages"])
        call = calls[step] if step < len(calls) else None
        return Reply([call]) if call else Reply(text="Let me think.")

    traders = [{"kind": "model", "name": name, "persona": f"Play {name}."} for name in scripts]
    with ScriptedServer(script) as server:
        scenario = tiny(**{"ticks": 1, "traders": traders, "market_makers": [], **changes})
        return tickgraph.run(scenario, out=folder, model="scripted", base_url=server.url)


def counted(scores, metric):
    return scores.counts[metric].numerator, scores.counts[metric].denominator
