"""Uses `oriel serve` through OpenAI's SDK, which checks every reply against its types."""

import openai
from pydantic import BaseModel

client = openai.OpenAI(max_retries=0, _strict_response_validation=True)
QUESTION = {"role": "user", "content": "How is the weather?"}
ANSWER = "Rain, signed"


class Place(BaseModel):
    city: str


TOOL = openai.pydantic_function_tool(Place, name="weather")


def chat(messages, streamed):
    options = {"model": "default", "messages": messages, "tools": [TOOL]}
    if not streamed:
        return client.chat.completions.create(**options).choices[0].message
    with client.chat.completions.stream(**options, stream_options={"include_usage": True}) as stream:
        text = "".join(event.delta for event in stream if event.type == "content.delta")
        completion = stream.get_final_completion()
    assert completion.usage.total_tokens == 110 and text == completion.choices[0].message.content
    return completion.choices[0].message


def respond(items, streamed):
    options = {"model": "default", "input": items, "tools": [{"type": "function", **TOOL["function"]}]}
    if not streamed:
        return client.responses.create(**options, instructions="Be brief.")
    with client.responses.stream(**options) as stream:
        text = "".join(event.delta for event in stream if event.type == "response.output_text.delta")
        response = stream.get_final_response()
    assert response.usage.total_tokens == 110 and text == response.output_text
    return response


for streamed in (False, True):
    message = chat([QUESTION], streamed)
    (call,) = message.tool_calls
    assert (call.function.name, call.function.arguments) == ("weather", '{"city":"Oslo"}'), call
    result = {"role": "tool", "tool_call_id": call.id, "content": "Rain"}
    assert chat([QUESTION, message, result], streamed).content == ANSWER

    response = respond([QUESTION], streamed)
    call = response.output[-1]
    assert (call.name, call.arguments, response.output_text) == ("weather", '{"city":"Oslo"}', "Asking."), response
    result = {"type": "function_call_output", "call_id": call.call_id, "output": "Rain"}
    assert respond([QUESTION, *response.output, result], streamed).output_text == ANSWER

parsed = client.chat.completions.parse(model="default", messages=[QUESTION], response_format=Place)
assert parsed.choices[0].message.parsed == Place(city="Oslo")
assert client.responses.parse(model="default", input="Where?", text_format=Place).output_parsed == Place(city="Oslo")

try:
    client.responses.create(model="default", input="Hi", tools=[{"type": "web_search"}])
except openai.BadRequestError as error:
    assert "tools[0].type" in error.message, error.message
else:
    raise AssertionError("a tool that Oriel does not have was taken")
print("both APIs work")
