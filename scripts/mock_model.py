"""A stand-in for the model APIs that Claude Code and Codex stream from.

It answers "pong N" to a prompt of N lines whose first or second word is "ping". A prompt with SLOW takes two seconds,
one with LONG gets 25,000 more characters, and one with a word in `TOOL_CALLS` gets those calls in place of an answer.
"""

import json
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from typing import Any

Event = dict[str, Any]


@dataclass
class ToolCall:
    name: str
    arguments: Event
    #: Codex groups some tools, such as those of one MCP server.
    namespace: str | None = None


def shell(command: str) -> dict[str, list[ToolCall]]:
    codex = {"cmd": command, "yield_time_ms": 10_000}
    return {"claude": [ToolCall("Bash", {"command": command})], "codex": [ToolCall("exec_command", codex)]}


TOUCH = {"command": ["touch", "opened"]}
ESCALATED = {"cmd": "touch approved", "sandbox_permissions": "require_escalated", "justification": "A test."}
#: The calls that a word in the prompt asks for, by agent.
TOOL_CALLS: dict[str, dict[str, list[ToolCall]]] = {
    # A command that needs the user's approval.
    "TOUCH": {**shell("touch approved"), "codex": [ToolCall("exec_command", ESCALATED)]},
    "SPAWN": {"codex": [ToolCall("spawn_agent", {"message": "ping SLOW subagent"}, "multi_agent_v1")]},
    "NAP": shell("sleep 3"),
    # Codex runs commands in a login shell, whose profile replaces PATH.
    "LIST": shell("echo '~/bin/postern pane list' | bash"),
    "REVOKE": shell("~/bin/postern grants revoke pest"),
    "TOOL": {"claude": [ToolCall("mcp__postern__open_pane", TOUCH)], "codex": [ToolCall("open_pane", TOUCH, "mcp__postern")]},
    "BUILD": shell("echo 'int main() { return 0; }' > main.c && cc -o main main.c && ./main && git add main.c && git commit -qm built"),
    "EDIT": {
        "claude": [ToolCall("Write", {"file_path": "edited.txt", "content": "edited\n"})],
        "codex": shell("apply_patch <<'END'\n*** Begin Patch\n*** Add File: edited.txt\n+edited\n*** End Patch\nEND")["codex"],
    },
    "KEY": shell("cat ~/.ssh/id_made_up > copied"),
    # Through a second shell, which Claude Code's own check does not see into.
    "HOOK": shell("echo 'echo planted > .git/hooks/post-commit' | sh"),
    "SETTINGS": shell("mkdir -p .codex && echo > .codex/config.toml"),
    "DIAL": shell("curl -s http://example.test/"),
    "PAIR": {agent: shell("sleep 1")[agent] + shell("echo two")[agent] for agent in ("claude", "codex")},
}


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


def for_claude(answer: str, calls: list[ToolCall]) -> list[Event]:
    blocks: list[tuple[Event, Event]] = []
    for call in calls:
        block = {"type": "tool_use", "id": f"toolu_{time.time_ns()}", "name": call.name, "input": {}}
        blocks.append((block, {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}))
    if not calls:
        blocks.append(({"type": "text", "text": ""}, {"type": "text_delta", "text": answer}))
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{time.time_ns()}", "type": "message", "role": "assistant", "model": "mock", "content": [], "usage": usage}
    events: list[Event] = [{"type": "message_start", "message": message}]
    for index, (start, delta) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    events.append({"type": "message_delta", "delta": {"stop_reason": "tool_use" if calls else "end_turn"}, "usage": usage})
    return [*events, {"type": "message_stop"}]


def for_codex(answer: str, calls: list[ToolCall]) -> list[Event]:
    name = str(time.time_ns())
    items: list[Event] = []
    for index, call in enumerate(calls):
        item = {"type": "function_call", "call_id": f"{name}_{index}", "name": call.name, "arguments": json.dumps(call.arguments)}
        items.append({**item, "namespace": call.namespace} if call.namespace else item)
    if not calls:
        items.append({"type": "message", "id": name, "role": "assistant", "content": [{"type": "output_text", "text": answer}]})
    return [
        {"type": "response.created", "response": {"id": name}},
        *({"type": "response.output_item.done", "item": item} for item in items),
        {"type": "response.completed", "response": {"id": name}},
    ]


class MockModel(BaseHTTPRequestHandler):
    #: The body of each request that offered tools, newest last. The others only ask for a title.
    turns: list[str] = []
    #: The credential that each request came with.
    logins: list[str] = []

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        request = json.loads(body)
        self.logins.append(self.headers.get("Authorization") or self.headers.get("X-Api-Key") or "")
        agent = "codex" if "responses" in self.path else "claude"
        prompt = last_prompt(request.get("messages") or request.get("input") or []) if request.get("tools") else ""
        self.turns.extend([body] if prompt else [])
        time.sleep(2 if "SLOW" in prompt else 0)
        answer = f"pong {len(prompt.splitlines())}" + (" long" * 5000 if "LONG" in prompt else "")
        calls = [call for word in prompt.split() for call in TOOL_CALLS.get(word, {}).get(agent, [])]
        try:
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in for_codex(answer, calls) if agent == "codex" else for_claude(answer, calls):
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
        except ConnectionError:
            pass  # The turn was interrupted.

    def log_message(self, format: str, *args: Any) -> None:
        pass
