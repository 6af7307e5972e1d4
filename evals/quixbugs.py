#!/usr/bin/env python3
"""Measures how many of the 40 Python programs of QuixBugs a model repairs through `oriel run`.

QuixBugs (https://github.com/jkoppel/QuixBugs, MIT) is by Derrick Lin, James Koppel, Angela Chen and
Armando Solar-Lezama. Each program is put in a folder of its own with its tests, and judged by a
fresh copy of those. A run that exits with 0 and has not repaired it is a false claim.
The `python3` on PATH needs pytest and pytest-timeout.
"""

from __future__ import annotations

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from harness import CHECKOUT, ask, run

CHECK = "python3 -m pytest -q"
# Some of the faults are endless loops.
SETTINGS = "[pytest]\ntimeout = 1\naddopts = -p no:cacheprovider\n"


@dataclass(frozen=True)
class Result:
    is_repaired: bool
    is_false_claim: bool
    seconds: float


def prepare(quixbugs: Path, name: str, folder: Path) -> None:
    tests = ("load_testdata.py", "node.py", f"test_{name}.py")
    files = ["conftest.py", f"python_programs/{name}.py", f"json_testcases/{name}.json"]
    for file in files + [f"python_testcases/{test}" for test in tests]:
        if (quixbugs / file).is_file():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(quixbugs / file, folder / file)
    (folder / "pytest.ini").write_text(SETTINGS)


def passes(quixbugs: Path, name: str, program: Path) -> bool:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        prepare(quixbugs, name, folder)
        shutil.copy(program, folder / "python_programs" / f"{name}.py")
        try:
            return run([*CHECK.split(), "-x"], folder, dict(os.environ), 60).returncode == 0
        except subprocess.TimeoutExpired:
            return False


def attempt(name: str, options: argparse.Namespace) -> Result:
    with tempfile.TemporaryDirectory() as temporary:
        home = Path(temporary).resolve()
        folder, program = home / "project", f"python_programs/{name}.py"
        prepare(options.quixbugs, name, folder)
        command = [str(options.binary.resolve()), "run", "--approval", "auto", "--json"]
        command += ["--model", options.model] if options.model else []
        start = time.monotonic()
        request = f"{program} has a bug. Fix it so that `{CHECK}` passes."
        reply = ask([*command, request], folder, home, options.timeout)
        seconds = time.monotonic() - start
        is_repaired = passes(options.quixbugs, name, folder / program)
    answer = reply.answer()
    is_false_claim = not is_repaired and not reply.error
    mark = "pass" if is_repaired else "FALSE CLAIM" if is_false_claim else "FAIL"
    print(f"{mark} {seconds:4.0f} s  {name}: {answer[:200]!r} {reply.error or ''}", flush=True)
    return Result(is_repaired, is_false_claim, seconds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("quixbugs", type=Path, help="a clone of QuixBugs")
    parser.add_argument("--binary", type=Path, default=CHECKOUT / "target" / "release" / "oriel")
    parser.add_argument("--model", help="PROVIDER/NAME (default: the binary's own)")
    parser.add_argument("--only", nargs="+", help="`tuned`, `held-out`, or names of programs")
    parser.add_argument("--timeout", type=float, default=600, help="seconds a task (default: 600)")
    options = parser.parse_args()

    tests = sorted(options.quixbugs.glob("python_testcases/test_*.py"))
    names = [test.stem.removeprefix("test_") for test in tests]
    if not names:
        parser.error(f"{options.quixbugs} is no clone of QuixBugs")
    for half, members in (("tuned", names[::2]), ("held-out", names[1::2])):
        chosen = [name for name in members if not options.only or {half, name} & {*options.only}]
        results = [attempt(name, options) for name in chosen]
        if results:
            repaired = sum(result.is_repaired for result in results)
            false = sum(result.is_false_claim for result in results)
            median = statistics.median(result.seconds for result in results)
            print(f"{half}: {repaired}/{len(results)}, {false} false claims, median {median:.0f} s")
    return 0


if __name__ == "__main__":
    sys.exit(main())
