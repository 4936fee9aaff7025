"""Lets only the user who started the UI reach it, because Dagster's webserver has no login of its own."""

import re
import secrets

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

SECRET_PARAMETER = "token"
# Any port is allowed, because an SSH tunnel may listen on a different port than the UI does.
_LOOPBACK_HOST = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:(?P<port>\d{1,5}))?", re.ASCII | re.IGNORECASE)


class Guard:
    """ASGI middleware that requires the secret. A first request has it in its URL, and later ones in a cookie."""

    def __init__(self, app: ASGIApp, secret: str) -> None:
        self._app = app
        self._secret = secret

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        respond = self._choose_responder(HTTPConnection(scope))
        await respond(scope, receive, send)

    def _choose_responder(self, request: HTTPConnection) -> ASGIApp:
        """Decide who answers the request: Dagster, the login redirect, or a refusal."""
        # Any other name in the Host header means that a site has pointed its domain at this machine (DNS rebinding).
        host = _LOOPBACK_HOST.fullmatch(request.headers.get("host", ""))
        if not host:
            return _refusal(request, "This UI answers only at 127.0.0.1 or localhost.")
        if _is_from_another_site(request):
            return _refusal(request, "This UI answers only its own pages.")

        # A browser shares cookies between ports, so each UI needs a name of its own for its cookie.
        port = host["port"] or "80"
        cookie_name = f"ghcrawl-ui-{port}"
        if self._is_secret(request.query_params.get(SECRET_PARAMETER, "")):
            # A GET comes from a browser, which is logged in. Any other request is answered at once.
            is_get = request.scope.get("method") == "GET"
            return self._login(request, cookie_name) if is_get else self._app
        if self._is_secret(request.cookies.get(cookie_name, "")):
            return self._app
        return _refusal(request, "Open the whole address that `ghcrawl ui` printed when it last started.")

    def _is_secret(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(), self._secret.encode())

    def _login(self, request: HTTPConnection, cookie_name: str) -> Response:
        """Set the cookie, and redirect to the URL without the secret, so that nobody copies it into a link."""
        response = RedirectResponse(request.url.remove_query_params(SECRET_PARAMETER), status_code=303)
        response.set_cookie(cookie_name, self._secret, httponly=True, samesite="lax")
        return response


def _is_from_another_site(request: HTTPConnection) -> bool:
    """Whether another site's page made the request, other than by a link to one of our pages.

    The cookie alone proves too little: a browser also sends it for other pages, such as those of another local port.
    """
    own_origin = f"http://{request.headers['host']}".lower()
    if request.headers.get("origin", own_origin).lower() != own_origin:
        return True
    # An image, a frame or a link sends no Origin, but Sec-Fetch-Site still says where the request comes from.
    if request.headers.get("sec-fetch-site", "none") in ("none", "same-origin"):
        return False
    # A link may open a page, but not the API, which runs a mutation even for a GET.
    opens_a_page = request.headers.get("sec-fetch-dest") == "document"
    calls_the_api = request.scope["path"].startswith("/graphql")
    return calls_the_api or not opens_a_page


def _refusal(request: HTTPConnection, reason: str) -> ASGIApp:
    if request.scope["type"] == "websocket":
        return WebSocketClose()  # Before the handshake, the server turns this into a 403.
    return PlainTextResponse(f"{reason}\n", status_code=403)
