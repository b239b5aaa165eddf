"""The tests' scripted model, with the Responses API that Codex speaks."""

from tests import loopback_model
from tests.loopback_model import LoopbackModel, Request


class Server(LoopbackModel):
    def __init__(self):
        super().__init__()
        self._server.RequestHandlerClass = _Handler

    def reply_to(self, request):
        reply = super().reply_to(request)
        self.requests.clear()  # a thousand growing conversations would fill the memory
        return reply


def items(request):
    """The conversation, in either format."""
    return request.body.get("input") or request.messages


def last_result(request):
    item = items(request)[-1]
    return str(item.get("output") or item.get("content"))


class _Handler(loopback_model._Handler):
    def do_POST(self):
        if not self.path.endswith("/responses"):
            super().do_POST()
            return
        request = Request(self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"])))
        self._stream(request, {"chunks": list(_events(self.server.model.reply_to(request)))})


def _events(reply):
    yield {"type": "response.created", "response": {"id": "response"}}
    for call in reply["calls"]:
        item = {"type": "function_call", "call_id": call["id"], "name": call["name"]}
        yield {"type": "response.output_item.done", "item": item | {"arguments": call["arguments"]}}
    if text := reply.get("text"):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
        yield {"type": "response.output_item.done", "item": item}
    used = reply["usage"]
    usage = {"input_tokens": used["input"], "output_tokens": used["output"]}
    usage["total_tokens"] = sum(usage.values())
    yield {"type": "response.completed", "response": {"id": "response", "usage": usage}}
