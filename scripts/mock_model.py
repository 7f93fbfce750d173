"""A stand-in for the model APIs that Claude Code and Codex stream from.

It answers "pong N" to a prompt of N lines. A prompt with SLOW takes two seconds; one with TOUCH gets a shell command
that needs the user's approval.
"""

import json
import time
from http.server import BaseHTTPRequestHandler
from typing import Any

Event = dict[str, Any]
COMMAND = "touch approved"


def last_prompt(messages: list[Event]) -> str:
    """The newest text of the user's that starts one of our prompts, or nothing once a tool has answered."""
    for message in reversed(messages):
        content = message.get("content") or []
        for block in reversed([{"text": content}] if isinstance(content, str) else content):
            if block.get("type") == "tool_result":
                return ""
            if message.get("role") == "user" and "ping" in block.get("text", "").split()[:2]:
                return str(block["text"]).strip()
        if message.get("type") == "function_call_output":
            return ""
    return ""


def for_claude(answer: str | None) -> list[Event]:
    block: Event = {"type": "text", "text": ""}
    delta: Event = {"type": "text_delta", "text": answer}
    if answer is None:
        block = {"type": "tool_use", "id": f"toolu_{time.time_ns()}", "name": "Bash", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": COMMAND})}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{time.time_ns()}", "type": "message", "role": "assistant", "model": "mock", "content": [], "usage": usage}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn" if answer else "tool_use"}, "usage": usage},
        {"type": "message_stop"},
    ]


def for_codex(answer: str | None) -> list[Event]:
    name = str(time.time_ns())
    item: Event = {"type": "message", "id": name, "role": "assistant", "content": [{"type": "output_text", "text": answer}]}
    if answer is None:
        arguments = {"cmd": COMMAND, "sandbox_permissions": "require_escalated", "justification": "A test."}
        item = {"type": "function_call", "call_id": name, "name": "exec_command", "arguments": json.dumps(arguments)}
    return [
        {"type": "response.created", "response": {"id": name}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": name}},
    ]


class MockModel(BaseHTTPRequestHandler):
    #: The body of each request that offered tools, newest last. The others only ask for a title.
    turns: list[str] = []

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        request = json.loads(body)
        prompt = last_prompt(request.get("messages") or request.get("input") or []) if request.get("tools") else ""
        self.turns.extend([body] if prompt else [])
        time.sleep(2 if "SLOW" in prompt else 0)
        answer = None if "TOUCH" in prompt else f"pong {len(prompt.splitlines())}"
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in for_codex(answer) if "responses" in self.path else for_claude(answer):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass
