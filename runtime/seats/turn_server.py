"""Serves one turn's tools and model on loopback, under an address that cannot be guessed and ends with the turn."""

import asyncio
import contextlib
import contextvars
import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from typing import Any

import anyio.to_thread
import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from mcp.types import CallToolResult
from starlette.applications import Starlette
from starlette.routing import Mount, Route

from ..gateway import TurnFailedError
from .chat_completions import chat_routes
from .loan import Loan
from .mcp_tools import mcp_server, refusal, result_of


@contextlib.contextmanager
def serving(loan: Loan, model: str) -> Iterator[str]:
    """Yield an address with the loan's tools under `/mcp`, and its model, by the name `model`, under `/v1`."""
    node_context, secret = contextvars.copy_context(), secrets.token_hex(24)

    async def in_thread(work: Callable[..., Any], *arguments: object) -> Any:
        return await anyio.to_thread.run_sync(node_context.copy().run, work, *arguments, abandon_on_cancel=True)

    async def call(name: str, arguments: object) -> CallToolResult:
        try:
            return result_of(await in_thread(loan.call, name, arguments))
        except Exception as error:  # noqa: BLE001 - the loan has kept it, and the turn ends with it
            return refusal(str(error) if isinstance(error, TurnFailedError) else "the run is stopping")

    sessions = StreamableHTTPSessionManager(mcp_server(loan.tools.values(), call), json_response=True, stateless=True)
    routes = [
        Route("/mcp", StreamableHTTPASGIApp(sessions)),
        Mount("/v1", routes=chat_routes(lambda prompt: in_thread(loan.ask, prompt), model)),
    ]
    app = Starlette(routes=[Mount(f"/{secret}", routes=routes)])
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, log_level="critical", lifespan="off", ws="none"))
    listener = socket.create_server(("127.0.0.1", 0))
    address = f"http://127.0.0.1:{listener.getsockname()[1]}/{secret}"

    async def serve() -> None:
        with listener:
            async with sessions.run():
                await server.serve([listener])

    # Nobody waits for this thread: it closes the port within a tenth of a second, and by then the loan has ended.
    threading.Thread(target=lambda: asyncio.run(serve()), name="turn server", daemon=True).start()
    try:
        yield address
    finally:
        app.router.routes.clear()
        server.should_exit = True
