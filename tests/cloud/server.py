# mypy: ignore-errors
"""A loopback HTTP server that can refuse, throttle, hang and drop connections, and that logs what it is asked."""

import json
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

HANG, DROP, CUT, LOSE_ANSWER = "hang", "drop", "cut the answer short", "do it and lose the answer"
ALWAYS = 10**9


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: object
    body: bytes
    sent: int = 0  # bytes of an object's content in the answer

    @property
    def line(self):
        """Such as `POST /upload/storage/v1/b/lakes/o lake/manifest.json`. Faults match this."""
        named = re.search(rb'"name": "([^"]*)"', self.body[:2000])
        return f"{self.method} {self.path}" + (f" {named[1].decode()}" if named else "")

    @property
    def account(self):
        return self.headers.get("Authorization", "").removeprefix("Bearer ")


@dataclass
class Answer:
    content: object = b""  # bytes, or what becomes JSON
    status: int = 200
    headers: dict = field(default_factory=dict)


def refusal(status, message="Refused by the stand-in"):
    errors = [{"message": message, "domain": "global", "reason": "required"}]
    return Answer({"error": {"code": status, "message": message, "errors": errors}}, status)


@dataclass
class Fault:
    pattern: str
    action: object  # a status, one of HANG, DROP, CUT and LOSE_ANSWER, or a function to call before answering
    times: int


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://localhost:{self.server_port}"  # Beam speaks plain HTTP to this name alone.
        self.routes, self.faults, self.requests = [], [], []
        self.lock, self.stopped = threading.RLock(), threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def route(self, pattern, function):
        self.routes.append((re.compile(pattern), function))

    def fail(self, pattern, action, times=1):
        self.faults.append(fault := Fault(pattern, action, times))
        return fault

    def stop(self):
        self.stopped.set()
        self.shutdown()
        self.server_close()

    def fault_for(self, request):
        with self.lock:
            self.requests.append(request)
            for fault in self.faults:
                if fault.times and re.search(fault.pattern, request.line):
                    fault.times -= 1
                    return fault.action
        return None

    def answer(self, request):
        for pattern, function in self.routes:
            if found := pattern.fullmatch(f"{request.method} {request.path}"):
                with self.lock:
                    return function(request, *found.groups())
        return refusal(501, f"The stand-in lacks {request.line}")


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, unquote(url.path), dict(parse_qsl(url.query)), self.headers, body)
        fault = self.server.fault_for(request)
        if callable(fault):
            fault()
        if fault == HANG:
            self.server.stopped.wait()
        if fault not in (HANG, DROP):
            answer = refusal(fault) if isinstance(fault, int) else self.server.answer(request)
        request.body = body[:2000]
        self.close_connection = fault in (HANG, DROP, CUT, LOSE_ANSWER)
        if fault in (HANG, DROP, LOSE_ANSWER):
            return
        content = answer.content if isinstance(answer.content, bytes) else json.dumps(answer.content).encode()
        self.send_response(answer.status)
        for name, value in (
            {"Content-Type": "application/json", "Content-Length": len(content)} | answer.headers
        ).items():
            self.send_header(name, str(value))
        with suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(content[: len(content) // 2] if fault == CUT else content)

    do_GET = do_POST = do_PUT = do_DELETE = serve

    def log_message(self, *arguments):
        pass
