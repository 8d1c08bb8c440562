"""A scripted model that speaks the three streaming APIs, on the loopback of each agent's own namespace."""

import json
import re
import socket
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FILLS = "Fills the context"  # as a call's description, it makes Claude Code compact


class Model:
    """A prompt names its job, and the request's own history tells how far the job has come."""

    def __init__(self, door):
        self.requests, self._jobs, self._servers = [], [], ExitStack()
        self._door = socket.socket(socket.AF_UNIX)
        self._door.bind(str(door))
        self._door.listen()
        threading.Thread(target=self._admit, daemon=True).start()

    def job(self, *steps, kind="job"):
        """A prompt. A step is a call, `(tool, args)`, or a list of parallel ones."""
        self._jobs.append([step if isinstance(step, list) else [step] for step in steps])
        return f"[{kind} {len(self._jobs) - 1}]"

    def answer(self, body):
        """Text, or a list of `(id, tool, args)`."""
        # In code mode Codex describes its tools in the prompt, and it asks for a title in a fixed format.
        request = json.loads(body)
        has_tools = request.get("tools") or "exec_command" in body
        if not has_tools or (request.get("text") or {}).get("format"):  # a title, or a summary
            return "Side note."
        self.requests.append(body)
        if jobs := re.findall(r"\[job (\d+)\]", body) or re.findall(r"\[subjob (\d+)\]", body):
            for place, calls in enumerate(self._jobs[int(jobs[-1])]):
                if (prefix := f"call_{jobs[-1]}_{place}_") not in body:
                    return [(f"{prefix}{n}", *call) for n, call in enumerate(calls)]
        return f"Answer {len(self.requests)}."

    def _admit(self):
        with suppress(OSError):
            while True:
                with self._door.accept()[0] as guest:
                    [descriptor] = socket.recv_fds(guest, 1, 1)[1]
                server = ThreadingHTTPServer(None, _Handler, bind_and_activate=False)
                server.socket.close()
                server.socket, server.model = socket.socket(fileno=descriptor), self
                self._servers.enter_context(server)
                self._servers.callback(server.shutdown)
                threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self._door.shutdown(socket.SHUT_RDWR)
        self._door.close()
        self._servers.close()


def _messages(answer, id):
    is_full = not isinstance(answer, str) and any(args.get("description") == FILLS for *_, args in answer)
    usage = {"input_tokens": 990_000 if is_full else 1, "output_tokens": 1}
    message = {"id": id, "type": "message", "role": "assistant", "model": "scripted", "content": []}
    yield {"type": "message_start", "message": {**message, "usage": usage}}
    if isinstance(answer, str):
        stop, blocks = "end_turn", [({"type": "text", "text": ""}, {"type": "text_delta", "text": answer})]
    else:
        stop = "tool_use"
        blocks = [
            (
                {"type": "tool_use", "id": call, "name": tool, "input": {}},
                {"type": "input_json_delta", "partial_json": json.dumps(args)},
            )
            for call, tool, args in answer
        ]
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(answer, id):
    yield {"type": "response.created", "response": {"id": id}}
    if isinstance(answer, str):
        content = [{"type": "output_text", "text": answer}]
        items = [{"type": "message", "role": "assistant", "id": id, "content": content}]
    else:
        items = [
            {"type": "custom_tool_call", "call_id": call, "name": tool, "input": args}
            if isinstance(args, str)
            else {"type": "function_call", "call_id": call, "name": tool, "arguments": json.dumps(args)}
            for call, tool, args in answer
        ]
    yield from ({"type": "response.output_item.done", "item": item} for item in items)
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    yield {"type": "response.completed", "response": {"id": id, "usage": usage}}


def _completions(answer, id):
    if isinstance(answer, str):
        stop, delta = "stop", {"content": answer}
    else:
        functions = [(call, {"name": tool, "arguments": json.dumps(args)}) for call, tool, args in answer]
        calls = [
            {"index": n, "id": c, "type": "function", "function": f} for n, (c, f) in enumerate(functions)
        ]
        stop, delta = "tool_calls", {"tool_calls": calls}
    yield {"id": id, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
    yield {"id": id, "choices": [{"index": 0, "delta": {}, "finish_reason": stop}]}


_APIS = {"/v1/messages": _messages, "/v1/responses": _responses, "/v1/chat/completions": _completions}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, model = self.rfile.read(int(self.headers["Content-Length"])).decode(), self.server.model
        with suppress(ConnectionError):  # the agent was interrupted
            if not (api := _APIS.get(self.path.partition("?")[0])):
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in api(model.answer(body), f"msg_{len(model.requests)}"):
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        return None

    def log_message(self, *arguments):
        pass
