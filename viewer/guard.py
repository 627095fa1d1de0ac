"""Who may ask. Any web page can make a browser call a port on loopback, so being there is not enough."""

import os
import re
import secrets
from pathlib import Path
from urllib.parse import parse_qsl

from starlette.exceptions import HTTPException
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response

from .assets import policy
from .query import changed

MAX_FORM_BYTES = 2**18

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE)
_SOCKETS = Path("/proc/net/tcp")
_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class RequestGuard(BaseHTTPMiddleware):
    """Refuses other hosts, origins and users, and gives every response the security headers."""

    async def dispatch(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        """Return the page that a request asks for, a refusal, or the redirect that takes its token."""
        host = request.headers.get("host", "")
        response: Response
        if not _LOOPBACK.fullmatch(host):
            response = PlainTextResponse("The viewer answers only as 127.0.0.1 or localhost.", 403)
        elif request.headers.get("origin", f"http://{host}") != f"http://{host}":
            response = PlainTextResponse("The viewer answers only its own pages.", 403)
        elif request.method == "GET" and _is_token(request, request.query_params.get("token")):
            # The token moves to a cookie, so that a link copied from the address bar does not carry it.
            response = RedirectResponse("/" + changed(request, token=None).lstrip("/"), 303)
            response.set_cookie(_cookie(request), request.app.state.token, httponly=True, samesite="lax")
        elif not token_for(request) and _is_another_user(request):
            response = PlainTextResponse("Open the full address that tickgraph view printed, with its token.", 403)
        else:
            response = await call_next(request)
        response.headers["Content-Security-Policy"] = policy()
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response


def token_for(request: Request) -> str | None:
    """Return the token, for the forms of a browser that has already shown it."""
    given = request.cookies.get(_cookie(request))
    return given if _is_token(request, given) else None


async def authorised_form(request: Request) -> dict[str, str]:
    """Return a request's form if it holds the token. A cookie is not enough, and nothing else reads a body."""
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MAX_FORM_BYTES:
            raise HTTPException(413, f"A form may hold {MAX_FORM_BYTES // 1024} kB. Nothing was changed.")
    form = dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))
    form = request.state.form = {name: value.replace("\r\n", "\n") for name, value in form.items()}
    if not _is_token(request, form.get("token")):
        advice = "Open the full address that tickgraph view printed, with its token, which is new at each start."
        raise HTTPException(403, f"Nothing was changed. {advice}")
    return form


def _is_another_user(request: Request) -> bool:
    """Return whether the client's socket belongs to another user of this machine. Only Linux says whose it is."""
    if not (_SOCKETS.exists() and request.client and request.scope.get("server")):
        return False
    ends = (f":{request.client.port:04X}", f":{request.scope['server'][1]:04X}")
    tables = (table.read_text(encoding="ascii") for table in _SOCKETS.parent.glob("tcp*") if table.is_file())
    rows = (line.split() for text in tables for line in text.splitlines()[1:])
    owners = {int(row[7]) for row in rows if (row[1][-5:], row[2][-5:]) == ends}
    return bool(owners - {os.getuid(), 0})


def _is_token(request: Request, given: str | None) -> bool:
    return secrets.compare_digest((given or "").encode(errors="replace"), request.app.state.token.encode())


def _cookie(request: Request) -> str:
    """A browser shares cookies among a host's ports, and two viewers may be open."""
    return f"tickgraph-{request.url.port}"
