"""A review server in this process whose requests a test can delay or fail, and a grader who sits before its page."""

import asyncio
import re
import secrets
import socket
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import pytest
import uvicorn
from cohorts import until
from starlette.responses import Response
from tabs import SECONDS

from cupola.review.app import create_app

IN_BOTH = pytest.mark.parametrize("grader", ["chromium", "firefox"], indirect=True)
SAVES, PICTURES, UPLOADS = r"PUT .*/review", r"GET .*/image", r"POST /api/photographs$"
DROP = """const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(arguments[1])], arguments[0]));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));"""


@dataclass(eq=False)
class Trouble:
    kind: str
    pattern: str
    met: int = 0

    def wait(self):
        until(lambda: self.met, SECONDS)


class Server:
    def __init__(self, store):
        self.store, self._troubles, self._port, self._thread = store, [], 0, None

    def start(self, reviewer="AB", **options):
        """Again on the same port, with a new token."""
        token, listener = secrets.token_hex(8), socket.create_server(("127.0.0.1", self._port))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._port = listener.getsockname()[1]
        self.address = f"http://127.0.0.1:{self._port}/?token={token}"
        self._app = create_app(self.store, token=token, reviewer=reviewer, **options)
        config = uvicorn.Config(self._serve, interface="asgi3", lifespan="off", log_level="warning", ws="none")
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],))
        self._thread.start()

    def stop(self):
        self._server.should_exit = True
        self._thread.join()

    @contextmanager
    def trouble(self, kind, pattern):
        """Meanwhile the requests that match are `held`, `failed`, or carried out but left `unanswered`."""
        self._troubles.append(trouble := Trouble(kind, pattern))
        try:
            yield trouble
        finally:
            self._troubles.remove(trouble)

    async def _serve(self, scope, receive, send):
        async def lose(_):
            pass

        for trouble in list(self._troubles):
            if re.match(trouble.pattern, f"{scope['method']} {scope['path']}"):
                if trouble.kind == "unanswered":
                    await self._app(scope, receive, lose)
                trouble.met += 1
                if trouble.kind != "held":
                    return await Response(status_code=503)(scope, receive, send)
                while trouble in self._troubles:
                    await asyncio.sleep(0.005)
        return await self._app(scope, receive, send)

    def said(self):
        """Every verdict and note that stands, as {id: (verdict, cause, note)}, for a folder with one grader."""
        readings = {entry.id: entry.result.readings for entry, _, _ in self.store.entries()}
        said = {id: (one.verdict, one.cause, one.note) for id, standing in readings.items() for one in standing}
        return {id: one for id, one in said.items() if any(one)}

    def comes_to_hold(self, said):
        with suppress(AssertionError):
            until(lambda: self.said() == said, SECONDS)
        assert self.said() == said, self.said()


class Grader:
    """A tab, with the steps that are particular to the review page."""

    def __init__(self, tab, server):
        self.tab, self.server = tab, server

    def __getattr__(self, name):
        return getattr(self.tab, name)

    def open(self, id, query=""):
        self.goto(f"{self.server.address}{query}#{id}")
        self.sees(id)

    def sees(self, id):
        """Wait until this photograph is on screen and takes verdicts."""
        here = "document.getElementById('sheet').href.includes(arguments[0])"
        self.wait(f"{here} && !document.body.classList.contains('loading')", f"/photographs/{id}/")

    def on_screen(self, point):
        script = """const {x, y} = new DOMPoint(...arguments[0]).matrixTransform(
            document.getElementById('view').getScreenCTM()); return [x, y]"""
        return self.run(script, [float(value) for value in point])

    def pins(self):
        return self.run("return document.getElementById('pin-rims').getAttribute('d')").count("M")

    def on_next_photograph(self, *keys):
        """Have these keys pressed in the very moment that the photograph changes."""
        script = """const keys = arguments[0], title = document.getElementById('title'), before = title.textContent;
            const watcher = new MutationObserver(() => {
                if (title.textContent === before) return;
                watcher.disconnect();
                for (const key of keys) document.body.dispatchEvent(new KeyboardEvent('keydown', {key, bubbles: true}));
            });
            watcher.observe(title, {childList: true});"""
        self.run(script, list(keys))

    def choose(self, name, value):
        script = """const field = document.querySelector(`#filters [name=${arguments[0]}]`);
            field.value = arguments[1]; field.dispatchEvent(new Event('input', {bubbles: true}))"""
        self.run(script, name, value)
