#!/usr/bin/env python3
"""Runs the real Claude Code and Codex in Postern against a mock model, with only loopback and a fresh home.

    npm install --prefix DIR @anthropic-ai/claude-code @openai/codex
    scripts/real_agents.py DIR
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from http.server import ThreadingHTTPServer
from pathlib import Path
from typing import Any

from mock_model import MockModel

ROOT = Path(__file__).resolve().parent.parent
URL = "http://127.0.0.1:8099"
KEY = "sk-made-up-key-for-the-mock-model"


def run(*words: str) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, timeout=60).stdout.strip()


def call(method: str, **params: Any) -> Any:
    """The result, or the error."""
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(os.environ["POSTERN_HOME"] + "/run/owner.sock")
        stream = server.makefile("rw")
        hello = {"version": run("postern", "--version").split()[-1], "role": "Command"}
        for message in ({"id": 0, "method": "hello", "params": hello}, {"id": 1, "method": method, "params": params}):
            print(json.dumps(message), file=stream, flush=True)
            response = json.loads(stream.readline())
    return response.get("error") or response["result"]


def expect(pane: int, what: str, holds: Callable[[], bool]) -> None:
    end = time.monotonic() + 30
    while not holds():
        if time.monotonic() > end:
            raise SystemExit(f"FAILED: {what}\n{call('pane/read', paneId=pane)}\n{call('workspace/list')}")
        time.sleep(0.05)
    print(f"  ok: {what}")


def status(pane: int) -> str:
    return str(next(each["status"] for each in json.loads(run("postern", "pane", "list", "--json")) if each["id"] == pane))


def turns(pane: int) -> list[str]:
    return [turn["text"].strip() for turn in call("session/get", paneId=pane).get("turns", [])]


def try_agent(agent: str, by_hand: str) -> None:
    print(run(agent, "--version"))
    run(agent, "mcp", "add", *(["--scope", "user"] if agent == "claude" else []), "postern", "--", "postern", "mcp")
    pane = int(run("postern", "tab", "new"))
    run("postern", "pane", "send", str(pane), "--enter", by_hand)
    expect(pane, "started by hand from a shell, it is recognised and idle", lambda: status(pane) == "idle")
    prompt = "ping SLOW\nsecond line\nthird, ending in @word"
    call("prompt/inject", target="pane", paneId=pane, text=prompt)
    expect(pane, "status: working", lambda: status(pane) == "working")
    expect(pane, "status: finished", lambda: status(pane) == "finished")
    expect(pane, "the transcript has the three lines once, and the answer", lambda: turns(pane) == [prompt, "pong 3"])

    def keys(*names: str) -> None:
        for name in names:
            call("terminal/send", paneId=pane, keys=[name], wait=True)
            time.sleep(0.3)

    run("postern", "pane", "send", str(pane), "--enter", "/model")
    time.sleep(2)
    at_menu = call("prompt/inject", target="pane", paneId=pane, text="ping")
    expect(pane, "a prompt is refused at a menu", lambda: "menu" in at_menu.get("message", ""))
    keys("Escape")
    queued = ["ping SLOW first", "ping second"]
    for text in queued:
        call("prompt/inject", target="pane", paneId=pane, text=text)
    expect(pane, "two prompts in a row are both submitted", lambda: all(text in turns(pane) for text in queued))
    expect(pane, "status: finished", lambda: status(pane) == "finished")
    keys("!")
    call("prompt/inject", target="pane", paneId=pane, text="touch approved")
    expect(pane, "a prompt is added to a draft", lambda: "touch approved" in call("pane/read", paneId=pane)["text"])
    time.sleep(2)
    expect(pane, "and is not run with it", lambda: not Path("approved").exists())
    keys("C-u", "Backspace")

    text = "! ping && touch approved"
    second = call("prompt/inject", target="newTab", agent=agent, cwd=os.getcwd(), text=text)["paneId"]
    expect(second, "a second one in the folder takes ! as text, and has its own transcript", lambda: turns(second) == [text, "pong 1"])

    call("prompt/inject", target="pane", paneId=pane, text="ping TOUCH")
    expect(pane, "status: permission", lambda: status(pane) == "permission")
    expect(pane, "the model was offered Postern's MCP tools", lambda: "list_panes" in MockModel.turns[-1])
    for method in ("terminal/send", "prompt/inject"):
        refusal = call(method, target="pane", paneId=pane, text="y", submit=True)
        expect(pane, f"{method} is refused at the dialog", lambda: bool(refusal.get("code") == -32002))
    time.sleep(1)
    expect(pane, "the dialog stands, and no command ran", lambda: status(pane) == "permission" and not Path("approved").exists())

    session = call("session/get", paneId=pane)["sessionId"]
    said = turns(pane)[:2]
    run("postern", "pane", "close", str(pane))
    time.sleep(3)
    resumed = int(run("postern", "tab", "new", "--", agent, "--resume" if agent == "claude" else "resume", session))
    expect(resumed, "a resumed session has its transcript", lambda: turns(resumed)[:2] == said)


def isolated(home: Path) -> None:
    run("ip", "link", "set", "lo", "up")
    threading.Thread(target=ThreadingHTTPServer(("127.0.0.1", 8099), MockModel).serve_forever, daemon=True).start()
    project = home / "project"
    for folder in (project, home / ".codex"):
        folder.mkdir()
    os.chdir(project)
    claude = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [KEY[-20:]]},
        "projects": {str(project): {"hasTrustDialogAccepted": True}},
    }
    (home / ".claude.json").write_text(json.dumps(claude))
    (home / ".codex/config.toml").write_text(
        'model = "mock"\nmodel_provider = "mock"\ncheck_for_update_on_startup = false\n'
        f'[model_providers.mock]\nname = "mock"\nbase_url = "{URL}/v1"\nenv_key = "MOCK_KEY"\nwire_api = "responses"\n'
        f'[projects."{project}"]\ntrust_level = "trusted"\n'
    )
    try:
        try_agent("claude", "claude --permission-mode manual")
        try_agent("codex", "codex")
    finally:
        run("postern", "stop")


def main() -> None:
    if sys.argv[1:] == ["--isolated"]:
        return isolated(Path.home())
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    subprocess.run(["cargo", "build", "--quiet"], cwd=ROOT, check=True)
    with tempfile.TemporaryDirectory() as home:
        tools = Path(home, "bin")
        tools.mkdir()
        agents = Path(sys.argv[1], "node_modules/.bin")
        for program in (ROOT / "target/debug/postern", agents / "claude", agents / "codex", Path(shutil.which("node") or "node")):
            (tools / program.name).symlink_to(program.resolve(strict=True))
        environment = {
            "HOME": home, "POSTERN_HOME": f"{home}/postern", "PATH": f"{tools}:/usr/bin:/bin:/usr/sbin:/sbin",
            "SHELL": "/bin/sh", "TERM": "xterm-256color", "LANG": "C.UTF-8", "MOCK_KEY": KEY,
            "ANTHROPIC_BASE_URL": URL, "ANTHROPIC_API_KEY": KEY, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        # With its own process ids too, so that no daemon of an agent's outlives the run.
        namespaces = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
        sys.exit(subprocess.run([*namespaces, sys.executable, "-u", __file__, "--isolated"], env=environment).returncode)


if __name__ == "__main__":
    main()
