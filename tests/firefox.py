"""An ordinary Firefox, driven through WebDriver BiDi. Playwright needs a build of its own, or commands that ESR lacks.

FirefoxPage has the few methods of Playwright's Page that the review page's tests use, for CSS selectors.
"""

import json
import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from itertools import count
from types import SimpleNamespace

import pytest
from websockets.sync.client import connect

_KEYS = {"Control": "\ue009", "Shift": "\ue008", "Enter": "\ue006", "\n": "\ue006", "Space": " "}


def _preferences(closed_port, downloads):
    """No name is looked up, and whatever Firefox asks for by itself goes to a proxy of ours that refuses it."""
    preferences = {
        "network.dns.disabled": True,
        "network.trr.mode": 5,
        "network.proxy.type": 1,
        "network.proxy.failover_direct": False,
        "network.proxy.allow_bypass": False,
        "network.captive-portal-service.enabled": False,
        "network.connectivity-service.enabled": False,
        "security.fileuri.strict_origin_policy": True,  # as users have it: each file has storage of its own
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
    }
    for scheme in ("http", "ssl"):
        preferences |= {f"network.proxy.{scheme}": "127.0.0.1", f"network.proxy.{scheme}_port": closed_port}
    return "".join(f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items())


def wait_until(condition, what):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Timed out waiting for {what}"
        time.sleep(0.02)
    return result


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("firefox is not installed")
    profile, downloads = tmp_path_factory.mktemp("profile"), tmp_path_factory.mktemp("downloads")
    log = profile / "log"
    with socket.socket() as never_listening, log.open("w") as output:
        never_listening.bind(("127.0.0.1", 0))
        (profile / "user.js").write_text(_preferences(never_listening.getsockname()[1], downloads))
        command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
        process = subprocess.Popen(command, stdout=output, stderr=output)
        try:
            address = wait_until(lambda: re.search(r"ws://127\.0\.0\.1:\d+(?=\s)", log.read_text()), "Firefox to start")
            with connect(f"{address[0]}/session", proxy=None, max_size=None) as connection:
                yield Firefox(connection, downloads)
        finally:
            process.terminate()
            process.wait()


class Firefox:
    def __init__(self, connection, downloads):
        self.connection, self.downloads, self.numbers = connection, downloads, count(1)
        self.errors = []  # that pages have logged
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])

    def send(self, method, **params):
        number = next(self.numbers)
        self.connection.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self.connection.recv(60))).get("id") != number:
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]


class FirefoxPage:
    def __init__(self, browser, path):
        self.browser, self.keyboard = browser, SimpleNamespace(type=self._type, press=self._press)
        self.tab = browser.send("browsingContext.create", type="tab")["context"]
        self.set_viewport_size({"width": 1280, "height": 900})
        self._send("browsingContext.navigate", url=path.resolve().as_uri(), wait="complete")

    def _send(self, method, **params):
        return self.browser.send(method, context=self.tab, **params)

    def _run(self, script):
        answer = self.browser.send(
            "script.evaluate", expression=script, target={"context": self.tab}, awaitPromise=True
        )
        assert answer["type"] == "success", answer["exceptionDetails"]["text"]
        return answer["result"]

    def evaluate(self, script):
        return json.loads(self._run(f"JSON.stringify(({script}) ?? null)")["value"])

    def eval_on_selector(self, selector, function):
        return self.evaluate(f"({function})(document.querySelector({json.dumps(selector)}))")

    def set_viewport_size(self, size):
        self._send("browsingContext.setViewport", viewport=size)

    def reload(self):
        self._send("browsingContext.reload", wait="complete")

    def close(self):
        self._send("browsingContext.close")

    def text_content(self, selector):
        return self.eval_on_selector(selector, "node => node.textContent")

    def input_value(self, selector):
        return self.eval_on_selector(selector, "node => node.value")

    def fill(self, selector, text):
        change = f"node.value = {json.dumps(text)}, node.dispatchEvent(new Event('input'))"
        self.eval_on_selector(selector, f"node => (node.focus(), {change})")

    def select_option(self, selector, value):
        self.eval_on_selector(selector, f"node => (node.value = '{value}', node.dispatchEvent(new Event('change')))")

    def _element(self, selector):
        found = self._run(f"document.querySelector({json.dumps(selector)})")
        return {"sharedId": found["sharedId"]}

    def set_input_files(self, selector, path):
        self._send("input.setFiles", element=self._element(selector), files=[str(path)])

    def click(self, selector, click_count=1):
        self.eval_on_selector(selector, "node => node.scrollIntoView({ block: 'nearest' })")
        move = {
            "type": "pointerMove",
            "x": 0,
            "y": 0,
            "origin": {"type": "element", "element": self._element(selector)},
        }
        clicks = [{"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}] * click_count
        self._send("input.performActions", actions=[{"type": "pointer", "id": "mouse", "actions": [move, *clicks]}])

    def _keys(self, chords):
        actions = [
            {"type": kind, "value": _KEYS.get(key, key)}
            for chord in chords
            for kind, keys in (("keyDown", chord), ("keyUp", chord[::-1]))
            for key in keys
        ]
        self._send("input.performActions", actions=[{"type": "key", "id": "keyboard", "actions": actions}])

    def _type(self, text):
        self._keys([[character] for character in text])

    def _press(self, chord):
        self._keys([chord.split("+")])

    @contextmanager
    def expect_download(self):
        def finished():
            files = list(self.browser.downloads.iterdir())
            return len(files) == 1 and files[0].suffix != ".part" and files[0].stat().st_size and files[0]

        yield SimpleNamespace(
            value=SimpleNamespace(save_as=lambda path: wait_until(finished, "a download").replace(path))
        )
