"""Run the web app on loopback."""

import secrets
import socket
import sys
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from cupola.batch.store import Store
from cupola.errors import CupolaError
from cupola.review.app import create_app, desk_name

HOST = "127.0.0.1"
OWN_PORTS = range(20_000, 30_000)
"""Below those that systems hand out to outgoing connections."""


def serve(store: Store, *, port: int | None, reviewer: str, masked: bool, announce: Callable[[str], None]) -> None:
    """Serve until Ctrl-C. `announce` is given the page's address, with its token. Port 0 is any free one."""
    listener = _listen(port, desk_name(store, reviewer if masked else None))
    # Accepted sockets inherit this. Without it each answer's body waits 40 ms for the header's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    # A request gives up the interpreter at every array call; while the tables are written it must get it back soon.
    sys.setswitchinterval(0.0002)
    token = secrets.token_urlsafe(24)
    app = create_app(store, token=token, reviewer=reviewer, masked=masked)
    # No access log, since addresses hold the token and patients' IDs.
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False, ws="none"))
    announce(f"http://{HOST}:{listener.getsockname()[1]}/?token={token}")
    with suppress(KeyboardInterrupt):
        server.run([listener])


def _listen(port: int | None, desk: str) -> socket.socket:
    """A desk comes back on its own port if it can, since only then can a tab that was left open save what it holds."""
    if port is None:
        with suppress(OSError):
            return socket.create_server((HOST, OWN_PORTS[int(desk, 16) % len(OWN_PORTS)]))
    try:
        return socket.create_server((HOST, port or 0))
    except OSError as error:
        raise CupolaError(f"port {port} is in use or not allowed; choose another with --port") from error
