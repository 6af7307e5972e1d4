#!/usr/bin/env python3
"""Measures what tracking and the sandbox add to a command, beside `git status`, and how undo scales."""

from __future__ import annotations

import itertools
import os
import random
import statistics
import subprocess
import time

from mock_llm import Reply, Request
from scene import Scene, binary, scene

STEPS = 21
WORDS = [f"{random.Random(number).getrandbits(28):x}" for number in range(2000)]


def fill(it: Scene, files: int) -> None:
    """A repository with ten files of about 2 KB in each folder."""
    chance = random.Random(0)
    for number in range(files):
        folder = it.work / f"crate{number // 1000}" / f"part{number // 100 % 10}" / f"module{number // 10 % 10}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"file{number}.rs").write_text("\n".join(chance.choices(WORDS, k=250)))
    (it.work / ".gitignore").write_text("/target\n*.o\nbuild/\n")
    (it.work / ".env").write_text("TOKEN=made-up\n")
    time.sleep(1)  # Git reads files again that are as new as its index.
    for words in ("init -q", "add -A -- :!.env", "-c user.name=a -c user.email=a@b -c gc.auto=0 commit -qm all"):
        subprocess.run(["git", *words.split()], cwd=it.work, env=it.env, check=True)
    os.sync()


def milliseconds(it: Scene, *words: str) -> float:
    start = time.monotonic()
    subprocess.run(words, cwd=it.work, env=it.env, check=True, stdin=subprocess.DEVNULL, capture_output=True)
    return (time.monotonic() - start) * 1000


def steps(it: Scene, approval: str, replies: list[Reply]) -> list[float]:
    """For each call of one turn, the milliseconds from the request before it to the one after."""
    times: list[float] = []

    def script(request: Request) -> Reply:
        times.append(time.monotonic() * 1000)
        assert b"Error: " not in request.body and b"did not run" not in request.body, request.body[-300:]
        return replies[len(times) - 1] if len(times) <= len(replies) else Reply("Done.")

    it.mock.script = script
    milliseconds(it, it.binary, "run", "--approval", approval, "Go")
    it.mock.requests.clear()
    assert len(times) == len(replies) + 1
    return [after - before for before, after in itertools.pairwise(times)]


def commands(line: str) -> list[Reply]:
    return [Reply(tool="run_command", args={"command": line.format(step)}) for step in range(STEPS)]


def tracking(it: Scene, files: int) -> str:
    fill(it, files)
    git = statistics.median(milliseconds(it, "git", "status") for _ in range(STEPS))
    change = commands("echo {} >> notes.txt")
    first = steps(it, "yolo", change[:1])[0]
    stored = sum(path.stat().st_size for path in it.home.rglob("*") if path.is_file()) / 1e6
    # Turn about, since the machine's speed drifts.
    rounds = [[steps(it, approval, change) for approval in ("yolo", "auto")] for _ in range(3)]
    tracked, both = (statistics.median(step for it in rounds for step in it[side][1:]) for side in (0, 1))
    anew = statistics.median(it[1][0] for it in rounds)
    reader = statistics.median(steps(it, "ask", commands("echo {}"))[1:])
    cells = [git, tracked, both, reader, anew, first]
    return f"| {files:,} | " + " | ".join(f"{cell:,.0f}" for cell in cells) + f" | {stored:.0f} |"


def undoing(it: Scene, count: int) -> str:
    steps(it, "auto", [Reply(tool="write_file", args={"path": f"{n}.txt", "content": f"{n}\n"}) for n in range(count)])
    review, rewind = (milliseconds(it, it.binary, "run", "--continue", line) for line in ("/review", "/rewind 1"))
    return f"{count} edits: /review {review:.0f} ms, /rewind {rewind:.0f} ms"


def storing(it: Scene) -> str:
    chance = random.Random(0)
    rows = (f"row {row}: {chance.getrandbits(160):040x}\n" for row in range(190_000))
    (it.work / "big.txt").write_text("".join(rows))
    edits = [{"path": "big.txt", "old_text": f"row {n * 15_000}:", "new_text": "changed:"} for n in range(10)]
    steps(it, "auto", [Reply(tool="edit_file", args=edit) for edit in edits])
    stored = sum(path.stat().st_size for path in it.home.rglob("*") if path.is_file())
    return f"Ten edits of a file of {(it.work / 'big.txt').stat().st_size / 1e6:.1f} MB keep {stored / 1e6:.1f} MB"


def main() -> None:
    program = binary(__doc__)
    print("| Files | git status | Tracked | Tracked and sandboxed | A reader | A process's first | The very first | MB |")
    for files in (20, 20_000, 200_000):
        with scene(program) as it:
            it.env |= {"PATH": os.defpath, "HOME": str(it.work.parent / "user")}
            print(tracking(it, files), flush=True)
    for count in (39, 390):
        with scene(program) as it:
            print(undoing(it, count), flush=True)
    with scene(program) as it:
        print(storing(it))


if __name__ == "__main__":
    main()
