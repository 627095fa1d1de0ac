"""The one retry layer. Every attempt is in the journal, and every wait is announced."""

import contextlib
import json
import logging
import random
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from langchain_core.messages import AIMessage

from ...checkpoints.errors import RunError
from ...checkpoints.journal import Answer, Bill, Journal, Request
from . import replies
from .endpoint import Endpoint, Prompt, limit_in
from .failures import CHAT_API, Diagnosis, diagnose
from .fallbacks import FALLBACKS
from .finish import Failure
from .pool import Models
from .prices import bill_for
from .providers import OPENAI, likely_provider
from .reading import read_reply
from .scripted import FINGERPRINT
from .settings import TOKEN_LIMITS

FIRST_BACKOFF = 0.25
LONGEST_WAIT = 300
THROTTLED_ATTEMPTS = 10
FAILURES_TO_STOP = 5

_NOT_BILLED = Bill(0, 0, 0, 0, 0.0)
_REMEDIES = {"tools": "use JSON mode", CHAT_API: "use the Responses API"}

log = logging.getLogger("tickgraph")

OpenJournal = Callable[[], contextlib.AbstractContextManager[Journal]]


def ask_endpoint(
    models: Models, endpoint: Endpoint, request: Request, prompt: Prompt, open_journal: OpenJournal
) -> Answer:
    """Return a reply or a final failure, already journalled. Raise `RunError` for what no retry can mend."""
    with open_journal() as journal:
        # A pause at the budget, or a crash, grants no further attempts.
        failed_attempts = journal.failed_attempts(request)
    lower_limit: int | None = None
    while True:
        with endpoint.slots, contextlib.ExitStack() as in_flight:
            models.pause()
            sent = endpoint.adapt(prompt, lower_limit)
            optional = endpoint.optional_parts(sent)
            record = partial(_record, open_journal, request, endpoint, sent)
            attempt = in_flight.enter_context(models.budget.admitting(request.tick, record, models.pause))
            with open_journal():
                send = models.faults.trip("request", request.tick, endpoint.send, agent=request.agent)
            began = time.perf_counter()
            try:
                reply = read_reply(send(sent), prompt, sent, request.step)
                if kinds := endpoint.fallbacks_in(prompt, sent, reply):
                    reply.response_metadata[FALLBACKS] = kinds
                stored, bill = endpoint.redact(replies.dump(reply)), bill_for(reply, endpoint.settings)
            except Exception as error:  # noqa: BLE001 - a provider's client may raise anything on a garbled reply
                models.raise_if_grace_is_over()
                diagnosis = diagnose(error, optional, limit_in(sent))
            else:
                endpoint.failures_in_a_row = 0
                if lower_limit:
                    endpoint.keep_limit(lower_limit)
                scripted = reply.response_metadata.get("system_fingerprint") == FINGERPRINT
                with open_journal() as journal:
                    answer = journal.record_reply(attempt, stored, bill, time.perf_counter() - began, scripted=scripted)
                    return models.faults.trip("reply", request.tick, answer, agent=request.agent)

            seconds = time.perf_counter() - began
            cause = endpoint.redact(diagnosis.cause).encode(errors="replace").decode()
            if diagnosis.kind == "filtered":
                with open_journal() as journal:
                    return journal.record_reply(attempt, _refusal(cause), _NOT_BILLED, seconds, scripted=False)
            failed_attempts += not diagnosis.is_mendable
            wait = _seconds_to_wait(diagnosis, failed_attempts, endpoint)
            stop = None if wait is not None else _why_stop(diagnosis, endpoint, models)
            with open_journal() as journal:
                answer = journal.record_failure(
                    attempt, cause, seconds, waited=wait or 0, final=wait is None and not stop
                )
        if stop:
            raise RunError(f"{stop} ({cause})")
        if wait is None:
            log.warning("Tick %d, %s: the turn failed (%s).", request.tick, request.agent, cause)
            return answer
        lower_limit = diagnosis.lower_limit or lower_limit
        if not diagnosis.is_mendable:
            log.warning("Tick %d, %s: %s. Waiting %.1f s to try again.", request.tick, request.agent, cause, wait)
        elif diagnosis.parameter is None:
            log.warning("%s has no room for the reply, so its limit is now %d (%s).", request.model, lower_limit, cause)
        elif diagnosis.parameter not in endpoint.unsupported:
            endpoint.unsupported.add(diagnosis.parameter)
            remedy = _REMEDIES.get(diagnosis.parameter, "do without it")
            log.warning("%s rejects `%s`, so requests now %s (%s).", request.model, diagnosis.parameter, remedy, cause)
        models.pause(wait)
        with open_journal():
            models.faults.incidents.record(request.tick, "retry", "request", f"{request.agent}: {cause}")


def _refusal(cause: str) -> str:
    """Return a moderator's refusal of the request as a stored reply, so that it is a step like a filtered reply."""
    failure = Failure("the provider's filter refused the request", cause).describe("")
    return replies.dump(AIMessage("", response_metadata={replies.FAILURE: failure}))


def _seconds_to_wait(diagnosis: Diagnosis, failed_attempts: int, endpoint: Endpoint) -> float | None:
    """Return the seconds until the next attempt, or None if there is to be none."""
    if diagnosis.is_mendable:
        return 0.0
    attempts = endpoint.settings.attempts
    limits = {**dict.fromkeys(("transient", "garbled", "miscalled"), attempts), "throttled": THROTTLED_ATTEMPTS}
    allowed = limits.get(diagnosis.kind, 1)
    backoff = min(FIRST_BACKOFF * 2 ** (failed_attempts - 1), 30) * random.uniform(1, 1.25)
    wait = backoff if diagnosis.retry_after is None else diagnosis.retry_after
    return wait if failed_attempts < allowed and wait <= LONGEST_WAIT else None


def _why_stop(diagnosis: Diagnosis, endpoint: Endpoint, models: Models) -> str | None:
    """Return why the run must stop, as when every turn would fail, or None if only this turn need fail."""
    name, address, settings = endpoint.settings.name, endpoint.address, endpoint.settings
    journal, provider = models.journal, endpoint.provider
    expected = "an OpenAI-compatible address (most end in /v1)"
    expected = expected if provider is OPENAI else f"an address of {provider.name}'s own protocol"
    match diagnosis.kind:
        case "key":
            return f"{address} does not accept the API key. Put the right one in {settings.api_key_env}, then resume."
        case "quota":
            return f"The account at {address} has no credit left, or has used up a quota. Mend that, then resume."
        case "not_found":
            meant = likely_provider(str(name)) if address == OPENAI.address else None
            advice = f"--model {meant.name}:NAME" if meant else "--model NAME or --base-url URL"
            return f"{address} has no model {name!r}, or is not {expected}. Resume with {advice}."
        case "unreachable":
            return (
                f"Cannot connect to {address}: nothing is listening. Start the server, or resume with --base-url URL."
            )
        case "throttled":
            asked = f" for {diagnosis.retry_after:,.0f} s" if diagnosis.retry_after else ""
            return f"{address} is still limiting the rate of requests{asked}. Resume later."
        case "garbled" if not journal.has_answered(name):
            return f"{address} is not {expected}. Resume with --base-url URL."
        case "miscalled" if models.is_examined:
            return None  # it would happen again, and is the candidate's own to answer for
        case "rejected" | "too_long" if not journal.has_answered(name):
            return (
                f"{address} rejects the first request to {name}. Check the name, and the scenario's `model` settings."
            )
        case "too_long" if models.is_examined:
            return None
        case _ if models.is_examined:
            return f"{name} at {address} gives no reply. Resume when it works again, or with a longer model.timeout."
    endpoint.failures_in_a_row += 1
    if endpoint.failures_in_a_row >= FAILURES_TO_STOP:
        return f"{FAILURES_TO_STOP} calls in a row to {name} at {address} have failed. Resume when it works again."
    return None


def _record(open_journal: OpenJournal, request: Request, endpoint: Endpoint, sent: Prompt) -> int:
    recorded = as_recorded(sent, endpoint.redact)
    worst_case = _worst_case_bill(endpoint, sent, recorded)
    with open_journal() as journal:
        return journal.record_attempt(request, recorded, worst_case)


def _worst_case_bill(endpoint: Endpoint, sent: Prompt, recorded: object) -> Bill:
    """Return the bill if each character of the request were a token, and the reply as long as it may be."""
    asked = len(json.dumps([recorded, sent.tools, sent.options], default=str))
    limits = [limit for key, limit in sent.options.items() if key in TOKEN_LIMITS and isinstance(limit, int)]
    replied = max(limits, default=endpoint.max_tokens)
    usage = {"input_tokens": asked, "output_tokens": replied, "total_tokens": asked + replied}
    return bill_for(AIMessage("", usage_metadata=usage), endpoint.settings)


def as_recorded(sent: Prompt, redact: Callable[[str], str]) -> dict[str, Any]:
    """Return a prompt as the journal keeps it: its messages, and the names of its tools."""
    messages = [
        {"role": message.type, "text": redact(message.text)}
        | ({"calls": [[c["name"], c["args"]] for c in calls]} if (calls := getattr(message, "tool_calls", ())) else {})
        for message in sent.messages
    ]
    return {"messages": messages, "tools": [tool["function"]["name"] for tool in sent.tools]}
