"""Who may talk to the server. These are patient data, and any web page open in the browser can reach loopback."""

import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_UPLOAD_MB = 200
MAX_JSON_BYTES = 200_000
UPLOAD_PATHS = ("/api/photographs", "/api/analyze")
TOO_LARGE = f"the file is larger than the limit of {MAX_UPLOAD_MB} MB"

LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
"""With any port, since an SSH tunnel may arrive from another."""
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Refuses foreign Host and Origin headers, a missing token and a body that is too large, before any is read.

    The token is never a cookie, since browsers send those to every port of a host.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app, self.token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        limit = MAX_UPLOAD_MB * 1_000_000 if scope["path"] in UPLOAD_PATHS else MAX_JSON_BYTES
        app: ASGIApp = RequestBodyLimitMiddleware(self.app, limit)
        if refusal := self._refusal(HTTPConnection(scope), limit):
            app = JSONResponse({"detail": refusal[1]}, refusal[0])
        return await app(scope, receive, send_with_headers)

    def _refusal(self, request: HTTPConnection, limit: int) -> tuple[int, str] | None:
        host = request.headers.get("host", "")
        if not LOOPBACK.fullmatch(host):
            return 403, "this server answers only as 127.0.0.1 or localhost"
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return 403, "this server does not answer other sites' pages"
        given = request.headers.get("authorization", "").removeprefix("Bearer ") or request.query_params.get(
            "token", ""
        )
        if not request.scope["path"].startswith("/static/") and not secrets.compare_digest(given.encode(), self.token):
            return 401, "the token is missing or out of date; open the address that `cupola review` printed"
        if int(request.headers.get("content-length", 0)) > limit:
            return 413, TOO_LARGE if limit > MAX_JSON_BYTES else "the request is too large"
        return None
