"""A server on loopback that speaks as OpenAI and Anthropic do, for their real clients.

It calls the first tool that it is offered, and answers in words once it has a tool's result.
"""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "plain-looking-key-7f3a9c41"
HEADER = "tenant-pass-55d1e0b2"
COOKIE = "served-cookie-90c2aa17"
ANSWER = "It left on Monday."
ARGUMENTS = {"order_id": "A1"}
REFUSED = "refuse me"
REFUSAL = "Too long"


def openai_reply(request, tool, number):
    call = {"id": f"call_{number}", "type": "function", "function": {"name": tool, "arguments": json.dumps(ARGUMENTS)}}
    message = {"role": "assistant", **({"content": None, "tool_calls": [call]} if tool else {"content": ANSWER})}
    head = {"id": f"chatcmpl-{number}", "created": 1, "model": request["model"]}
    usage = {"prompt_tokens": 11, "completion_tokens": 5, "total_tokens": 16}
    end = {"index": 0, "finish_reason": "tool_calls" if tool else "stop"}
    if not request.get("stream"):
        return {**head, "object": "chat.completion", "choices": [{**end, "message": message}], "usage": usage}
    deltas = [{**message, "tool_calls": [{**call, "index": 0}]}] if tool else [{"content": each} for each in _pieces()]
    choices = [*([{"index": 0, "delta": {"role": "assistant", **delta}}] for delta in deltas), [{**end, "delta": {}}]]
    chunks = [*({"choices": each} for each in choices), {"choices": [], "usage": usage}]
    return [*(f"data: {json.dumps({**head, 'object': 'chat.completion.chunk', **c})}" for c in chunks), "data: [DONE]"]


def anthropic_reply(request, tool, number):
    use = {"type": "tool_use", "id": f"toolu_{number}", "name": tool, "input": ARGUMENTS}
    head = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": request["model"]}
    usage, end = {"input_tokens": 11, "output_tokens": 5}, {"stop_reason": "tool_use" if tool else "end_turn"}
    if not request.get("stream"):
        return {**head, **end, "content": [use if tool else {"type": "text", "text": ANSWER}], "usage": usage}
    deltas = [{"type": "text_delta", "text": each} for each in _pieces()]
    deltas = [{"type": "input_json_delta", "partial_json": json.dumps(ARGUMENTS)}] if tool else deltas
    block = {**use, "input": {}} if tool else {"type": "text", "text": ""}
    events = [
        {"type": "message_start", "message": {**head, "content": [], "usage": {**usage, "output_tokens": 0}}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": end, "usage": usage},
        {"type": "message_stop"},
    ]
    return [f"event: {event['type']}\ndata: {json.dumps(event)}" for event in events]


def _pieces():
    return ANSWER[:5], ANSWER[5:]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(request)
        self.server.headers_seen.append(str(self.headers))
        last = json.dumps(request["messages"][-1])
        if REFUSED in last:
            return self._send(400, {"type": "error", "error": {"type": "invalid_request_error", "message": REFUSAL}})
        offered = next(iter(request.get("tools", ())), None)
        is_answered = '"role": "tool"' in last or "tool_result" in last
        tool = None if is_answered or not offered else offered.get("function", offered)["name"]
        reply = anthropic_reply if self.path.endswith("/messages") else openai_reply
        return self._send(200, reply(request, tool, len(self.server.requests)))

    def _send(self, status, reply):
        is_stream = isinstance(reply, list)
        body = ("\n\n".join([*reply, ""]) if is_stream else json.dumps(reply)).encode()
        self.send_response(status)
        self.send_header("content-type", "text/event-stream" if is_stream else "application/json")
        self.send_header("content-length", str(len(body)))
        self.send_header("set-cookie", f"visit={COOKIE}")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def provider_server():
    """It has `url`, and `requests` and `headers_seen`, oldest first."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.requests, server.headers_seen, server.url = [], [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def chat_model(provider, url, **options):
    common = {"api_key": KEY, "base_url": url, "default_headers": {"x-tenant": HEADER}, "max_retries": 0, **options}
    if provider == "openai":
        from langchain_openai import ChatOpenAI

        return ChatOpenAI(model="gpt-4.1", stream_usage=True, include_response_headers=True, **common)
    from langchain_anthropic import ChatAnthropic

    return ChatAnthropic(model="claude-sonnet-4-5", **common)
