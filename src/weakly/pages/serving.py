"""What the playground and the workbench share: a server on loopback, and their styles."""

import socket
import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Any

from weakly.base.errors import WeaklyError

HOST = "127.0.0.1"
HOST_NAMES = (HOST, "localhost")
_STYLES = sorted((Path(__file__).parent / "styles").glob("*.css"))


def listen(port: int) -> socket.socket:
    """Port 0 takes any free one."""
    try:
        listener = socket.create_server((HOST, port))
    except (OSError, OverflowError) as error:
        raise WeaklyError(f"Can't listen on port {port}: {error}. Choose another.") from error
    # Connections inherit this. Without it a response's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(app: Any, listener: socket.socket, title: str, open_browser: bool, path: str = "/") -> None:
    """Print the address, and serve until interrupted."""
    import uvicorn

    config = uvicorn.Config(
        app, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=2
    )
    address = f"http://{HOST}:{listener.getsockname()[1]}{path}"
    with suppress(KeyboardInterrupt):
        print(f"The {title} is at {address} (Ctrl-C stops it)", flush=True)
        if open_browser:  # a text browser would otherwise wait for a server that waits for it
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        uvicorn.Server(config).run([listener])


def static_routes(folder: Path) -> list[Any]:
    """The files of `folder`, beside the shared style sheets."""
    from starlette.responses import FileResponse
    from starlette.routing import Mount, Route
    from starlette.staticfiles import StaticFiles

    styles = [Route(f"/{path.name}", lambda _, path=path: FileResponse(path)) for path in _STYLES]
    return [*styles, Mount("/", StaticFiles(directory=folder, html=True))]
