#!/usr/bin/env python3
"""Writes ai-http/models.txt, the built-in model catalogue, from the data in LiteLLM's package."""

import argparse
import datetime
import json
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

Entry = dict[str, Any]

TABLE = Path(__file__).resolve().parent.parent / "ai-http/models.txt"
DATA = "litellm/model_prices_and_context_window_backup.json"
EFFORTS = ["none", "low", "medium", "high"]
DEFAULTS_PER_SERVICE = 3
# A default has to outlast the release that names it.
MIN_LIFE = datetime.timedelta(days=90)

# The families that each service's default comes from, the best first: the maker's general model,
# not its dearest. Within a family the highest version wins, which the groups give.
FAMILIES = {
    "anthropic": [r"claude-sonnet-(\d+)(?:-(\d))?"],
    "cerebras": [r"gpt-oss-120b", r"qwen-(\d+)\.(\d+)-\d+b"],
    "deepseek": [r"deepseek-flash", r"deepseek-v(\d+)-pro"],
    "gemini": [r"gemini-(\d+)(?:\.(\d+))?-flash"],
    "groq": [r"openai/gpt-oss-120b", r"qwen/qwen(\d+)\.(\d+)-\d+b"],
    "mistral": [r"mistral-large-latest", r"mistral-medium-latest"],
    "openai": [r"gpt-(\d+)(?:\.(\d+))?-sol"],
    "openrouter": [r"openai/gpt-(\d+)(?:\.(\d+))?-sol", r"deepseek/deepseek-v(\d+)-pro"],
    "xai": [r"grok-(\d+)(?:\.(\d))?"],
}


def download(requirement: str) -> tuple[str, dict[str, Entry]]:
    """The package's version and its data. Nothing of it is installed or run."""
    with tempfile.TemporaryDirectory() as folder:
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
        subprocess.run([*pip, "--dest", folder, requirement], check=True)
        wheel = next(Path(folder).glob("*.whl"))
        with zipfile.ZipFile(wheel) as archive:
            return wheel.name.split("-")[1], json.loads(archive.read(DATA))


def price(entry: Entry) -> Entry | None:
    """Dollars for a million tokens. LiteLLM has 0 for many prices that it does not know."""
    keys = {
        "input": "input_cost_per_token",
        "output": "output_cost_per_token",
        "cached": "cache_read_input_token_cost",
        "cache_write": "cache_creation_input_token_cost",
    }
    found: Entry = {name: round(entry[key] * 1e6, 6) for name, key in keys.items() if entry.get(key)}
    if "input" not in found or "output" not in found:
        return None
    for key in entry:
        if tier := re.fullmatch(r"input_cost_per_token(_above_(\d+)k_tokens)", key):
            found["long"] = {"above": int(tier[2]) * 1000} | {
                name: round(entry.get(keys[name] + tier[1], entry[keys[name]]) / entry[keys[name]], 4)
                for name in ("input", "output")
            }
    return found


def efforts(entry: Entry) -> list[str]:
    if not entry.get("supports_reasoning"):
        return []
    if levels := entry.get("reasoning_effort_levels"):
        return [name for name in EFFORTS if name in levels]
    return [name for name in EFFORTS if entry.get(f"supports_{name}_reasoning_effort", name != "none")]


def facts(entry: Entry, today: str) -> Entry:
    ends = entry.get("deprecation_date")
    if ends and ends <= today:
        return {"ends": ends}
    found = {
        "context_window": entry.get("max_input_tokens"),
        "price": price(entry),
        "images": bool(entry.get("supports_vision")),
        "temperature": entry.get("supports_sampling_params"),
        "efforts": efforts(entry),
        "ends": ends,
    }
    return {key: value for key, value in found.items() if value is not None}


def defaults(service: str, models: dict[str, Entry], today: datetime.date) -> list[str]:
    lasts_until = (today + MIN_LIFE).isoformat()
    lasting = [name for name, it in models.items() if it.get("deprecation_date", "9") > lasts_until]
    ranked: list[str] = []
    for family in FAMILIES[service]:
        matches = [match for name in lasting if (match := re.fullmatch(family, name))]
        matches.sort(key=lambda match: [int(part or 0) for part in match.groups()], reverse=True)
        ranked += [match[0] for match in matches]
    # When a whole family is retired, the maker names what follows it.
    for name, entry in models.items():
        successor = entry.get("successor_model", "").removeprefix(f"{service}/")
        is_of_family = any(re.fullmatch(family, name) for family in FAMILIES[service])
        if is_of_family and successor in lasting and successor not in ranked:
            ranked.append(successor)
    if not ranked:
        sys.exit(f"{service} has no model left to be its default; add a family to FAMILIES")
    return ranked[:DEFAULTS_PER_SERVICE]


def rows(service: str, data: dict[str, Entry], today: datetime.date) -> list[str]:
    models = {
        key.removeprefix(f"{service}/"): entry
        for key, entry in data.items()
        if entry.get("litellm_provider") == service
        and entry.get("mode") in ("chat", "responses")
        and entry.get("supports_function_calling")
        and not key.startswith("ft:")
    }
    table = {name: facts(entry, today.isoformat()) for name, entry in sorted(models.items())}
    for rank, name in enumerate(defaults(service, models, today), 1):
        table[name]["rank"] = rank
    return [f"{service} {name} {json.dumps(it, separators=(',', ':'))}" for name, it in table.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("requirement", nargs="?", default="litellm", help="such as litellm==1.115.1")
    version, data = download(parser.parse_args().requirement)
    today = datetime.datetime.now(datetime.UTC).date()
    lines = [
        f"# Made by scripts/update_models.py on {today}. Do not edit it.",
        f"# The data is from LiteLLM {version} (github.com/BerriAI/litellm),",
        "# copyright 2023 Berri AI, under the MIT licence.",
        *(row for service in FAMILIES for row in rows(service, data, today)),
    ]
    TABLE.write_text("\n".join(lines) + "\n", encoding="utf-8")
    print("\n".join(line.split(" {")[0] for line in lines if '"rank":1' in line))


if __name__ == "__main__":
    main()
