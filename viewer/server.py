"""Serves the viewer on loopback."""

import os
import socket
from collections.abc import Callable

import uvicorn

from ..checkpoints.errors import InputError
from .app import create_app
from .landing import Landing

HOST = "127.0.0.1"
USUAL_PORT = 8425


def serve(landing: Landing, port: int | None, announce: Callable[[str], None]) -> None:
    """Serve until Ctrl-C. `announce` is given the address, with its token, once requests to it will be answered."""
    app = create_app(*landing.folders)
    with listening(port) as listener:
        first_page = landing.address(app.state.library, token=app.state.token)
        announce(f"http://{HOST}:{listener.getsockname()[1]}{first_page}")
        config = uvicorn.Config(app, log_level="error", ws="none", proxy_headers=False, timeout_graceful_shutdown=5)
        uvicorn.Server(config).run([listener])


def listening(port: int | None) -> socket.socket:
    """Return a socket on loopback. With no port named, any free one will do if the usual one is taken."""
    try:
        listener = socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listening(0)
        cause = os.strerror(error.errno or 0)
        raise InputError(f"Cannot listen on port {port}: {cause}. Choose another, or leave out --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
