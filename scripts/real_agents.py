#!/usr/bin/env python3
"""Runs the real Claude Code and Codex in Postern against a mock model, with only loopback and a fresh home.

    npm install --prefix DIR @anthropic-ai/claude-code @openai/codex
    npm install --prefix OLD @openai/codex@0.130
    scripts/real_agents.py DIR [--old-codex OLD] [--only PATTERN]

To add a check, write a function that takes a command line, and mark it with `@check` and the commands to run it for.
"""

import argparse
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from pathlib import Path
from typing import Any

from mock_model import MockModel

ROOT = Path(__file__).resolve().parent.parent
URL = "http://127.0.0.1:8099"
KEY = "sk-made-up-key-for-the-mock-model"
CLAUDE = "claude --permission-mode manual --allowedTools 'Bash(sleep:*)'"
CLAUDE_UNASKED = "claude --permission-mode manual --allowedTools Bash mcp__postern"
CODEX_UNASKED = "codex --sandbox danger-full-access --ask-for-approval never"
CODEX_ALONE = "codex --no-daemon"
CODEX_SHARED = "codex"
OLD_CODEX = "~/old/codex"

Check = Callable[[str], None]
#: Each check, with a command line that starts an agent.
CHECKS: list[tuple[Check, str]] = []


def check(*commands: str) -> Callable[[Check], Check]:
    def register(function: Check) -> Check:
        CHECKS.extend((function, command) for command in commands)
        return function

    return register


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


class Failure(Exception):
    pass


def fail(pane: int, what: str) -> None:
    session = str(call("session/get", paneId=pane))[:2000]
    raise Failure(f"{what}\n{call('pane/read', paneId=pane).get('text')}\n{session}")


def expect(pane: int, what: str, holds: Callable[[], bool]) -> None:
    end = time.monotonic() + 30
    while not holds():
        if time.monotonic() > end:
            fail(pane, what)
        time.sleep(0.05)
    print(f"  ok: {what}")


def expect_now(pane: int, what: str, found: Any, right: Any) -> None:
    if found != right:
        fail(pane, f"{what}: {found} is not {right}")
    print(f"  ok: {what}")


def panes() -> list[Any]:
    return list(json.loads(run("postern", "pane", "list", "--json")))


def status(pane: int) -> str:
    return str(next(each["status"] for each in panes() if each["id"] == pane))


def screen(pane: int) -> str:
    return str(call("pane/read", paneId=pane)["text"])


def turns(pane: int) -> list[str]:
    return [turn["text"].strip() for turn in call("session/get", paneId=pane).get("turns", [])]


def session_id(pane: int) -> str:
    return str(call("session/get", paneId=pane)["sessionId"])


def keys(pane: int, *names: str) -> None:
    for name in names:
        call("terminal/send", paneId=pane, keys=[name])
        time.sleep(0.5)


def enter(pane: int, line: str) -> None:
    run("postern", "pane", "send", str(pane), "--enter", line)


def slash(pane: int, command: str) -> None:
    """The agents do not report when a command is done."""
    enter(pane, command)
    time.sleep(2)


def start(command: str) -> int:
    """Starts an agent by hand, from a shell in a new tab."""
    pane = int(run("postern", "tab", "new"))
    enter(pane, command)
    expect(pane, "it starts", lambda: status(pane) in ("idle", "finished") and any(mark in screen(pane) for mark in "❯›"))
    time.sleep(2)
    return pane


def ask(pane: int, *prompts: str) -> list[str]:
    """Returns, as soon as the last has been answered, the turns that the prompts should have added."""
    for prompt in prompts:
        call("prompt/inject", target="pane", paneId=pane, text=prompt)
        run("postern", "pane", "wait", str(pane), "--status", "finished", "--timeout", "30")
    return [text for prompt in prompts for text in (prompt, "pong 1")]


def rewind(pane: int, command: str, prompts: int = 1) -> None:
    """Undoes the last prompts. The agent puts the first of them back in its box."""
    time.sleep(1)
    if command == CLAUDE:
        slash(pane, "/rewind")
        keys(pane, *["Up"] * prompts, "Enter", "Enter")
    else:
        keys(pane, "Escape", "Escape", *["Left"] * (prompts - 1))
        time.sleep(1)
        keys(pane, "Enter")
    time.sleep(1.5)


@check(CLAUDE, CODEX_ALONE, CODEX_SHARED)
def the_last_answer_is_there_at_once(command: str) -> None:
    pane = start(command)
    said: list[str] = []
    for number in range(8):
        said += ask(pane, f"ping {number} in pane {pane}")
        began = time.monotonic()
        found = turns(pane)
        expect_now(pane, f"turn {number}, after {time.monotonic() - began:.2f} s", found, said)
    began = time.monotonic()
    turns(pane)
    expect_now(pane, "a turn that is written is not waited for", time.monotonic() - began < 0.5, True)


@check(CLAUDE, CODEX_ALONE)
def a_long_answer_is_marked_as_cut(command: str) -> None:
    pane = start(command)
    ask(pane, "ping LONG")
    marks = [turn.get("truncated") for turn in call("session/get", paneId=pane)["turns"]]
    expect_now(pane, "only the answer is truncated", marks, [None, True])


@check(CLAUDE, CODEX_ALONE, CODEX_SHARED)
def undone_turns_are_left_out(command: str) -> None:
    pane = start(command)
    said = ask(pane, "ping kept")
    session = session_id(pane)
    ask(pane, "ping undone", "ping undone too")
    rewind(pane, command, 2)
    expect_now(pane, "right after a rewind", turns(pane), said)
    keys(pane, "C-u")
    expect_now(pane, "with the box emptied", turns(pane), said)
    said += ask(pane, "ping instead")
    expect_now(pane, "after the next prompt", turns(pane), said)
    ask(pane, "ping undone again")
    rewind(pane, command)
    keys(pane, "C-u")
    said += ask(pane, "ping at last")
    expect_now(pane, "after a second rewind", turns(pane), said)
    expect_now(pane, "the id is the same", session_id(pane), session)
    rewind(pane, command, 3)
    expect_now(pane, "after a rewind to the start", turns(pane), [])
    keys(pane, "C-u")
    said = ask(pane, "ping afresh")
    expect_now(pane, "and the prompt after that", turns(pane), said)


@check(CLAUDE, CODEX_ALONE, CODEX_SHARED)
def forks_and_new_conversations(command: str) -> None:
    pane = start(command)
    said = ask(pane, "ping before the fork")
    original = session_id(pane)
    slash(pane, "/branch" if command == CLAUDE else "/fork")
    expect_now(pane, "a fork has the earlier turns", turns(pane), said)
    fork = session_id(pane)
    expect_now(pane, "and an id of its own", fork != original, True)
    said += ask(pane, "ping in the fork")
    expect_now(pane, "and its own turns", turns(pane), said)
    slash(pane, "/clear" if command == CLAUDE else "/new")
    expect_now(pane, "a new conversation has no turns", turns(pane), [])
    fresh = ask(pane, "ping in the new one")
    expect_now(pane, "and then only its own", turns(pane), fresh)
    slash(pane, f"/resume {fork}")
    expect_now(pane, "/resume goes back to the fork", (turns(pane), session_id(pane)), (said, fork))


@check(CODEX_ALONE, CODEX_SHARED)
def a_subagent_is_not_the_conversation(command: str) -> None:
    pane = start(command)
    ask(pane, "ping SPAWN")
    expect(pane, "the subagent is asked", lambda: "ping SLOW subagent" in MockModel.turns[-1])
    time.sleep(3)
    found = turns(pane)
    expect_now(pane, "the turns are the parent's", (found[:2], "ping SLOW subagent" in found), (["ping SPAWN", "pong 0"], False))


@check(CODEX_ALONE, CODEX_SHARED)
def a_session_begun_in_an_old_codex(command: str) -> None:
    if not Path(OLD_CODEX).expanduser().exists():
        return print("  skipped: it needs --old-codex")
    old = start(OLD_CODEX)
    said = [f"ping old in pane {old}", "pong 1"]
    for prompt in (said[0], "ping old and undone"):
        slash(old, prompt)
    rewind(old, OLD_CODEX)
    keys(old, "C-u")
    expect_now(old, "the old Codex, after a rewind", turns(old), said)
    session = session_id(old)
    slash(old, "/new")
    expect_now(old, "and after /new", turns(old), [])
    run("postern", "pane", "close", str(old))
    pane = start(f"{command} resume {session}")
    expect_now(pane, "resumed in the new one", turns(pane), said)
    said += ask(pane, f"ping newer in pane {pane}")
    expect_now(pane, "each turn is there once", turns(pane), said)


@check(CLAUDE)
def tool_calls_compaction_and_withdrawn_prompts(command: str) -> None:
    pane = start(command)
    ask(pane, "ping PAIR")
    said = ["ping PAIR", "[tool: Bash sleep 1]\n[tool: Bash echo two]\npong 0"]
    expect_now(pane, "parallel tool calls", turns(pane), said)
    slash(pane, "ping NAP")
    ask(pane, "ping meanwhile")
    said += ["ping NAP", "[tool: Bash sleep 3]", "ping meanwhile", "pong 0"]
    expect_now(pane, "a prompt sent during a tool call", turns(pane), said)
    enter(pane, "ping SLOW withdrawn")
    expect(pane, "status: working", lambda: status(pane) == "working")
    keys(pane, "Escape")
    expect_now(pane, "a prompt withdrawn with Esc", turns(pane), said)
    keys(pane, "C-u")
    said += ask(pane, "ping after Esc", "ping more", "ping yet more")
    expect_now(pane, "and the prompts after it", turns(pane), said)
    keys(pane, "x", "PageUp")
    expect_now(pane, "scrolling back undoes nothing", turns(pane), said)
    keys(pane, "PageDown", "PageDown", "C-u")
    slash(pane, "/compact")
    later = ask(pane, "ping after the summary")
    found = turns(pane)
    expect_now(pane, "compaction adds one turn", (found[:-3], found[-2:]), (said, later))
    session = session_id(pane)
    run("postern", "pane", "close", str(pane))
    pane = start(f"{command} --resume {session}")
    expect_now(pane, "resumed", turns(pane), found)
    found += ask(pane, "ping resumed")
    expect_now(pane, "and continued", turns(pane), found)


@check("claude --permission-mode manual", CODEX_SHARED)
def status_prompts_and_dialogs(by_hand: str) -> None:
    agent = by_hand.split()[0]
    print(run(agent, "--version"))
    add_mcp(agent)
    pane = int(run("postern", "tab", "new"))
    run("postern", "pane", "send", str(pane), "--enter", by_hand)
    expect(pane, "started by hand from a shell, it is recognised and idle", lambda: status(pane) == "idle")
    prompt = "ping SLOW\nsecond line\nthird, ending in @word"
    call("prompt/inject", target="pane", paneId=pane, text=prompt)
    expect(pane, "status: working", lambda: status(pane) == "working")
    expect(pane, "status: finished", lambda: status(pane) == "finished")
    expect(pane, "the transcript has the three lines once, and the answer", lambda: turns(pane) == [prompt, "pong 3"])

    run("postern", "pane", "send", str(pane), "--enter", "/model")
    time.sleep(2)
    at_menu = call("prompt/inject", target="pane", paneId=pane, text="ping")
    expect(pane, "a prompt is refused at a menu", lambda: "menu" in at_menu.get("message", ""))
    keys(pane, "Escape")
    queued = ["ping SLOW first", "ping second"]
    for text in queued:
        call("prompt/inject", target="pane", paneId=pane, text=text)
    expect(pane, "two prompts in a row are both submitted", lambda: all(text in turns(pane) for text in queued))
    expect(pane, "status: finished", lambda: status(pane) == "finished")
    keys(pane, "!")
    call("prompt/inject", target="pane", paneId=pane, text="touch approved")
    expect(pane, "a prompt is added to a draft", lambda: "touch approved" in call("pane/read", paneId=pane)["text"])
    time.sleep(2)
    expect(pane, "and is not run with it", lambda: not Path("approved").exists())
    keys(pane, "C-u", "Backspace")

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


def tmux(*words: str) -> str:
    return run("tmux", "-u", "-S", str(Path.home() / "tmux.sock"), *words)


@contextmanager
def attached(pane: int) -> Iterator[None]:
    """A user is looking at the pane."""
    run("postern", "pane", "focus", str(pane))
    tmux("new", "-d", "-s", "user", "-x", "120", "-y", "40", "postern")
    try:
        time.sleep(1)
        yield
    finally:
        tmux("kill-session", "-t", "user")


def users_screen() -> str:
    return tmux("capture-pane", "-p", "-t", "user")


def sees(pane: int, text: str) -> None:
    expect(pane, f"the user sees {text!r}", lambda: text in users_screen())


def press(*names: str) -> None:
    time.sleep(1)
    tmux("send-keys", "-t", "user", *names)


def add_mcp(agent: str) -> None:
    scope = ["--scope", "user"] if agent == "claude" else []
    subprocess.run([agent, "mcp", "add", *scope, "postern", "--", "postern", "mcp"], capture_output=True)


@check(CLAUDE_UNASKED, f"{CODEX_UNASKED} --no-daemon")
def a_grant_is_for_the_agent_in_its_project(command: str) -> None:
    pane = start(command)
    with attached(pane):
        call("prompt/inject", target="pane", paneId=pane, text="ping LIST")
        sees(pane, "Claude Code in ~/project" if command == CLAUDE_UNASKED else "Codex in ~/project")
        press("Right", "Right", "Enter")
        expect(pane, "Always is saved for the project", lambda: "/project" in run("postern", "grants", "list"))
    run("postern", "grants", "revoke", "cli")


@check(CODEX_UNASKED)
def a_daemon_that_was_started_outside_is_a_guest(command: str) -> None:
    tmux("new", "-d", "-s", "outside", command)
    time.sleep(5)
    tmux("kill-session", "-t", "outside")
    run("postern", "grants", "never", "pest")
    pane = start(command)
    with attached(pane):
        call("prompt/inject", target="pane", paneId=pane, text="ping REVOKE")
        sees(pane, "forget a grant or a Never")
        press("Escape")
        expect(pane, "status: finished", lambda: status(pane) == "finished")
        expect_now(pane, "the Never stands", "pest" in run("postern", "grants", "list"), True)


@check(CLAUDE_UNASKED, f"{CODEX_UNASKED} --no-daemon")
def an_mcp_call_finds_its_server_and_can_be_cancelled(command: str) -> None:
    add_mcp(command.split()[0])
    pane = start(command)
    with attached(pane):
        call("prompt/inject", target="pane", paneId=pane, text="ping TOOL")
        sees(pane, f"This computer, in pane {pane}")
        call("terminal/send", paneId=pane, keys=["Escape"])
        expect(pane, "the popup goes when the turn is interrupted", lambda: "POSTERN is asking" not in users_screen())
        expect_now(pane, "and nothing ran", Path("opened").exists(), False)


@check(f"postern confine -- {CLAUDE_UNASKED} Write", "postern confine -- codex")
def confined_it_works_unasked_and_is_stopped_at_a_key(command: str) -> None:
    agent = command.split()[3]
    add_mcp(agent)
    run("sh", "-c", "rm -rf .git .codex edited.txt copied opened main*; git init -q; mkdir -p ~/.ssh; echo made-up > ~/.ssh/id_made_up")
    run("sh", "-c", "git config --global user.name Test; git config --global user.email test@example.test")
    # It has no key in its environment, only the login that it saved. Nor is it told to leave other hosts alone.
    login = f"{agent}-made-up-login"
    if agent == "claude":
        saved: Any = {"claudeAiOauth": {"accessToken": login, "expiresAt": 4e12, "scopes": ["user:inference"], "subscriptionType": "pro"}}
        file = Path.home() / ".claude/.credentials.json"
    else:
        saved = {"auth_mode": "apikey", "OPENAI_API_KEY": login}
        file = Path.home() / ".codex/auth.json"
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(saved))
    provider = " -c model_providers.own.name=own -c model_providers.own.requires_openai_auth=true -c model_provider=own"
    options = f"{provider} -c model_providers.own.base_url={URL}/v1" if agent == "codex" else ""
    asked_before = run("postern", "audit").count("request: ")
    try:
        pane = start(f"env -u ANTHROPIC_API_KEY -u CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC {command}{options}")
        said = ask(pane, "ping confined")
        expect_now(pane, "it has its status and transcript", turns(pane), said)
        expect_now(pane, "and its login", login in MockModel.logins[-1], True)
        expect_now(pane, "and Postern's tools", "list_panes" in MockModel.turns[-1], True)
        ask(pane, "ping EDIT", "ping BUILD")
        expect_now(pane, "it edits, builds and commits", (run("cat", "edited.txt"), run("git", "log", "--format=%s")), ("edited", "built"))
        with attached(pane):
            seen = users_screen()
            expect_now(pane, "with no question", seen if " waiting: " in seen or "POSTERN is asking" in seen else None, None)
            sees(pane, "CONFINED")
            expect_now(pane, "and no refusal", run("postern", "audit").count("request: "), asked_before)
            call("prompt/inject", target="pane", paneId=pane, text="ping TOOL")
            if agent == "codex":
                expect(pane, "it keeps its own approvals", lambda: status(pane) == "permission")
                press("Enter")
            sees(pane, "Confined to ~/project")
            time.sleep(1)
            press("Right", "Enter")
            expect(pane, "its MCP call runs once allowed", Path("opened").exists)
            for word, named in (("KEY", "~/.ssh/id_made_up"), ("HOOK", "hooks/post-commit"), ("SETTINGS", ".codex/config.toml"), ("DIAL", "example.test:80")):
                expect(pane, "status: finished", lambda: status(pane) == "finished")
                call("prompt/inject", target="pane", paneId=pane, text=f"ping {word}")
                if word == "DIAL":
                    sees(pane, "1 waiting")
                    press("C-b", "a")
                sees(pane, "POSTERN is asking")
                sees(pane, named)
                press("Escape")
            expect_now(pane, "and it got none of those", (run("cat", "copied"), Path(".git/hooks/post-commit").exists()), ("", False))
    except (Failure, subprocess.CalledProcessError):
        with attached(max(each["id"] for each in panes())):
            print(users_screen(), *(line for line in run("postern", "audit").splitlines() if "request: " in line), sep="\n")
        raise
    finally:
        file.unlink()


def run_checks(only: str) -> int:
    """Returns how many failed."""
    failures = 0
    run("postern", "tab", "new")
    first_pane = panes()[0]["id"]
    for function, command in CHECKS:
        name = f"{function.__name__}: {command}"
        if not re.search(only, name):
            continue
        print(name)
        try:
            function(command)
        except (Failure, subprocess.CalledProcessError) as failure:
            print(f"  FAILED: {failure}")
            failures += 1
        for pane in panes():
            if pane["id"] != first_pane:
                run("postern", "pane", "close", str(pane["id"]))
        # Or the next Codex could be taken for one that has just ended with the same prompts.
        time.sleep(2)
    return failures


def isolated(home: Path, only: str) -> None:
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
        failures = run_checks(only)
    finally:
        run("postern", "stop")
    if failures:
        raise SystemExit(f"{failures} failed")


def main() -> None:
    if sys.argv[1:2] == ["--isolated"]:
        return isolated(Path.home(), sys.argv[2])
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dir", type=Path, help="where npm installed the agents")
    parser.add_argument("--old-codex", type=Path, help="where npm installed Codex 0.130")
    parser.add_argument("--only", default="", help="run the checks whose name or command matches this pattern")
    parser.add_argument("--no-build", action="store_true", help="use target/debug/postern as it is")
    options = parser.parse_args()
    if not options.no_build:
        subprocess.run(["cargo", "build", "--quiet"], cwd=ROOT, check=True)
    with tempfile.TemporaryDirectory() as home:
        tools = Path(home, "bin")
        tools.mkdir()
        agents = options.dir / "node_modules/.bin"
        for program in (ROOT / "target/debug/postern", agents / "claude", agents / "codex", Path(shutil.which("node") or "node")):
            (tools / program.name).symlink_to(program.resolve(strict=True))
        if options.old_codex:
            Path(home, "old").mkdir()
            Path(home, "old/codex").symlink_to((options.old_codex / "node_modules/.bin/codex").resolve(strict=True))
        environment = {
            "HOME": home, "POSTERN_HOME": f"{home}/postern", "PATH": f"{tools}:/usr/bin:/bin:/usr/sbin:/sbin",
            "SHELL": "/bin/sh", "TERM": "xterm-256color", "LANG": "C.UTF-8", "MOCK_KEY": KEY,
            "ANTHROPIC_BASE_URL": URL, "ANTHROPIC_API_KEY": KEY, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        # With its own process ids too, so that no daemon of an agent's outlives the run.
        namespaces = ["unshare", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
        sys.exit(subprocess.run([*namespaces, sys.executable, "-u", __file__, "--isolated", options.only], env=environment).returncode)


if __name__ == "__main__":
    main()
