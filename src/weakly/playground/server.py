"""The playground's server: three static files and one fit, on loopback only."""

import socket
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Any

from weakly.errors import WeaklyError, require
from weakly.playground import toy

HOST = "127.0.0.1"


def serve(port: int = 0, open_browser: bool = True) -> None:
    """Run the playground until interrupted. Port 0 takes any free one."""
    uvicorn = require("uvicorn", "playground")
    config = uvicorn.Config(application(), log_level="warning", lifespan="off", ws="none")
    try:
        listener = socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        raise WeaklyError(f"Can't listen on port {port}: {error}. Choose another.") from error
    with listener, suppress(KeyboardInterrupt):
        address = f"http://{HOST}:{listener.getsockname()[1]}/"
        print(f"The playground is at {address} (Ctrl-C stops it)", flush=True)
        if open_browser:
            webbrowser.open(address)
        uvicorn.Server(config).run([listener])


def application() -> Any:
    require("starlette", "playground")
    from starlette.applications import Starlette
    from starlette.middleware import Middleware
    from starlette.middleware.trustedhost import TrustedHostMiddleware
    from starlette.requests import Request
    from starlette.responses import JSONResponse
    from starlette.routing import Mount, Route
    from starlette.staticfiles import StaticFiles

    async def fit(request: Request) -> JSONResponse:
        try:
            return JSONResponse(toy.answer(await request.json()))
        except ValueError as error:  # ours, or a body that is not JSON
            return JSONResponse({"error": str(error)}, status_code=400)

    files = StaticFiles(directory=Path(__file__).parent / "static", html=True)
    return Starlette(
        routes=[Route("/fit", fit, methods=["POST"]), Mount("/", files)],
        # Another site could otherwise reach this one by pointing its own name at loopback.
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"])],
    )
