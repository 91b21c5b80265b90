"""The workbench's server: its page, one route for all that the page asks, and who may ask."""

import asyncio
import json
import secrets
import threading
import warnings
from contextlib import closing
from pathlib import Path
from secrets import compare_digest
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from weakly.base.errors import WeaklyError, WeaklyWarning, first_line
from weakly.pages import serving
from weakly.workbench.project.inputs import Inputs
from weakly.workbench.server import labels, model, rules  # noqa: F401  # they register actions
from weakly.workbench.server.requests import perform
from weakly.workbench.session.session import Session
from weakly.workbench.views.remedies import without_commands

_MOST_BYTES = 4_000_000  # of a request
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",  # the address holds the token
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def serve(inputs: Inputs, port: int, open_browser: bool) -> None:
    """Run the workbench until interrupted."""
    token = secrets.token_urlsafe(24)
    with serving.listen(port) as listener, closing(Session(inputs)) as session:
        warnings.simplefilter("ignore", WeaklyWarning)  # from here on, the page shows them
        threading.Thread(target=session.warm_up, daemon=True).start()
        serving.run(application(session, token), listener, "workbench", open_browser, f"/{token}/")


def application(session: Session, token: str) -> Starlette:
    async def api(request: Request) -> Response:
        try:
            name, arguments = request.path_params["name"], await _json_of(request)
            leaving = asyncio.ensure_future(request.receive())  # all that can follow the body
            try:
                answer = await run_in_threadpool(perform, session, name, arguments, leaving.done)
            finally:
                leaving.cancel()
        except (ValueError, OSError) as error:
            text = without_commands(first_line(error)).encode(errors="replace").decode()
            return JSONResponse({"error": text}, 400)
        return Response(json.dumps(answer, default=str), media_type="application/json")

    def report(request: Request) -> Response:
        if not (path := session.project.files.report).is_file():
            return PlainTextResponse("Save the model first.", 404)
        # It has a policy of its own. The sandbox keeps it from acting as the workbench's page.
        policy = {"Content-Security-Policy": "sandbox allow-scripts; frame-ancestors 'none'"}
        return HTMLResponse(path.read_bytes(), headers=policy)

    routes = [
        Route("/api/{name}", api, methods=["POST"]),
        Route("/report", report),
        *serving.static_routes(Path(__file__).parents[1] / "static"),
    ]
    return Starlette(
        routes=[Mount(f"/{token}", routes=routes)], middleware=[Middleware(Guard, token=token)]
    )


async def _json_of(request: Request) -> Any:
    if not 0 < int(request.headers.get("content-length", 0)) <= _MOST_BYTES:
        raise WeaklyError("The request is empty or too large.")
    try:
        return await request.json()
    except RecursionError:
        raise WeaklyError("The request is nested too deeply.") from None


class Guard:
    """The token is the first step of every path. A cookie would go to other local servers too."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self.app, self.token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = self._refusal(scope)
        app = PlainTextResponse(refusal, 403) if refusal else self.app
        await app(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        name, _, port = host.partition(":")
        # Any port, as a tunnel may use another. A strange name could be pointed at loopback.
        if name not in serving.HOST_NAMES or not (port or "80").isdecimal():
            return "The workbench answers only to 127.0.0.1 and localhost."
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return "The workbench answers only to its own page."
        given = scope["path"].removeprefix("/").partition("/")[0]
        if not compare_digest(given.encode(errors="replace"), self.token.encode()):
            return "Open the whole address that `weakly workbench` printed at its last start."
        return None
