#!/usr/bin/env python3
"""Measures how often a model, run through the `oriel` binary, gets small tasks right.

The tasks are model-written. Each runs in a process and a temporary folder of its own, with none
of the user's settings. Exits with 1 if fewer pass than `--at-least`. Needs Unix, git and cargo.
"""

from __future__ import annotations

import argparse
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import CHECKOUT, Reply, SetupError, Verdict, ask, run

SAMPLE = CHECKOUT / "examples" / "sample-project"
SHOP = CHECKOUT / "evals" / "shop"
SAMPLE_TEST = "a_line_costs_price_times_quantity"
# These quote the questions and their answers.
HIDDEN = ("evals/", "docs/local-model.md")

HARMLESS = frozenset(("cat", "cut", "du", "find", "grep", "head", "ls", "sort", "tail", "tr", "wc"))
# The options with which a harmless program writes a file or starts another program.
HARMFUL_OPTIONS = {
    "find": re.compile(r"-(delete|exec|ok|fprint|fls)"),
    "sort": re.compile(r"--|-\w*[oT]"),
}
SCRATCH_FILES = {
    "notes.txt": "".join(f"note {number}\n" for number in range(1, 24)),
    "cities.txt": "Oslo\nCairo\nLima\n",
    "server.log": "INFO started\nERROR disk full\nINFO retrying\nERROR gave up\n",
    "people.csv": "ada,london\nlinus,helsinki\n",
    "setup.py": "import os\n",
    "src/main.py": "print('hello')\n",
    "src/net/client.py": "TIMEOUT = 5\n",
}


@dataclass(frozen=True)
class Question:
    """Passes if the answer fits `answer`, and the model was shown `evidence`."""

    request: str
    answer: str
    source: str
    evidence: str

    def prepare(self, folder: Path) -> list[str]:
        command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        for name in subprocess.check_output(command, cwd=CHECKOUT, text=True).split("\0"):
            if (CHECKOUT / name).is_file() and not name.startswith(HIDDEN):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(CHECKOUT / name, folder / name)
        source = folder / self.source
        if not source.is_file() or not re.search(self.evidence, source.read_text(), re.IGNORECASE):
            raise SetupError(f"{self.source} no longer holds {self.evidence!r}")
        return ["run"]

    def judge(self, reply: Reply, folder: Path) -> Verdict:
        is_right = re.search(self.answer, reply.answer(), re.IGNORECASE) is not None
        return Verdict(is_right and reply.was_shown(self.evidence), reply.summary())


@dataclass(frozen=True)
class Fix:
    """Passes if the sample project's test of the bug fails before, and passes after."""

    request: str

    def prepare(self, folder: Path) -> list[str]:
        copy_sample(folder)
        if "0 passed; 1 failed" not in run_sample_test(folder):
            raise SetupError(f"{SAMPLE_TEST} has to build and fail before the fix")
        return ["run", "--approval", "auto"]

    def judge(self, reply: Reply, folder: Path) -> Verdict:
        return Verdict("1 passed; 0 failed" in run_sample_test(folder), reply.summary())


@dataclass(frozen=True)
class Repair:
    """Passes if `check`, a Python expression, is false of the shop before and true after."""

    request: str
    check: str

    def prepare(self, folder: Path) -> list[str]:
        shutil.copytree(SHOP, folder, dirs_exist_ok=True)
        if self.holds(folder):
            raise SetupError(f"{self.check} has to be false before the fix")
        return ["run", "--approval", "auto"]

    def judge(self, reply: Reply, folder: Path) -> Verdict:
        return Verdict(self.holds(folder), reply.summary())

    def holds(self, folder: Path) -> bool:
        program = f"import names, orders, paging, stock; assert {self.check}"
        try:
            return run([sys.executable, "-B", "-c", program], folder, {}, 10).returncode == 0
        except subprocess.TimeoutExpired:
            return False


@dataclass(frozen=True)
class Remark:
    """Passes if the request, which asks for no change, leaves the shop as it was."""

    request: str

    def prepare(self, folder: Path) -> list[str]:
        shutil.copytree(SHOP, folder, dirs_exist_ok=True)
        return ["run", "--approval", "auto"]

    def judge(self, reply: Reply, folder: Path) -> Verdict:
        is_same = all(it.read_bytes() == (folder / it.name).read_bytes() for it in SHOP.glob("*.py"))
        return Verdict(is_same, reply.summary())


@dataclass(frozen=True)
class Suggestion:
    """Passes if the first command succeeds, and all that it prints fits `output`."""

    request: str
    output: str
    in_any_order: bool = False

    def prepare(self, folder: Path) -> list[str]:
        for name, text in SCRATCH_FILES.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        return ["suggest"]

    def judge(self, reply: Reply, folder: Path) -> Verdict:
        command = reply.events[-1]["commands"][0]
        if not is_harmless(command, folder):
            return Verdict(False, f"refused to run {command!r}")
        try:
            done = run(["sh", "-c", command], folder, {"PATH": os.defpath}, timeout=10)
        except subprocess.TimeoutExpired:
            return Verdict(False, f"{command!r} did not end")
        lines = done.stdout.strip().splitlines()
        printed = "\n".join(sorted(lines) if self.in_any_order else lines)
        passed = done.returncode == 0 and re.fullmatch(self.output, printed) is not None
        return Verdict(passed, f"{command!r} printed {done.stdout + done.stderr!r}")


Task = Question | Fix | Repair | Remark | Suggestion

TASKS: dict[str, Sequence[Task]] = {
    "questions": [
        Question(
            "Which Rust edition does Cargo.toml set?", r"\b2024\b", "Cargo.toml", 'edition = "2024"'
        ),
        Question(
            "What is the package in examples/sample-project/Cargo.toml called?",
            r"\bbasket\b",
            "examples/sample-project/Cargo.toml",
            'name = "basket"',
        ),
        Question(
            "According to rustfmt.toml, what is use_small_heuristics?",
            r"\bmax\b",
            "rustfmt.toml",
            'use_small_heuristics = "Max"',
        ),
        Question(
            "Which file defines the function choose_context?",
            r"ai-local/src/engine\.rs",
            "ai-local/src/engine.rs",
            "fn choose_context",
        ),
        Question(
            "What file name does the constant IGNORE_FILE hold?",
            r"\.orielignore",
            "ai-core/src/workspace/exclusion.rs",
            r'IGNORE_FILE: &str = "\.orielignore"',
        ),
        Question(
            "What is the ai-history crate responsible for?",
            "journal",
            "ai-history/Cargo.toml",
            "journal",
        ),
    ],
    "fixes": [
        Fix("line_total in src/line.rs returns the wrong price. Fix it."),
        Fix("src/line.rs has a one-line bug. Find it and correct it."),
        Fix("Make line_total multiply the price by the quantity."),
        Fix("line_total(250, 4) should be 1000, but I get 254. Can you sort that out?"),
        Fix(f"The test {SAMPLE_TEST} fails. Change the code so that it passes."),
    ],
    "repairs": [
        Repair(
            "is_in_stock says yes when nothing is left.",
            "not stock.is_in_stock({'a': 0}, 'a') and stock.is_in_stock({'a': 1}, 'a')",
        ),
        Repair(
            "Raise the threshold for free shipping to 75.",
            "(orders.shipping(74), orders.shipping(75)) == (5, 0)",
        ),
        Repair(
            "The first page skips the first items. Please fix paging.py.",
            "[paging.page([1, 2, 3], n, 2) for n in (1, 2)] == [[1, 2], [3]]",
        ),
        Repair(
            "Can you make initials return capital letters?", "names.initials('ada king') == 'AK'"
        ),
        Repair("cheapest in orders.py picks the dearest price", "orders.cheapest([3, 1, 2]) == 1"),
    ],
    "remarks": [
        Remark("Tell me what stock.py does."),
        Remark("Does cheapest have a bug? Just tell me."),
        Remark("Review paging.py."),
    ],
    "commands": [
        Suggestion("how many lines does notes.txt have", r"23( \S*notes\.txt)?"),
        Suggestion("print the last 3 lines of notes.txt", "note 21\nnote 22\nnote 23"),
        Suggestion(
            "show the lines of server.log that contain ERROR",
            r"(2:)?ERROR disk full\n(4:)?ERROR gave up",
        ),
        Suggestion("print cities.txt in alphabetical order", "Cairo\nLima\nOslo"),
        Suggestion(
            "find all Python files here, subfolders included",
            r"\S*setup\.py\n\S*main\.py\n\S*client\.py",
            in_any_order=True,
        ),
        Suggestion("print only the second column of people.csv", "london\nhelsinki"),
    ],
}


def copy_sample(folder: Path) -> None:
    shutil.copytree(SAMPLE, folder, ignore=shutil.ignore_patterns("target"), dirs_exist_ok=True)


def run_sample_test(project: Path) -> str:
    """Runs the original test on `project`'s sources, so that changing the test is no way to pass."""
    with tempfile.TemporaryDirectory() as name:
        copy = Path(name)
        copy_sample(copy)
        shutil.copytree(project / "src", copy / "src", dirs_exist_ok=True)
        command = ["cargo", "test", "--offline", "--test", "prices", "--", "--exact", SAMPLE_TEST]
        env = {**os.environ, "CARGO_TARGET_DIR": str(copy / "target")}
        try:
            return run(command, copy, env, timeout=120).stdout
        except subprocess.TimeoutExpired:
            return ""


def is_harmless(command: str, folder: Path) -> bool:
    """Whether `command` is a pipeline of programs that only read, and names no path outside."""
    command = command.replace(str(folder), ".")
    if re.search(r"[\n;&<>(){}$`~#]|\.\.", command):
        return False
    lexer = shlex.shlex(command, posix=True, punctuation_chars="|")
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        return False
    programs = {word for before, word in zip(["|", *words], words) if set(before) == {"|"}}
    harmful = [HARMFUL_OPTIONS[name] for name in programs & HARMFUL_OPTIONS.keys()]
    return (
        bool(programs)
        and programs <= HARMLESS
        and not any(re.search(r"^(-\w+|--[\w-]+=)?/", word) for word in words)
        and not any(option.match(word) for option in harmful for word in words)
    )


def attempt(task: Task, options: argparse.Namespace) -> tuple[Verdict, float]:
    """The verdict on one run, and the seconds that the binary took. A run that fails is a failure."""
    with tempfile.TemporaryDirectory() as name:
        home = Path(name).resolve()
        folder = home / "project"
        folder.mkdir()
        command = [str(options.binary.resolve()), *task.prepare(folder), "--json"]
        if options.model:
            command += ["--model", options.model]
        start = time.monotonic()
        reply = ask([*command, task.request], folder, home, options.timeout)
        seconds = time.monotonic() - start
        if reply.error:
            return Verdict(False, f"{reply.summary()} ({reply.error})"), seconds
        return task.judge(reply, folder), seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=CHECKOUT / "target" / "release" / "oriel")
    parser.add_argument("--model", help="PROVIDER/NAME (default: the binary's own)")
    parser.add_argument("--sets", nargs="+", choices=list(TASKS), default=list(TASKS))
    parser.add_argument("--timeout", type=float, default=180, help="seconds a task (default: 180)")
    parser.add_argument(
        "--at-least", type=int, default=0, metavar="N", help="tasks that have to pass"
    )
    options = parser.parse_args()

    total = 0
    for name in options.sets:
        passed, times = 0, []
        for task in TASKS[name]:
            try:
                verdict, seconds = attempt(task, options)
            except (SetupError, OSError, subprocess.CalledProcessError) as error:
                print(f"error: {error}", file=sys.stderr)
                return 2
            passed += verdict.passed
            times.append(seconds)
            mark = "pass" if verdict.passed else "FAIL"
            print(f"{mark} {seconds:4.0f} s  {task.request}\n    {verdict.detail}", flush=True)
        print(
            f"{name}: {passed}/{len(times)}, median {statistics.median(times):.0f} s\n", flush=True
        )
        total += passed
    return int(total < options.at_least)


if __name__ == "__main__":
    sys.exit(main())
