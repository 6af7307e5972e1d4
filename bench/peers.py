#!/usr/bin/env python3
"""Measures each agent's own overhead against an instant mock model. See docs/performance.md."""

from __future__ import annotations

import argparse
import json
import os
import re
import resource
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from statistics import mean, median
from typing import Any

from mock_llm import Json, Reply, Request
from rig import (
    PEERS,
    PEERS_DIR,
    STEPS,
    Box,
    Run,
    available,
    children,
    end_children,
    isolated,
    note,
    print_table,
    sandbox,
)

DELTAS = [f"w{i}" + ("\n" if i % 12 == 11 else " ") for i in range(20_000)]
SLOW = 30  # seconds; a run longer than this is not repeated
FORKED_NO_EXEC = 0x40  # such a child still shows its parent's memory

ROWS = {  # key: (label, format)
    "size": ("installed, MiB", ".1f"),
    "first": ("launch to first request, ms", ".1f"),
    "wall": ("one-shot wall, ms", ".0f"),
    "cpu": ("one-shot CPU, ms", ".1f"),
    "rss": ("one-shot peak RSS, MiB", ".1f"),
    "bytes": ("first request, bytes", ".0f"),
    "tools": ("tools offered", ".0f"),
    "side": ("side requests", ".0f"),
    "steps": ("loop steps", ".0f"),
    "step_wall": ("per step wall, ms", ".1f"),
    "step_cpu": ("per step CPU, ms", ".2f"),
    "loop_rss": ("loop peak RSS, MiB", ".0f"),
    "stream_wall": ("20k deltas wall, ms", ".0f"),
    "stream_cpu": ("20k deltas CPU, ms", ".0f"),
    "commands": ("30 sandboxed commands wall, ms", ".0f"),
    "prefix_raw": ("prefix kept, raw body, %", ".1f"),
    "prefix_prompt": ("prefix kept, prompt order, %", ".1f"),
}


def stat(pid: int) -> list[str]:
    """Fields of /proc/PID/stat from the third on."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()


def tree_rss() -> float:
    """MiB resident in the agent's process tree now, or one process's own peak if that is higher."""
    total = peak = 0
    for pid in children():
        with suppress(OSError, KeyError):  # it may have just exited
            if int(stat(pid)[6]) & FORKED_NO_EXEC:
                continue
            kib = dict(re.findall(r"(VmRSS|VmHWM):\s+(\d+)", Path(f"/proc/{pid}/status").read_text()))
            total, peak = total + int(kib["VmRSS"]), max(peak, int(kib["VmHWM"]))
    return max(total, peak) / 1024


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1000


def live_cpu() -> float:
    """CPU ms used so far by the running agent, with the children it has waited for."""
    seconds = 0.0
    for pid in children():
        with suppress(OSError):
            seconds += time.clock_gettime(~pid << 3 | 2)  # what clock_getcpuclockid(pid) returns
            seconds += sum(map(int, stat(pid)[13:15])) / os.sysconf("SC_CLK_TCK")
    return seconds * 1000


def launch(box: Box, replies: list[Reply], expect: str, *, sandboxed: bool = False) -> Run:
    """One run, given these replies in order. Raises unless the agent used them all and printed `expect`."""
    rss, done = [0.0], threading.Event()
    cpu_at: list[float] = []

    def answer(n: int, request: Request) -> Reply:
        rss.append(tree_rss())
        cpu_at.append(live_cpu())
        return replies[min(n, len(replies) - 1)]

    def sample() -> None:
        while not done.wait(0.02):
            rss.append(tree_rss())

    requests, before = box.script(answer), children_cpu()
    threading.Thread(target=sample, daemon=True).start()
    run = box.start("hi", sandboxed=sandboxed).wait()
    done.set()
    end_children()
    if run.code or expect not in run.output or len(requests) != len(replies):
        raise RuntimeError(f"exit {run.code} after {len(requests)}/{len(replies)} requests: {run.output[-400:]}")
    run.requests, run.cpu_at, run.cpu, run.rss = requests, cpu_at, children_cpu() - before, max(rss)
    return run


def prompt_order(request: Request) -> str:
    """The request as a provider's cache sees it: tools, then instructions, then messages."""
    body = request.json
    parts = [body.get("tools"), body.get("instructions"), *(body.get("messages") or body["input"])]
    return "".join(map(json.dumps, parts))


def prefix_kept(texts: list[Any]) -> float:
    return 100 * mean(len(os.path.commonprefix([a, b])) / len(a) for a, b in pairwise(texts))


def one_shot(box: Box) -> Json:
    run = launch(box, [Reply("All done.")], "All done.")
    first = run.requests[0]
    return {
        "first": (first.arrived - run.started) * 1000,
        "wall": (run.ended - run.started) * 1000,
        "cpu": run.cpu,
        "rss": run.rss,
        "bytes": len(first.body),
        "tools": len(first.json.get("tools", [])),
        "side": len(box.mock.requests) - 1,
        "tail_cpu": run.cpu - run.cpu_at[0],
        "tail_wall": (run.ended - first.answered) * 1000,
    }


def loop(box: Box) -> Json:
    notes = [note(i) for i in range(box.peer.steps)]
    run = launch(box, [box.peer.read(name) for name, _ in notes] + [Reply("All done.")], "All done.")
    requests = run.requests
    if not all(marker.encode() in request.body for (_, marker), request in zip(notes, requests[1:])):
        raise RuntimeError("a file's contents did not reach the model")
    return {
        "steps": len(notes),
        "loop_rss": run.rss,
        "step_cpu": (run.cpu_at[-1] - run.cpu_at[0]) / len(notes),
        "step_wall": mean(b.arrived - a.answered for a, b in pairwise(requests)) * 1000,
        "prefix_raw": prefix_kept([r.body for r in requests]),
        "prefix_prompt": prefix_kept([prompt_order(r) for r in requests]),
    }


def stream(box: Box) -> Json:
    run = launch(box, [Reply(DELTAS)], DELTAS[-1].strip())
    return {"stream_cpu": run.cpu - run.cpu_at[0], "stream_wall": (run.ended - run.requests[0].answered) * 1000}


def commands(box: Box) -> Json:
    """A whole turn of commands that each change a file, and fail to write into .git if they are sandboxed."""
    tool, argument = box.peer.shell
    lines = [f"echo {i} >> log.txt; touch .git/escaped 2> /dev/null; true" for i in range(STEPS)]
    replies = [Reply(tool=tool, args={argument: line}) for line in lines]
    run = launch(box, [*replies, Reply("All done.")], "All done.", sandboxed=True)
    log = box.work / "log.txt"
    if not log.exists() or len(log.read_text().split()) != STEPS or (box.work / ".git/escaped").exists():
        raise RuntimeError(f"the commands did not all run in a sandbox: {run.output[-400:]}")
    log.unlink()
    return {"commands": (run.ended - run.started) * 1000}


def installed_mib(name: str) -> float:
    path = PEERS[name].locate() if name == "oriel" else PEERS_DIR / name
    return int(subprocess.check_output(["du", "-sbD", str(path)]).split()[0]) / 2**20


def repeat(scenario: Callable[[Box], Json], box: Box, runs: int) -> Iterator[Json]:
    for _ in range(runs):
        started = time.monotonic()
        yield scenario(box)
        if time.monotonic() - started > SLOW:
            return


def measure(name: str, runs: int) -> Json:
    with sandbox(name) as box:
        version = re.search(r"\d+\.\d+\.\d+", Run(box, ["--version"]).wait().output)
        result: Json = {"version": version[0] if version else "?", "size": installed_mib(name), "partial": []}
        one_shot(box)  # warm-up: page cache and first-run set-up
        scenarios = [one_shot, loop, stream]
        if box.peer.sandboxed:
            scenarios.append(commands)
        else:
            result["commands"] = None
        for scenario in scenarios:
            try:
                samples = list(repeat(scenario, box, runs))
            except RuntimeError as error:
                print(f"{name} {scenario.__name__}: {error}", file=sys.stderr)
                continue
            result |= {key: median(s[key] for s in samples) for key in samples[0]}
            if len(samples) < runs:
                result["partial"] += samples[0]
    for kind in ("cpu", "wall"):  # net of what a one-delta answer costs from request to exit
        if f"stream_{kind}" in result:
            result[f"stream_{kind}"] -= result.get(f"tail_{kind}", 0)
    return result


def cell(result: Json, key: str, spec: str) -> str:
    if key not in result:
        return "failed"
    if result[key] is None:
        return "not run"
    return format(result[key], spec) + ("*" if key in result["partial"] else "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of: {' '.join(PEERS)} (default: all found)")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        return print(json.dumps(measure(options.worker, options.runs)))

    started, results, loads = time.monotonic(), {}, []
    for name in available(options.names):
        results[name] = isolated(__file__, name, "--runs", str(options.runs)) or {}
        loads.append(os.getloadavg()[0])
        print(f"{name}: finished at {time.monotonic() - started:.0f} s", file=sys.stderr)
    if not results:
        sys.exit("nothing to measure")
    print_table(
        [["", *(f"{name} {r.get('version', '')}" for name, r in results.items())]]
        + [[label, *(cell(r, key, spec) for r in results.values())] for key, (label, spec) in ROWS.items()]
    )
    print(
        f"\nMedians of {options.runs} (*: fewer, a run took over {SLOW} s); {os.cpu_count()} cores, "
        f"load {min(loads):.1f} to {max(loads):.1f}; took {time.monotonic() - started:.0f} s."
    )
    sys.exit(any(key not in r for r in results.values() for key in ROWS))


if __name__ == "__main__":
    main()
