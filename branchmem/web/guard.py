"""Turns away, before any route runs, requests that are foreign, anonymous or too large."""

from __future__ import annotations

import hmac
import re
from pathlib import Path

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from branchmem.web.failures import failure

MAX_BODY = 16 * 2**20
HEALTH = "/api/health"

# With any port, as the near end of an SSH tunnel may have another.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?", re.IGNORECASE)
_TOO_LARGE = f"the body is over the limit of {MAX_BODY // 2**20} MiB; trim tool_response"
_ANONYMOUS = (
    "the token is missing or wrong; send `Authorization: Bearer TOKEN`, "
    "or open the link that `branchmem serve` printed"
)
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_ALWAYS = Headers(
    {
        "Content-Security-Policy": _POLICY,
        "Cache-Control": "no-store",
        "Cross-Origin-Resource-Policy": "same-origin",
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
    }
).raw
_LOGIN_PAGE = Path(__file__).with_name("static") / "login.html"
_YEAR = 365 * 24 * 60 * 60


class Guard:
    """The token opens everything. The link's cookie opens the viewer's own files and no data.

    A browser sends a cookie to every port on loopback, so the cookie cannot be the token.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token
        self._pass = hmac.new(token.encode(), b"viewer", "sha256").hexdigest()
        # A name for each token, so that two servers do not log each other's browsers out.
        self._cookie = f"branchmem-{self._pass[:8]}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = HTTPConnection(scope)
        added = list(_ALWAYS)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *added]
            await send(message)

        app = self._refusal(request)
        if app is None and self._is_link(request):
            cookie = f"{self._cookie}={self._pass}; Max-Age={_YEAR}; HttpOnly; SameSite=Lax"
            added.append((b"set-cookie", cookie.encode()))
        return await (app or self._app)(scope, _limited(receive), send_with_headers)

    def _refusal(self, request: HTTPConnection) -> ASGIApp | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not _LOOPBACK.fullmatch(host):
            return failure(403, "the Host header is foreign; use 127.0.0.1 or localhost")
        if origin is not None and origin.lower() != f"http://{host.lower()}":
            return failure(403, "the Origin header is foreign; only the viewer's page may call")
        if not self._may_enter(request):
            challenge = {"WWW-Authenticate": "Bearer"}
            if request.scope["path"] == "/":
                return HTMLResponse(_LOGIN_PAGE.read_bytes(), 401, challenge)
            return failure(401, _ANONYMOUS, challenge)
        if int(request.headers.get("content-length", 0)) > MAX_BODY:
            return failure(413, _TOO_LARGE)
        return None

    def _may_enter(self, request: HTTPConnection) -> bool:
        path = request.scope["path"]
        scheme, _, shown = request.headers.get("authorization", "").partition(" ")
        if path == HEALTH or (scheme.lower() == "bearer" and _same(shown.strip(), self._token)):
            return True
        if path == "/" or path.startswith("/static/"):
            cookie = request.cookies.get(self._cookie, "")
            return _same(cookie, self._pass) or self._is_link(request)
        return False

    def _is_link(self, request: HTTPConnection) -> bool:
        at_door = request.scope["path"] == "/"
        return at_door and _same(request.query_params.get("token", ""), self._token)


def _same(shown: str, secret: str) -> bool:
    return hmac.compare_digest(shown.encode(), secret.encode())


def _limited(receive: Receive) -> Receive:
    """A body that comes in chunks declares no length, so it is counted as it arrives."""
    size = 0

    async def receive_counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > MAX_BODY:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return receive_counting
