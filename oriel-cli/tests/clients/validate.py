"""Checks recorded traffic against the protocol's schema, and prints each kind of message it saw.

Usage: validate.py SCHEMA FOLDER, where the folder has an `N.in` and an `N.out` for each process.
"""

import json
import sys
from pathlib import Path

from jsonschema import Draft202012Validator


def main():
    schema = json.loads(Path(sys.argv[1]).read_text())
    definitions, seen = schema["$defs"], set()

    # The schema's root lets any message pass as an extension, so each gets its method's own type.
    def check(value, method, is_response):
        [name] = [
            name
            for name, definition in definitions.items()
            if definition.get("x-method") == method and name.endswith("Response") == is_response
        ]
        check_as(name, value)

    def check_as(name, value):
        Draft202012Validator({"$defs": definitions, "$ref": f"#/$defs/{name}"}).validate(value)
        seen.add(name)

    for received in Path(sys.argv[2]).glob("*.in"):
        sides = [
            [json.loads(line) for line in path.read_text().splitlines()]
            for path in (received, received.with_suffix(".out"))
        ]
        for side, other in (sides, reversed(sides)):
            asked = {it["id"]: it["method"] for it in other if "id" in it and "method" in it}
            for message in side:
                Draft202012Validator(schema).validate(message)
                if "method" in message:
                    check(message["params"], message["method"], False)
                    seen.add(message["params"].get("update", {}).get("sessionUpdate", ""))
                elif "error" in message:
                    check_as("Error", message["error"])
                else:
                    check(message["result"], asked[message["id"]], True)
    assert "PromptResponse" in seen, "no turn was recorded"
    print("\n".join(sorted(seen)))


main()
