#!/usr/bin/env python3
"""Scores `oriel complete` on a fixed sample of HumanEval's single-line infilling tasks.

The tasks are OpenAI's (https://github.com/openai/human-eval-infilling, MIT; Bavarian and others,
2022). One line of a function is missing, and a suggestion passes if the function's tests then do.
This runs code that a model has written, without a sandbox.
"""

from __future__ import annotations

import argparse
import gzip
import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import CHECKOUT, ask, run

PLAIN = "One line of this Python code is missing, at <MISSING>. Reply with only that line."


@dataclass(frozen=True)
class Task:
    name: str
    before: str
    after: str
    indent: str
    test: str

    def passes_with(self, line: str, folder: Path) -> bool:
        program = f"{self.before}{line}\n{self.after}\n{self.test}"
        try:
            return run([sys.executable, "-c", program], folder, {}, 5).returncode == 0
        except subprocess.TimeoutExpired:
            return False


def sample(clone: Path, part: str, count: int) -> list[Task]:
    """Even problems are for tuning and odd ones are held out, so the parts share no function."""
    with gzip.open(clone / "data" / "HumanEval-SingleLineInfilling.jsonl.gz", "rt") as file:
        rows = [json.loads(line) for line in file]
    rows = [row for row in rows if int(row["task_id"].split("/")[2]) % 2 == (part == "held-out")]
    random.Random(0).shuffle(rows)
    tasks = []
    for row in rows[:count]:
        line = row["canonical_solution"]
        indent = line[: len(line) - len(line.lstrip())]
        test = f"{row['test']}\ncheck({row['entry_point']})\n"
        tasks.append(Task(row["task_id"], row["prompt"], row["suffix"], indent, test))
    return tasks


def complete(task: Task, oriel: Callable[..., list[str]], home: Path, indent: str) -> str:
    (home / "project" / "task.py").write_text(f"{task.before}{indent}\n{task.after}")
    line = task.before.count("\n") + 1
    command = oriel("complete", f"task.py:{line}:{len(indent) + 1}")
    events = ask(command, home / "project", home, 120).events
    return indent + (str(events[-1]["text"]) if events else "")


def ask_plainly(task: Task, oriel: Callable[..., list[str]], home: Path) -> str:
    """The reply is read kindly: its first line of code, at the right indentation."""
    request = f"{PLAIN}\n\n```python\n{task.before}{task.indent}<MISSING>\n{task.after}```"
    answer = ask(oriel("run", "--agent", "universal", request), home / "project", home, 120).answer()
    fenced = re.search(r"```\w*\n(.*?)(```|$)", answer, re.DOTALL)
    return task.indent + (fenced[1] if fenced else answer).strip().split("\n")[0].strip("` ")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, help="a clone of human-eval-infilling")
    parser.add_argument("--binary", type=Path, default=CHECKOUT / "target" / "release" / "oriel")
    parser.add_argument("--model", help="PROVIDER/NAME (default: the binary's own)")
    parser.add_argument("--part", choices=("tuned", "held-out"), default="held-out")
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument(
        "--way",
        choices=("indented", "margin", "plain"),
        default="indented",
        help="the cursor stands after the line's indentation, or at the margin; or ask in a chat",
    )
    options = parser.parse_args()

    def oriel(*arguments: str) -> list[str]:
        model = ["--model", options.model] if options.model else []
        return [str(options.binary.resolve()), *arguments, "--json", *model]

    passed, times = 0, []
    for task in sample(options.clone, options.part, options.count):
        with tempfile.TemporaryDirectory() as name:
            home = Path(name).resolve()
            (home / "project").mkdir()
            start = time.monotonic()
            if options.way == "plain":
                line = ask_plainly(task, oriel, home)
            else:
                line = complete(task, oriel, home, task.indent if options.way == "indented" else "")
            times.append(time.monotonic() - start)
            is_right = task.passes_with(line, home)
        passed += is_right
        print(f"{'pass' if is_right else 'FAIL'} {task.name}: {line!r}", flush=True)
    print(f"{options.way}: {passed}/{len(times)}, median {statistics.median(times):.1f} s")
    return 0


if __name__ == "__main__":
    sys.exit(main())
