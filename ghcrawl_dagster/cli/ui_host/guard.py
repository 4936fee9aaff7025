"""Lets only the user who started the UI reach it. Dagster's webserver has no login of its own."""

import re
import secrets

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

SECRET_PARAMETER = "token"
# Any port is allowed, because an SSH tunnel may listen on another one than ours.
_LOOPBACK_HOST = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:(?P<port>\d{1,5}))?", re.ASCII | re.IGNORECASE)


class Guard:
    """ASGI middleware. The first request has the secret in its address, and later ones have it in a cookie."""

    def __init__(self, app: ASGIApp, secret: str) -> None:
        self._app = app
        self._secret = secret

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        respond = self._responder(HTTPConnection(scope))
        await respond(scope, receive, send)

    def _responder(self, request: HTTPConnection) -> ASGIApp:
        # Another name in Host means that a site has pointed its own domain at this machine.
        host = _LOOPBACK_HOST.fullmatch(request.headers.get("host", ""))
        if not host:
            return _refusal(request, "This UI answers only at 127.0.0.1 or localhost.")
        if _is_from_another_site(request):
            return _refusal(request, "This UI answers only its own pages.")

        # A browser shares cookies between ports, so each UI needs a name of its own for its cookie.
        cookie = f"ghcrawl-ui-{host['port'] or 80}"
        if self._is_secret(request.query_params.get(SECRET_PARAMETER, "")):
            is_page = request.scope.get("method") == "GET"
            return self._login(request, cookie) if is_page else self._app
        if self._is_secret(request.cookies.get(cookie, "")):
            return self._app
        return _refusal(request, "Open the whole address that `ghcrawl ui` printed when it last started.")

    def _is_secret(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(), self._secret.encode())

    def _login(self, request: HTTPConnection, cookie: str) -> Response:
        """The redirect takes the secret out of the address bar, from where it would be copied into links."""
        response = RedirectResponse(request.url.remove_query_params(SECRET_PARAMETER), status_code=303)
        response.set_cookie(cookie, self._secret, httponly=True, samesite="lax")
        return response


def _is_from_another_site(request: HTTPConnection) -> bool:
    """A browser adds our cookie to the requests of other pages too, such as those of another port on localhost."""
    own_origin = f"http://{request.headers['host']}".lower()
    if request.headers.get("origin", own_origin).lower() != own_origin:
        return True
    # An image, a frame or a link sends no Origin, but the browser still says where the request comes from.
    if request.headers.get("sec-fetch-site", "none") in ("none", "same-origin"):
        return False
    # A link may open a page, but not the API, which runs a mutation even for a GET.
    opens_a_page = request.headers.get("sec-fetch-dest") == "document"
    return not opens_a_page or request.scope["path"].startswith("/graphql")


def _refusal(request: HTTPConnection, reason: str) -> ASGIApp:
    if request.scope["type"] == "websocket":
        return WebSocketClose()  # Before the handshake, the server turns this into a 403.
    return PlainTextResponse(f"{reason}\n", status_code=403)
