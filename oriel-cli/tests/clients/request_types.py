"""Checks request bodies against the parameter types of OpenAI's and Anthropic's SDKs.

The argument is a JSON file that lists pairs of an API's name and a body.
"""

import copy
import json
import sys

from anthropic.types import message_create_params as messages
from anthropic.types.beta import message_create_params as beta_messages
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from openai.types.chat import completion_create_params as chat
from openai.types.responses import response_create_params as responses
from pydantic import ConfigDict, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema


class Generator(GenerateJsonSchema):
    def handle_invalid_for_json_schema(self, schema, error_info):
        """A file object, which the SDKs take in the place of some texts, is never in JSON."""
        return {"not": {}}


def validator(params):
    """The APIs refuse a field that they do not know, which the types alone would let pass."""
    adapter = TypeAdapter(list[params], config=ConfigDict(arbitrary_types_allowed=True))
    schema = adapter.json_schema(schema_generator=Generator)
    for definition in schema["$defs"].values():
        is_free_form = definition.get("title", "").startswith("InputSchema")
        if "properties" in definition and not is_free_form:
            definition["additionalProperties"] = False
    return Draft202012Validator(schema)


VALIDATORS = {
    "chat": validator(chat.CompletionCreateParamsStreaming),
    "responses": validator(responses.ResponseCreateParamsStreaming),
    "anthropic": validator(messages.MessageCreateParamsStreaming),
    "anthropic beta": validator(beta_messages.MessageCreateParamsStreaming),
}


def problem(api, body):
    if "block_binding" in body.get("thinking", {}):
        api = "anthropic beta"
    return best_match(VALIDATORS[api].iter_errors([body]))


with open(sys.argv[1], encoding="utf-8") as file:
    bodies = json.load(file)
for api, body in bodies:
    if error := problem(api, body):
        sys.exit(f"{api}, {body['model']}, at {error.json_path}: {error.message[:600]}")

    # The check has to be able to fail, also deep inside a conversation.
    wrong = copy.deepcopy(body)
    wrong.get("messages", wrong.get("input"))[-1]["made_up"] = 1
    assert problem(api, wrong), f"{api} takes a field that does not exist"
print(len(bodies), "requests fit")
