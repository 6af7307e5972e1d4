"""The table of agents, and how one is run in isolation."""

from __future__ import annotations

import fcntl
import json
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mock_llm import MODEL, Json, Mock, Reply, Request

PEERS_DIR = Path(os.environ.get("PEERS_DIR", "peers")).resolve()
KEY = "dummy-key"
STEPS = 30


@dataclass
class Peer:
    binary: str  # glob under PEERS_DIR: the native binary, not npm's Node launcher
    run: list[str]  # headless one-shot arguments; the prompt is appended
    tool: str  # read (or shell) tool; "" if the agent has no tool calls
    args: Callable[[str], Json] = lambda path: {"path": path}
    env: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)  # written under HOME; @URL@ becomes the mock's
    steps: int = STEPS
    sandboxed: list[str] = field(default_factory=list)  # like `run`, with commands in the agent's own sandbox
    shell: tuple[str, str] = ("", "")  # its tool for commands, and the argument that takes the line

    def locate(self) -> Path | None:
        if os.path.isabs(self.binary):
            return Path(self.binary) if os.path.exists(self.binary) else None
        return min(PEERS_DIR.glob(self.binary), default=None) if self.binary else None

    def read(self, path: str) -> Reply:
        """The model reply that makes this agent read a file (aider adds files the model names)."""
        return Reply(tool=self.tool, args=self.args(path)) if self.tool else Reply(f"Please add {path}")


# The one-shot flags: no approval prompts, to match oriel's `--approval yolo`.
CODEX = ["--dangerously-bypass-approvals-and-sandbox"]
OPENCODE = ["run", "--pure", "--auto"]
REASONIX = ["run", "--permission-mode", "danger-full-access"]
PI = ["--provider", "mock", "--model", MODEL, "--print"]
AIDER = [
    "--model",
    f"openai/{MODEL}",
    "--yes-always",
    "--no-analytics",
    "--no-check-update",
    "--no-pretty",
    "--no-show-release-notes",
    "--no-show-model-warnings",
    "--no-detect-urls",
    "--no-gitignore",
]
ORIEL_BIN = os.environ.get("ORIEL_BIN", "")

PEERS = {
    "oriel": Peer(
        binary=ORIEL_BIN and os.path.abspath(shutil.which(ORIEL_BIN) or ORIEL_BIN),
        run=["run", "--approval", "yolo"],
        sandboxed=["run", "--approval", "auto"],
        shell=("run_command", "command"),
        tool="read_file",
    ),
    "codex": Peer(
        binary="codex/node_modules/@openai/codex-linux-*/vendor/*/bin/codex",
        run=["exec", *CODEX],
        sandboxed=["exec", "--sandbox", "workspace-write"],
        shell=("exec_command", "cmd"),
        tool="exec_command",
        args=lambda path: {"cmd": f"cat {path}"},
        files={
            ".codex/config.toml": f"""
            model = "{MODEL}"
            model_provider = "mock"
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            otel.metrics_exporter = "none"
            features = {{ apps = false, plugins = false, remote_plugin = false, daemon_updates = false }}
            [model_providers.mock]
            name = "mock"
            base_url = "@URL@"
            env_key = "OPENAI_API_KEY"
            wire_api = "responses"
            """
        },
    ),
    "opencode": Peer(
        binary="opencode/node_modules/opencode-linux-*64/bin/opencode",
        run=OPENCODE,
        tool="read",
        args=lambda path: {"filePath": path},
        env={f"OPENCODE_DISABLE_{x}": "1" for x in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")},
        files={
            ".config/opencode/opencode.json": json.dumps(
                {
                    "model": f"mock/{MODEL}",
                    "autoupdate": False,
                    "share": "disabled",
                    "enabled_providers": ["mock"],
                    "provider": {
                        "mock": {
                            "npm": "@ai-sdk/openai-compatible",
                            "models": {MODEL: {}},
                            "options": {"baseURL": "@URL@", "apiKey": KEY},
                        }
                    },
                }
            )
        },
    ),
    "pi": Peer(
        binary="pi/node_modules/.bin/pi",
        run=PI,
        tool="read",
        env={"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"},
        files={
            ".pi/agent/models.json": json.dumps(
                {
                    "providers": {
                        "mock": {
                            "baseUrl": "@URL@",
                            "api": "openai-completions",
                            "apiKey": KEY,
                            "models": [{"id": MODEL}],
                        }
                    }
                }
            )
        },
    ),
    "reasonix": Peer(
        binary="reasonix/node_modules/@reasonix/cli-linux-*/bin/reasonix",
        run=REASONIX,
        tool="read_file",
        env={"REASONIX_TELEMETRY": "0"},
        files={
            ".reasonix/.env": f"OPENAI_API_KEY={KEY}\n",
            ".reasonix/config.toml": f"""
            config_version = 10
            default_model = "mock"
            [telemetry]
            cli_metrics = "off"
            [desktop]
            check_updates = false
            telemetry = false
            metrics = false
            [[providers]]
            name = "mock"
            kind = "openai"
            base_url = "@URL@"
            model = "{MODEL}"
            api_key_env = "OPENAI_API_KEY"
            context_window = 128000
            """,
        },
    ),
    "aider": Peer(
        binary="aider/bin/aider",
        tool="",
        steps=3,  # it stops after 3 follow-ups
        run=[*AIDER, "--message"],
        env={"LITELLM_LOCAL_MODEL_COST_MAP": "True", "BROWSER": "true"},
        files={
            ".aider.model.metadata.json": json.dumps(
                {
                    f"openai/{MODEL}": {
                        "max_input_tokens": 128000,
                        "max_output_tokens": 32000,
                        "litellm_provider": "openai",
                        "mode": "chat",
                        "input_cost_per_token": 0,
                        "output_cost_per_token": 0,
                    }
                }
            )
        },
    ),
}


def available(names: list[str]) -> list[str]:
    found = [name for name in names or PEERS if PEERS[name].locate()]
    for name in sorted(set(names or PEERS) - set(found)):
        print(f"{name}: not found, skipped (see PEERS_DIR and ORIEL_BIN)", file=sys.stderr)
    return found


def isolated(script: str, *args: str) -> Any:
    """Runs `script --worker ARGS` in new network and PID namespaces; returns the JSON it prints."""
    user = ["--map-root-user"] if os.geteuid() else []
    command = ["unshare", *user, "-n", "--pid", "--mount-proc", "--kill-child", sys.executable, "-B", script]
    done = subprocess.run([*command, "--worker", *args], stdout=subprocess.PIPE, check=False)
    return json.loads(done.stdout) if done.returncode == 0 else None


def print_table(rows: list[list[str]]) -> None:
    print("| " + " | ".join(rows[0]) + " |\n|" + "---|" * len(rows[0]))
    for row in rows[1:]:
        print("| " + " | ".join(row) + " |")


def note(i: int) -> tuple[str, str]:
    """Name of small file i, and a marker found only in its contents."""
    return f"note{i:02}.txt", f"CONTENT-{i:02}-END"


def children() -> list[int]:
    """Every other process in the worker's PID namespace, all of them started by the worker."""
    assert os.getpid() == 1
    return [int(p) for p in os.listdir("/proc") if p.isdigit() and p != "1"]


def end_children() -> None:
    while pids := children():
        for pid in pids:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        with suppress(ChildProcessError):
            os.wait()


class Run:
    """One launch of an agent."""

    requests: list[Request]
    cpu_at: list[float]
    cpu: float
    rss: float

    def __init__(self, box: Box, args: list[str]) -> None:
        self.out = tempfile.TemporaryFile(dir=box.root)  # noqa: SIM115 (`wait` reads it)
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            [str(box.peer.locate()), *args],
            cwd=box.work,
            env=box.env,
            start_new_session=True,
            stdin=subprocess.DEVNULL,
            stdout=self.out,
            stderr=self.out,
        )

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)

    def wait(self, timeout: float = 120) -> Run:
        timer = threading.Timer(timeout, self.kill)  # Popen.wait(timeout) polls, which blurs timings
        timer.start()
        self.code = self.process.wait()
        self.ended = time.monotonic()
        timer.cancel()
        self.out.seek(0)
        self.output = self.out.read().decode(errors="replace")
        return self


class Box:
    """A throw-away HOME and git workspace for one agent, wired to one mock."""

    def __init__(self, peer: Peer, root: Path, mock: Mock) -> None:
        self.peer, self.root, self.mock, self.work = peer, root, mock, root / "work"
        for name in ("home", "tmp", "work"):
            (root / name).mkdir()
        self.env = {
            "HOME": str(root / "home"),
            "TMPDIR": str(root / "tmp"),
            "PWD": str(self.work),
            "LANG": "C.UTF-8",
            "PATH": f"{PEERS_DIR / 'node/bin'}:{os.defpath}",
            "DO_NOT_TRACK": "1",
            "OPENAI_API_KEY": KEY,
            "OPENAI_BASE_URL": mock.url,
            "OPENAI_API_BASE": mock.url,
            "OPENAI_MODEL": MODEL,
            **peer.env,
        }
        for name, text in peer.files.items():
            (root / "home" / name).parent.mkdir(parents=True, exist_ok=True)
            (root / "home" / name).write_text(text.replace("@URL@", mock.url))
        for name, marker in map(note, range(STEPS)):
            (self.work / name).write_text(f"{marker}\n" + "a short line of ordinary text\n" * 10)
        for args in (
            "init -q",
            "config user.name bench",
            "config user.email bench@example.invalid",
            "add .",
            "commit -qm notes",
        ):
            subprocess.run(["git", *args.split()], cwd=self.work, env=self.env, check=True)

    def script(self, answer: Callable[[int, Request], Reply]) -> list[Request]:
        """Answers the nth agent-loop request with answer(n, request); returns the growing list of them."""
        seen: list[Request] = []
        lock = threading.Lock()

        def script(request: Request) -> Reply:
            if self.peer.tool and not request.json.get("tools"):
                return Reply("Side request")  # a session title, say
            with lock:
                n = len(seen)
                seen.append(request)
            return answer(n, request)

        self.mock.requests.clear()
        self.mock.script = script
        return seen

    def start(self, prompt: str, *, sandboxed: bool = False) -> Run:
        return Run(self, [*(self.peer.sandboxed if sandboxed else self.peer.run), prompt])


@contextmanager
def sandbox(name: str) -> Iterator[Box]:
    if os.getpid() != 1 or [n for _, n in socket.if_nameindex()] != ["lo"]:
        sys.exit("refusing to run an agent outside the namespaces made by isolated()")
    with socket.socket() as s:  # SIOCSIFFLAGS: lo up
        fcntl.ioctl(s, 0x8914, struct.pack("16sH22x", b"lo", 0x49))
    with tempfile.TemporaryDirectory(prefix="bench-") as root, Mock() as mock:
        try:
            yield Box(PEERS[name], Path(root), mock)
        finally:
            end_children()
