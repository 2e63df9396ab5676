"""One way to drive a page with real keys and pointers: Chromium through Playwright, Firefox through Marionette."""

import json
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from cohorts import until
from programs import LAPTOP, program, watched_page

SECONDS = 60


class Tab:
    """A browser gives `goto`, `reload`, `run`, `press` and `point`."""

    def wait(self, condition, *arguments):
        return until(lambda: self.run(f"return {condition}", *arguments), SECONDS)

    def text(self, selector):
        script = """const node = document.querySelector(arguments[0]);
            return node?.matches('input, select, textarea') ? node.value : node?.innerText"""
        return self.run(script, selector) or ""

    def shows(self, selector, text):
        try:
            until(lambda: text in self.text(selector), SECONDS)
        except AssertionError:
            raise AssertionError(f"{selector} shows {self.text(selector)!r}, not {text!r}") from None

    def type(self, text):
        self.press(*text)

    def click(self, selector, kind="mouse"):
        middle = """const node = document.querySelector(arguments[0]), box = node?.getBoundingClientRect();
            return box?.width && !node.disabled && [box.x + box.width / 2, box.y + box.height / 2]"""
        self.tap(until(lambda: self.run(middle, selector), SECONDS), kind)

    def tap(self, at, kind="mouse"):
        self.point(kind, ("down", at), ("up", at))

    def drag(self, start, end, kind="mouse", *, release=True):
        way = [("move", [a + (b - a) * step / 4 for a, b in zip(start, end, strict=True)]) for step in range(1, 5)]
        self.point(kind, ("down", start), *way, *[("up", end)] * release)


class ChromiumTab(Tab):
    def __init__(self, page):
        self.page, self.protocol = page, page.context.new_cdp_session(page)
        self.goto, self.reload = page.goto, page.reload

    def run(self, script, *arguments):
        return self.page.evaluate(f"(given) => (function () {{ {script} }})(...given)", list(arguments))

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def point(self, kind, *steps):
        for action, (x, y) in steps:
            if kind == "touch":
                self.touch(
                    {"down": "touchStart", "move": "touchMove", "up": "touchEnd"}[action], *[(x, y)] * (action != "up")
                )
            else:
                type = {"down": "mousePressed", "move": "mouseMoved", "up": "mouseReleased"}[action]
                held = {"button": "left", "buttons": int(action != "up"), "clickCount": 1, "pointerType": kind}
                self.protocol.send("Input.dispatchMouseEvent", {"type": type, "x": x, "y": y} | held)

    def touch(self, type, *fingers):
        points = [{"x": x, "y": y, "id": id} for id, (x, y) in enumerate(fingers)]
        self.protocol.send("Input.dispatchTouchEvent", {"type": type, "touchPoints": points})


@contextmanager
def chromium_tab(browser, **options):
    with watched_page(browser, **options) as page:
        yield ChromiumTab(page)


KEYS = {"Enter": "\ue006", "Escape": "\ue00c", "Tab": "\ue004", "ArrowDown": "\ue015", "Backspace": "\ue003"}
PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "dom.ipc.processPrelaunch.enabled": False}


class FirefoxTab(Tab):
    """Marionette's messages are JSON arrays, each after its length and a colon."""

    def __init__(self, connection):
        self._stream = connection.makefile("rwb")
        self._receive()
        self.call("NewSession")
        self.call("SetWindowRect", width=LAPTOP["width"], height=LAPTOP["height"] + 100)

    def _receive(self):
        length = b""
        while (byte := self._stream.read(1)) not in b":":
            length += byte
        return json.loads(self._stream.read(int(length)))

    def call(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error
        return result

    def goto(self, url):
        self.call("Navigate", url=url)

    def reload(self):
        self.call("Refresh")

    def run(self, script, *arguments):
        return self.call("ExecuteScript", script=script, args=list(arguments))["value"]

    def press(self, *keys):
        actions = [{"type": type, "value": KEYS.get(key, key)} for key in keys for type in ("keyDown", "keyUp")]
        self.call("PerformActions", actions=[{"type": "key", "id": "keys", "actions": actions}])

    def point(self, kind, *steps):
        actions = []
        for action, (x, y) in steps:
            if action != "up":
                actions.append({"type": "pointerMove", "x": round(x), "y": round(y)})
            if action != "move":
                actions.append({"type": f"pointer{action.title()}", "button": 0})
        source = {"type": "pointer", "id": kind, "parameters": {"pointerType": kind}, "actions": actions}
        self.call("PerformActions", actions=[source])


@contextmanager
def firefox():
    path = program("firefox-esr")
    with TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items()]
        Path(profile, "user.js").write_text("".join(lines))
        command = [path, "--headless", "--marionette", "--no-remote", "--profile", profile]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            try:
                file = Path(profile, "MarionetteActivePort")
                port = until(lambda: file.exists() and file.read_text().strip())
                with socket.create_connection(("127.0.0.1", int(port)), 3 * SECONDS) as connection:
                    yield FirefoxTab(connection)
            finally:
                process.terminate()
