"""A scripted stand-in for the Messages API on loopback, since the Claude Agent SDK has no test model."""

import json
import secrets
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def _events(answer):
    """Yield the API's stream of events for one answer, which is text, or a tool's name and its input."""
    if isinstance(answer, str):
        block, stop = {"type": "text", "text": ""}, "end_turn"
        delta = {"type": "text_delta", "text": answer}
    else:
        block = {"type": "tool_use", "id": f"toolu_{secrets.token_hex(8)}", "name": answer[0], "input": {}}
        delta, stop = {"type": "input_json_delta", "partial_json": json.dumps(answer[1])}, "tool_use"
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{secrets.token_hex(8)}", "role": "assistant", "model": "scripted", "usage": usage}
    yield {"type": "message_start", "message": {**message, "type": "message", "content": []}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}
    yield {"type": "message_stop"}


class _Handler(BaseHTTPRequestHandler):
    """Answers each request with what the server's `model` function says."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = self.server.model(request) if request.get("stream") else None
        if answer is None:
            return self.send_error(400)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in _events(answer):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
        return None

    def log_message(self, *arguments):
        """Log nothing, so that the example's output stays its own."""


@contextmanager
def offline(model, home):
    """Serve `model` on loopback, and yield an environment in which the SDK's CLI reaches nothing else.

    The server is also the CLI's proxy, and opens no tunnel. If `model(request)` gives None, that is an API
    error.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.model = model
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        try:
            yield {
                "PATH": "/usr/bin:/bin",
                "HOME": str(home),
                "TMPDIR": str(home),
                "XDG_RUNTIME_DIR": str(home),
                "CLAUDE_CODE_TMPDIR": str(home),
                "CLAUDE_CONFIG_DIR": f"{home}/.claude",
                "ANTHROPIC_BASE_URL": address,
                "ANTHROPIC_API_KEY": "offline",
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
                "CLAUDE_AGENT_SDK_SKIP_VERSION_CHECK": "1",
                "HTTP_PROXY": address,
                "HTTPS_PROXY": address,
                "NO_PROXY": "127.0.0.1",
            }
        finally:
            server.shutdown()
