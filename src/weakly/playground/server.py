"""The playground's server: static files and one fit, on loopback only."""

from pathlib import Path
from typing import Any

from weakly.base.errors import require
from weakly.pages import serving
from weakly.playground import toy


def serve(port: int = 0, open_browser: bool = True) -> None:
    """Run the playground until interrupted. Port 0 takes any free one."""
    require("uvicorn", "playground")
    app = application()
    with serving.listen(port) as listener:
        serving.run(app, listener, "playground", open_browser)


def application() -> Any:
    require("starlette", "playground")
    from starlette.applications import Starlette
    from starlette.middleware import Middleware
    from starlette.middleware.trustedhost import TrustedHostMiddleware
    from starlette.requests import Request
    from starlette.responses import JSONResponse
    from starlette.routing import Route

    async def fit(request: Request) -> JSONResponse:
        try:
            return JSONResponse(toy.answer(await request.json()))
        except ValueError as error:  # ours, or a body that is not JSON
            return JSONResponse({"error": str(error)}, status_code=400)

    files = serving.static_routes(Path(__file__).parent / "static")
    return Starlette(
        routes=[Route("/fit", fit, methods=["POST"]), *files],
        # Another site could otherwise reach this one by pointing its own name at loopback.
        middleware=[Middleware(TrustedHostMiddleware, allowed_hosts=serving.HOST_NAMES)],
    )
