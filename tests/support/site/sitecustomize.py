"""Refuses any connection or name lookup beyond loopback. Python imports this in every process that a test starts."""

import ipaddress
import sys


class OutsideConnectionError(BaseException):
    """Not an Exception, so that no retry loop or error handler can swallow it."""


def is_loopback(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host in (None, "localhost")


def guard(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if not is_loopback(host):
        raise OutsideConnectionError(f"tests may reach loopback only, not {host}")


sys.addaudithook(guard)
