"""A scripted model server on the loopback interface, in the OpenAI chat and Anthropic messages formats.

    with LoopbackModel([tool("bash", command="ls"), "All done."]) as server:
        run("safe-agent", *server.flags(), "--print", "go")
        assert "README.md" in server.requests[1].tool_results[-1]

A script is a list of replies, or a function from a `Request` to a reply. A reply is its text, or a dict:

    text, reasoning   a string (streamed a word at a time) or a list of chunks
    signature         of the reasoning, in the Anthropic format
    calls             [{"name": ..., "arguments": a dict or raw text, "id": optional}]
    finish            the finish reason, in the format's own words
    usage             {"input": N, "output": N, "cached": N}; by default a quarter of the bytes
    status, error     an HTTP error and its message (or whole body); `headers` are added to any response
    cut               close the connection before the stream's end: "abruptly" or "cleanly"
    chunks            raw `data:` payloads, sent instead of all of the above
    delay, pace       seconds before the response, and between chunks

`python -m tests.loopback_model script.json [PORT]` serves a list of replies until it is interrupted.
"""

import json
import re
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path


def tool(name, /, **arguments):
    """A reply that makes one call."""
    return {"calls": [{"name": name, "arguments": arguments}]}


def together(*replies):
    """One reply that makes the calls of several `tool` replies."""
    return {"calls": [call for reply in replies for call in reply["calls"]]}


def _text_of(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or ())


class Request:
    def __init__(self, path, headers, data):
        self.received = time.perf_counter()
        self.answered = None  # when the last byte of the reply was handed over
        self.abandoned = False  # whether the client hung up first
        self.path, self.headers, self.size = path, {k.lower(): v for k, v in headers.items()}, len(data)
        self.body = json.loads(data)
        self.messages = self.body.get("messages", [])
        self.anthropic = path.partition("?")[0].endswith("/messages")

    @property
    def system(self):
        first = [message["content"] for message in self.messages[:1] if message["role"] == "system"]
        return _text_of(self.body.get("system") or next(iter(first), ""))

    @property
    def tools(self):
        """The names of the tools on offer."""
        return [spec.get("function", spec)["name"] for spec in self.body.get("tools") or ()]

    @property
    def user_texts(self):
        texts = (_text_of(message["content"]) for message in self.messages if message["role"] == "user")
        return [text for text in texts if text]

    @property
    def tool_results(self):
        """The text of every tool result so far."""
        results = []
        for message in self.messages:
            parts = message["content"] if isinstance(message.get("content"), list) else ()
            blocks = [part for part in parts if part.get("type") == "tool_result"]
            results += [
                _text_of(b.get("content")) for b in ([message] if message["role"] == "tool" else blocks)
            ]
        return results


def _pieces(text):
    return re.findall(r"\s*\S+|\s+", text) if isinstance(text, str) else text


def _openai_events(reply, model):
    def chunk(delta, finish=None):
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return {
            "id": "chat",
            "object": "chat.completion.chunk",
            "created": 1,
            "model": model,
            "choices": [choice],
        }

    for piece in _pieces(reply.get("reasoning", "")):
        yield chunk({"role": "assistant", "reasoning_content": piece})
    for piece in _pieces(reply.get("text", "")):
        yield chunk({"role": "assistant", "content": piece})
    for index, call in enumerate(reply["calls"]):
        function = {"name": call["name"], "arguments": call["arguments"]}
        made = {"index": index, "id": call["id"], "type": "function", "function": function}
        yield chunk({"role": "assistant", "tool_calls": [made]})
    if not reply.get("cut"):
        yield chunk({}, reply.get("finish", "tool_calls" if reply["calls"] else "stop"))
        used = reply["usage"]
        usage = {"prompt_tokens": used["input"], "completion_tokens": used["output"]}
        usage["total_tokens"] = used["input"] + used["output"]
        usage["prompt_tokens_details"] = {"cached_tokens": used["cached"]}
        yield chunk({}) | {"choices": [], "usage": usage}
        yield "[DONE]"


def _anthropic_blocks(reply):
    if reply.get("reasoning"):
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in _pieces(reply["reasoning"])]
        deltas.append({"type": "signature_delta", "signature": reply.get("signature", "signed")})
        yield {"type": "thinking", "thinking": ""}, deltas
    if reply.get("text"):
        yield (
            {"type": "text", "text": ""},
            [{"type": "text_delta", "text": p} for p in _pieces(reply["text"])],
        )
    for call in reply["calls"]:
        block = {"type": "tool_use", "id": call["id"], "name": call["name"], "input": {}}
        yield block, [{"type": "input_json_delta", "partial_json": call["arguments"]}]


def _anthropic_events(reply, model):
    used = reply["usage"]
    usage = {"input_tokens": used["input"] - used["cached"], "cache_read_input_tokens": used["cached"]}
    message = {"id": "msg", "type": "message", "role": "assistant", "model": model, "content": []}
    yield {"type": "message_start", "message": message | {"usage": usage | {"output_tokens": 1}}}
    for index, (block, deltas) in enumerate(_anthropic_blocks(reply)):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    if not reply.get("cut"):
        delta = {"stop_reason": reply.get("finish", "tool_use" if reply["calls"] else "end_turn")}
        yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": used["output"]}}
        yield {"type": "message_stop"}


def _frame(event):
    name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
    data = f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n".encode()
    return b"%x\r\n%s\r\n" % (len(data), data)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        model = self.server.model
        model.fetched.append(self.path)
        page = model.pages.get(self.path)
        self._send_json(404 if page is None else 200, page or {"error": "not found"}, {})

    def do_POST(self):
        data = self.rfile.read(int(self.headers["Content-Length"]))
        if not self.path.partition("?")[0].endswith(("/chat/completions", "/messages")):
            self.do_GET()
            return
        request = Request(self.path, self.headers, data)
        reply = self.server.model.reply_to(request)
        time.sleep(reply.get("delay", 0))
        try:
            if "status" in reply:
                error = reply.get("error", "scripted error")
                body = {"type": "error", "error": {"type": "error", "message": error}}
                self._send_json(
                    reply["status"], body if isinstance(error, str) else error, reply.get("headers", {})
                )
            else:
                self._stream(request, reply)
        except OSError:
            request.abandoned = self.close_connection = True

    def _head(self, status, headers):
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        return f"HTTP/1.1 {status} Scripted\r\n{lines}\r\n".encode()

    def _send_json(self, status, body, headers):
        data = json.dumps(body).encode()
        headers = {"Content-Type": "application/json", "Content-Length": len(data), **headers}
        self.wfile.write(self._head(status, headers) + data)

    def _stream(self, request, reply):
        events = _anthropic_events if request.anthropic else _openai_events
        headers = {
            "Content-Type": "text/event-stream",
            "Transfer-Encoding": "chunked",
            **reply.get("headers", {}),
        }
        frames = [self._head(200, headers)]
        frames += map(_frame, reply.get("chunks") or events(reply, request.body.get("model", "")))
        if reply.get("cut", "cleanly") == "cleanly":
            frames.append(b"0\r\n\r\n")
        else:
            self.close_connection = True
        if pace := reply.get("pace"):
            while len(frames) > 1:
                self.wfile.write(frames.pop(0))
                time.sleep(pace)
        request.answered = time.perf_counter()
        self.wfile.write(b"".join(frames))


class _Server(ThreadingHTTPServer):
    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class LoopbackModel:
    """Serves from its creation until `close`. A list script may be extended through `.script`."""

    def __init__(self, script=(), port=0, tls=None):
        self.script = script if callable(script) else list(script)
        self.requests = []
        self.pages = {"/v1/models": {"object": "list", "data": [{"id": "mock", "object": "model"}]}}
        self.fetched = []  # the paths of requests that were not for a reply
        self._ids, self._lock = count(1), threading.Lock()
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.model = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def flags(self, model="openai/mock"):
        """The command line that points safe-agent here. An "anthropic/..." model picks the other format."""
        return ["--model", model, "--api-base", self.url]

    def configure(self, settings, model="openai/mock"):
        """The same for a `Settings`, before the client is built."""
        settings.model.name, settings.model.api_base = model, self.url

    def reply_to(self, request):
        with self._lock:
            self.requests.append(request)
            if not callable(self.script):
                reply = (
                    self.script.pop(0) if self.script else {"status": 400, "error": "The script has ended."}
                )
        if callable(self.script):
            reply = self.script(request)
        reply = {"text": reply} if isinstance(reply, str) else reply
        calls = [{"id": f"call_{next(self._ids)}", "arguments": {}} | call for call in reply.get("calls", ())]
        for call in calls:
            if not isinstance(call["arguments"], str):
                call["arguments"] = json.dumps(call["arguments"])
        usage = {"input": request.size // 4, "output": 10, "cached": 0} | reply.get("usage", {})
        return reply | {"calls": calls, "usage": usage}

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


if __name__ == "__main__":
    with LoopbackModel(json.loads(Path(sys.argv[1]).read_bytes()), *map(int, sys.argv[2:])) as served:
        print(*served.flags(), flush=True)
        threading.Event().wait()
