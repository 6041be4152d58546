"""A loopback server that misbehaves on request, and the two hosts that run JavaScript from it."""

import contextlib
import json
import mimetypes
import shutil
import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

HERE = Path(__file__).parent
FAULTY_FILES = ("params_shard_1.bin", "model.onnx.data")


class Server(ThreadingHTTPServer):
    """Serves `root` as /PATH, and also as /via/NAME/FAULT/PATH, which /log/NAME then lists.

    FAULT is "none", "together" (no shard is sent until three are wanted), or what befalls one
    shard: "short", "long", "corrupt", "cut", "stall", "404" or "503", plus "-once" if only once.
    The page /isolated.html may use threads.
    """

    def __init__(self, root: Path) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.root = root
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.logs: dict[str, list[str]] = defaultdict(list)
        self.barrier = threading.Barrier(3, timeout=20)


class Handler(BaseHTTPRequestHandler):
    server: Server

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_GET(self) -> None:
        parts = self.path.split("/")[1:]
        if parts[0] == "log":
            return self.reply(json.dumps(self.server.logs[parts[1]]).encode(), "none")
        fault = "none"
        if parts[0] == "via":
            _, name, fault, *parts = parts
            log = self.server.logs[name]
            is_cured = fault.endswith("-once") and parts[-1] in log
            log.append(parts[-1])
            if fault == "together" and parts[-1].endswith(".bin"):
                self.server.barrier.wait()
            if is_cured or parts[-1] not in FAULTY_FILES:
                fault = "none"
        file = self.server.root.joinpath(*parts)
        if ".." in parts or not file.is_file():
            return self.send_error(404)
        with contextlib.suppress(ConnectionError):
            self.reply(file.read_bytes(), fault.removesuffix("-once"))

    def reply(self, body: bytes, fault: str) -> None:
        if fault.isdigit():
            return self.send_error(int(fault))
        if fault == "short":
            body = body[:-1]
        elif fault == "long":
            body += b"\0"
        elif fault == "corrupt":
            body = body[:-1] + bytes([body[-1] ^ 1])
        self.send_response(200)
        self.send_header("Content-Type", mimetypes.guess_type(self.path)[0] or "text/plain")
        self.send_header("Content-Length", str(len(body)))
        if self.path != "/blank.html":
            self.send_header("Cross-Origin-Opener-Policy", "same-origin")
            self.send_header("Cross-Origin-Embedder-Policy", "require-corp")
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault in ("cut", "stall") else body)
        if fault == "stall":
            self.rfile.read(1)  # Until the client gives up.


@contextlib.contextmanager
def serve(root: Path, build: Path, models: Path) -> Iterator[Server]:
    """Serves `root`, to which it adds the package, the models and this folder's scripts."""
    (root / "tensorrt-web").symlink_to(build.resolve() / "web/package")
    (root / "models").symlink_to(models.resolve())
    for page in ("blank.html", "isolated.html"):
        (root / page).write_text("<!doctype html><title>tensorrt</title>")
    for script in HERE.glob("*.mjs"):
        shutil.copy(script, root)
    with Server(root) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextlib.contextmanager
def chromium() -> Iterator[Any]:
    """A profile on disk, since a private one keeps its Cache API in a small amount of memory."""
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as profile:
        browser = playwright.chromium.launch_persistent_context(
            profile,
            executable_path=shutil.which("chromium"),
            args=[
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                "--enable-unsafe-webgpu",  # SwiftShader stands in for a GPU.
            ],
            viewport={"width": 860, "height": 680},
        )
        try:
            yield browser
        finally:
            browser.close()


def call_in_page(page: Any, server: Server, script: str, function: str, *arguments: Any) -> Any:
    """Calls a function that a script of this folder exports, with the server's URL first."""
    if not page.url.startswith(server.url):
        page.goto(server.url + "blank.html")
    return page.evaluate(
        """async ([url, script, name, args]) => Promise.race([
          (await import(url + script))[name](url, ...args),
          new Promise((_, reject) => setTimeout(reject, 300_000, new Error("timed out"))),
        ])""",
        [server.url, script, function, list(arguments)],
    )
