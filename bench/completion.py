#!/usr/bin/env python3
"""Measures Oriel's own share of a completion's latency, through `oriel lsp`.

The share is the time from the editor's keystroke until the model server has the request, plus the
time from the server's reply until the editor has it, less the pause that Oriel is set to wait for. The
workspace is this checkout, with its index built and six other files open.
"""

from __future__ import annotations

import argparse
import json
import os
import socket
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import IO, Any

CHECKOUT = Path(__file__).resolve().parent.parent
CHOICE = {"delta": {"content": "some_name"}, "finish_reason": "stop"}
EVENTS = f"data: {json.dumps({'choices': [CHOICE]})}\n\ndata: [DONE]\n\n"
REPLY = (
    f"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ncontent-length: {len(EVENTS)}\r\n\r\n"
    + EVENTS
).encode()


def frame(method: str, params: dict[str, Any], number: int | None = None) -> bytes:
    message = {"jsonrpc": "2.0", "method": method, "params": params}
    body = json.dumps(message if number is None else {**message, "id": number}).encode()
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def read_body(stream: IO[bytes]) -> bytes:
    """The body of an HTTP or LSP message."""
    length = 0
    while line := stream.readline().strip():
        if line.lower().startswith(b"content-length:"):
            length = int(line.split(b":")[1])
    return stream.read(length)


def measure(
    binary: Path, pause_ms: int, settings: str, rounds: int
) -> tuple[list[float], list[float]]:
    """Milliseconds for completions from the model, and for those that come from the cache."""
    sources = sorted(CHECKOUT.glob("*/src/**/*.rs"), key=lambda it: -it.stat().st_size)
    with tempfile.TemporaryDirectory() as home, socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        config = f"model = 'mock/big'\nproviders.mock.base_url = '{url}'\n{settings}\n"
        (Path(home) / "config.toml").write_text(config + f"completion.debounce_ms = {pause_ms}\n")
        env, pipe = {"ORIEL_HOME": home, "PATH": os.defpath}, subprocess.PIPE
        subprocess.run([binary, "index"], cwd=CHECKOUT, env=env, check=True, capture_output=True)
        with subprocess.Popen([binary, "lsp"], env=env, stdin=pipe, stdout=pipe) as server:
            assert server.stdin and server.stdout
            requests, answers = server.stdin, server.stdout

            def send(message: bytes) -> None:
                requests.write(message)
                requests.flush()

            send(frame("initialize", {"rootUri": CHECKOUT.as_uri(), "capabilities": {}}, 0))
            read_body(answers)
            for path in reversed(sources[:7]):
                opened = {"uri": path.as_uri(), "languageId": "rust", "text": path.read_text()}
                send(frame("textDocument/didOpen", {"textDocument": opened}))

            def keystroke(line: int, column: int, typed: str) -> bytes:
                document, at = {"uri": sources[0].as_uri()}, {"line": line, "character": column}
                change = {"range": {"start": at, "end": at}, "text": typed}
                asked = {"textDocument": document, "position": {**at, "character": column + 1}}
                return frame(
                    "textDocument/didChange", {"textDocument": document, "contentChanges": [change]}
                ) + frame("textDocument/inlineCompletion", asked, 1)

            fresh, cached, model = [], [], None
            for line in range(20, 20 + rounds):
                first, second = keystroke(line, 0, " "), keystroke(line, 1, "s")
                time.sleep(0.02)
                start = time.perf_counter()
                send(first)
                model = model or listener.accept()[0].makefile("rwb")
                read_body(model)  # type: ignore[arg-type]
                model.write(REPLY)
                model.flush()
                assert b"some_name" in read_body(answers)
                middle = time.perf_counter()
                send(second)
                assert b'"ome_name' in read_body(answers)
                fresh.append((middle - start) * 1000 - pause_ms)
                cached.append((time.perf_counter() - middle) * 1000)
    return fresh, cached


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=CHECKOUT / "target" / "release" / "oriel")
    parser.add_argument("--rounds", type=int, default=100)
    options = parser.parse_args()
    binary = options.binary.resolve()
    typing, cached = measure(binary, 200, "", options.rounds)
    rows = {
        "typing": typing,
        "typing through": cached,
        "no pause": measure(binary, 0, "", options.rounds)[0],
        "no pause or index": measure(binary, 0, "completion.index = false", options.rounds)[0],
    }
    for name, times in rows.items():
        median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
        print(f"{name:<20}median {median:.2f} ms, 95th percentile {slow:.2f} ms")


if __name__ == "__main__":
    main()
