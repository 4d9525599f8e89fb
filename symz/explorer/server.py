"""The local web server. It listens on loopback and answers only its own page."""

from __future__ import annotations

import json
import math
import os
import pickle
import re
import secrets
import socket
import threading
import webbrowser
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from symz.core.errors import BadInput
from symz.display import markup
from symz.explorer import gallery
from symz.explorer.drawing import ModelAtPoint, Position, drawing, point_of
from symz.explorer.questions import MOST_SIZE, Asked
from symz.explorer.stage import Stage
from symz.explorer.workers import WorkerLost, Workers

_LOOPBACK = "127.0.0.1"
_MOST_BYTES, _MOST_STAGES = 2**21, 64
_NUMBER = re.compile(r"-?(\d{1,30}/\d{1,30}|(\d{1,30}(\.\d{0,30})?|\.\d{1,30})(e[+-]?\d{1,3})?)", re.ASCII)
_SAFEGUARDS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_LOST = {"part": "mistake", "field": "potential", "cause": "The work on this question was cut short. Ask it again."}


class OwnPageOnly:
    """Refuses another Host, which stops DNS rebinding, and another Origin, which stops other sites' scripts."""

    def __init__(self, app: ASGIApp, port: int) -> None:
        self.app = app
        self.hosts = {f"{name}:{port}".removesuffix(":80") for name in (_LOOPBACK, "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SAFEGUARDS)
            await send(message)

        app = self.app
        if scope["type"] != "lifespan":
            headers = Headers(scope=scope)
            host = headers.get("host")
            if host not in self.hosts or headers.get("origin", f"http://{host}") != f"http://{host}":
                app = PlainTextResponse("The explorer answers only its own page.", 403)
        await app(scope, receive, guarded)


class Explorer:
    def __init__(self) -> None:
        self.workers = Workers()
        self.stages: dict[str, Stage] = {}

    async def ask(self, request: Request) -> Response:
        return StreamingResponse(self._lines(await _read(request, _asked)), media_type="application/x-ndjson")

    async def _lines(self, asked: Asked | ModelAtPoint) -> AsyncIterator[str]:
        try:
            async with aclosing(self.workers.answers(asked)) as parts:
                async for data in parts:
                    part = await run_in_threadpool(pickle.loads, data)
                    yield json.dumps(self._staged(part) if isinstance(part, Stage) else part) + "\n"
        except WorkerLost:
            yield json.dumps(_LOST) + "\n"

    def _staged(self, stage: Stage) -> dict[str, Any]:
        self.stages[key := secrets.token_hex(8)] = stage
        if len(self.stages) > _MOST_STAGES:
            del self.stages[next(iter(self.stages))]
        return {"part": "stage", "key": key, "sliders": stage.sliders}

    async def draw(self, request: Request) -> Response:
        return JSONResponse(await run_in_threadpool(drawing, *await self._placed(request)))

    async def settle(self, request: Request) -> Response:
        point = await run_in_threadpool(point_of, *await self._placed(request))
        return StreamingResponse(self._lines(point), media_type="application/x-ndjson")

    async def _placed(self, request: Request) -> tuple[Stage, Position]:
        if (stage := self.stages.get(request.path_params["key"])) is None:
            raise HTTPException(410, "Ask the question again.")
        return stage, await _read(request, lambda body: _position(body, stage))


async def _read(request: Request, shaped: Callable[[Any], Any]) -> Any:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _MOST_BYTES:
            raise HTTPException(413, "The request is too long.")
    try:
        return shaped(json.loads(body))
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError):
        raise HTTPException(400, "The request is malformed.") from None


def _asked(body: Any) -> Asked:
    sizes = {name: min(max(int(size), 1), MOST_SIZE) for name, size in body.get("sizes", {}).items()}
    # Encoding refuses anything but text, and half a surrogate pair too.
    potential, over, assume = (body.get(name, "").encode().decode() for name in ("potential", "over", "assume"))
    return Asked(potential, over, assume, sizes)


def _position(body: Any, stage: Stage) -> Position:
    def span(ends: Any) -> tuple[float, float]:
        low, high = map(float, ends)
        if not 0 < high - low < math.inf:
            raise ValueError(ends)
        return low, high

    def value(slider: dict[str, Any]) -> Fraction:
        number = Fraction(_NUMBER.fullmatch(body["values"][slider["name"]])[0])  # type: ignore[index]
        low, high = slider.get("limits", (-1e301, 1e301))
        if not low <= number <= high or (slider["step"] == 1 and number.denominator != 1):
            raise ValueError(number)
        return number

    return Position(
        {slider["name"]: value(slider) for slider in stage.sliders},
        {slider["name"]: span(body["ranges"][slider["name"]]) for slider in stage.sliders},
        [[*map(span, frame)] for frame in body.get("frames", [])],
    )


def application(port: int, when_ready: Callable[[], object] = lambda: None) -> Starlette:
    explorer = Explorer()

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        await explorer.workers.prepare()
        when_ready()
        try:
            yield
        finally:
            await explorer.workers.close()

    routes = [
        Route("/ask", explorer.ask, methods=["POST"]),
        Route("/draw/{key}", explorer.draw, methods=["POST"]),
        Route("/settle/{key}", explorer.settle, methods=["POST"]),
        Route("/lessons", lambda _: JSONResponse(gallery.lessons())),
        Route("/page.css", lambda _: FileResponse(markup.STYLE)),
        Route("/maths.ttf", lambda _: FileResponse(markup.maths_font())),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    app = Starlette(routes=routes, middleware=[Middleware(OwnPageOnly, port=port)], lifespan=lifespan)
    app.state.workers = explorer.workers
    return app


class _Server(uvicorn.Server):
    """Ends the workers first, so that no open question delays Ctrl-C."""

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        app: Any = self.config.app
        await app.state.workers.close()
        await super().shutdown(sockets)


def run(port: int, open_browser: bool) -> None:
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as fault:
        raise BadInput(
            f"Port {port} cannot be used: {os.strerror(fault.errno or 0)}. Pick another with --port."
        ) from None
    port = listener.getsockname()[1]
    address = f"http://{_LOOPBACK}:{port}/"

    def announce() -> None:
        print(f"The explorer is at {address} (Ctrl-C stops it)", flush=True)
        if open_browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    # Without this, each small answer would wait for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(application(port, announce), log_level="warning", ws="none", timeout_graceful_shutdown=2)
    with listener, suppress(KeyboardInterrupt):
        _Server(config).run([listener])
