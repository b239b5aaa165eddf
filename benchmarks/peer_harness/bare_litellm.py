"""The least that an agent on litellm can do: the floor for a cold start and for a read call."""

import json
import os
import sys
from pathlib import Path

import litellm

url, prompt = sys.argv[1:]
parameters = {"type": "object", "properties": {"path": {"type": "string"}}}
tools = [{"type": "function", "function": {"name": "read", "parameters": parameters}}]
messages = [{"role": "user", "content": prompt}]
while True:
    stream = litellm.completion(
        "openai/mock", messages, tools=tools, api_base=url, api_key="dummy", stream=True
    )
    deltas = [chunk.choices[0].delta for chunk in stream]
    calls = [call for delta in deltas for call in delta.tool_calls or ()]
    if not calls:
        print("".join(delta.content or "" for delta in deltas), flush=True)
        os._exit(0)  # the interpreter's slow exit is no part of the time to a reply
    messages.append(
        {"role": "assistant", "tool_calls": [call.model_dump(exclude={"index"}) for call in calls]}
    )
    for call in calls:
        text = Path(json.loads(call.function.arguments)["path"]).read_text()
        messages.append({"role": "tool", "tool_call_id": call.id, "content": text})
