#!/usr/bin/env python3
"""Runs the client scenarios of the MCP project's conformance suite against the binary, on loopback.

    mcp-conformance.py CONFORMANCE_PROGRAM ORIEL_BINARY [SCENARIO...]

The suite starts this script again as its client. That sets the server up as a user would, and has a scripted
model call the server's first tool. It logs in whenever Oriel asks for that, with curl for a browser.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

UNSUPPORTED = {
    # Extensions of the protocol in which no user logs in.
    "auth/client-credentials-basic",
    "auth/client-credentials-jwt",
    "auth/cross-app-access-complete-flow",
    # Its server's metadata names another issuer than the one that it is served for, which RFC 8414 has clients refuse.
    "auth/2025-03-26-oauth-metadata-backcompat",
}
MAX_LOGINS = 3


class Model(BaseHTTPRequestHandler):
    """Calls the server's first tool once, and then answers."""

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        tools = [it["function"] for it in request.get("tools", []) if it["function"]["name"].startswith("suite__")]
        delta: dict[str, Any] = {"content": "Done."}
        if tools and request["messages"][-1]["role"] != "tool":
            arguments = dict.fromkeys(tools[0]["parameters"].get("required", []), 2)
            call = {"name": tools[0]["name"], "arguments": json.dumps(arguments)}
            delta = {"tool_calls": [{"index": 0, "id": "1", "type": "function", "function": call}]}
        chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": "stop"}]}
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())

    def log_message(self, *_: object) -> None:
        pass


def client(binary: str, url: str, home: Path) -> None:
    model = HTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    environment = {
        "PATH": os.environ["PATH"],
        "ORIEL_HOME": str(home / "oriel"),
        "OPENAI_BASE_URL": f"http://127.0.0.1:{model.server_port}/v1",
        "OPENAI_MODEL": "scripted",
        "BROWSER": "curl --silent --location",
    }
    (home / "work").mkdir()

    def oriel(*arguments: str, typed: str = "") -> str:
        words = [binary, *arguments]
        run = subprocess.run(
            words, check=False, cwd=home / "work", env=environment, input=typed, capture_output=True, text=True
        )
        print(run.stdout, run.stderr)
        return run.stdout + run.stderr

    oriel("mcp", "add", "suite", url)
    context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    oauth = {key: context[key] for key in ("client_id", "client_secret") if key in context}
    if os.environ.get("MCP_CONFORMANCE_SCENARIO") == "auth/basic-cimd":
        oauth["client_metadata_url"] = "https://conformance-test.local/client-metadata.json"
    with (home / "oriel/config.toml").open("a") as settings:
        settings.writelines(f"oauth.{key} = {json.dumps(value)}\n" for key, value in oauth.items())

    for _ in range(MAX_LOGINS):
        # The second line answers a form with its defaults.
        typed = "go\n2\n" if "elicitation" in os.environ.get("MCP_CONFORMANCE_SCENARIO", "") else "go\n"
        if "mcp login" not in oriel("--approval", "yolo", typed=typed):
            return
        if "Logged in" not in oriel("mcp", "login", "suite"):
            return


def main() -> None:
    if sys.argv[1] == "--client":
        with tempfile.TemporaryDirectory() as home:
            return client(sys.argv[2], sys.argv[3], Path(home))
    suite, binary, *wanted = sys.argv[1:]
    listed = subprocess.run([suite, "list", "--client"], capture_output=True, text=True, check=True).stdout
    scenarios = wanted or [name for name in re.findall(r"^ +- (\S+)", listed, re.MULTILINE) if name not in UNSUPPORTED]
    command = shlex.join([sys.executable, os.path.abspath(__file__), "--client", os.path.abspath(binary)])
    failed = []
    for name in scenarios:
        with tempfile.TemporaryDirectory() as folder:
            arguments = [suite, "client", "--command", command, "--scenario", name]
            run = subprocess.run(arguments, check=False, cwd=folder, capture_output=True, text=True)
        print("ok    " if run.returncode == 0 else "FAILED", name, flush=True)
        if run.returncode:
            failed.append(name)
            print((run.stdout + run.stderr)[-3000:])
    print(f"{len(scenarios) - len(failed)} of {len(scenarios)} scenarios pass")
    sys.exit(1 if failed or not scenarios else 0)


if __name__ == "__main__":
    main()
