#!/usr/bin/env python3
"""A Postern plugin client in one file, with only the standard library. Copy it to any host.

    with Postern("my-name", ["notify"]) as postern:
        postern.call("ui/notify", message="Hello")

Run by itself, it adds a command to the palette and waits for you to choose it.
"""

from __future__ import annotations

import base64
import json
import os
import re
import secrets
import select
import socket
import subprocess
import termios
import time
import tty
from typing import Any

MESSAGE = re.compile(rb"\x1bP=Fz.r;([^:\x1b]*):?([^\x1b]*)\x1b\\")
ATTRIBUTES = re.compile(rb"\x1b\[\?[0-9;]*c")
CHUNK_BYTES = 3000
PATIENCE_SECONDS = 5.0
TMUX_POLL_SECONDS = 0.2
#: After a minute with no wait, Postern forgets what was registered.
ABSENCE_SECONDS = 55.0


class PosternError(Exception):
    """Postern cannot be reached, or it or the user refused."""


def is_active_in_tmux() -> bool | None:
    """tmux gives replies to whichever of its panes is active. None if there is no tmux here to ask."""
    if "TMUX" not in os.environ or "TMUX_PANE" not in os.environ:
        return None
    question = ["tmux", "display-message", "-p", "-t", os.environ["TMUX_PANE"], "#{window_active}#{pane_active}#{pane_in_mode}"]
    try:
        answer = subprocess.run(question, capture_output=True, text=True).stdout.strip()
    except OSError:
        return None
    return answer == "110" if len(answer) == 3 else None


class Postern:
    """Asks the user for capabilities on entry, and restores the terminal on exit."""

    def __init__(self, name: str, capabilities: list[str]) -> None:
        # The key is never sent back, so a token that goes astray is of no use without it.
        self._key = f"key={secrets.token_hex(16)}"
        self._hello = f"name={name},caps={'+'.join(capabilities)},call=1,{self._key}"
        try:
            self._tty = os.open("/dev/tty", os.O_RDWR)
        except OSError:
            raise PosternError("there is no terminal to ask through; over ssh, use `ssh -t`") from None
        self._modes = termios.tcgetattr(self._tty)
        self._input = self._layer = b""
        self._last_id = secrets.randbelow(1 << 30)
        self._token = ""
        self._reply_due = self._polls = False
        self._registered: dict[str, Any] | None = None
        self._payloads: dict[int, list[bytes]] = {}
        self._replies: dict[int, dict[str, str]] = {}

    def __enter__(self) -> Postern:
        tty.setcbreak(self._tty)
        try:
            self._detect()
            self._token = self._await(self._request("ph", self._hello))[0]["token"]
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self._reply_due and not (self._polls and is_active_in_tmux() is False):
                # It would land at the shell's prompt. A bye ends what is pending, and is answered last.
                self._await(self._request("pb", self._hello), time.monotonic() + PATIENCE_SECONDS)
        finally:
            termios.tcsetattr(self._tty, termios.TCSANOW, self._modes)
            os.close(self._tty)

    def call(self, method: str, /, **params: Any) -> Any:
        """Calls a method and returns its result."""
        response = self._send({"id": 1, "method": method, "params": params})
        if "error" in response:
            raise PosternError(response["error"]["message"])
        if method == "plugin/register":
            self._registered = params
        return response["result"]

    def wait(self) -> dict[str, Any]:
        """The next event or request. A request has an `id`, and needs `answer`."""
        while True:
            # In tmux no wait is left pending, as it could be answered while another pane is active.
            asked = time.monotonic()
            params = f"token={self._token},{self._key},now={int(self._polls)}"
            message: dict[str, Any] = self._await(self._request("pw", params))[1]
            if self._registered is not None and time.monotonic() > asked + ABSENCE_SECONDS:
                self.call("plugin/register", **self._registered)
            if message:
                return message
            time.sleep(TMUX_POLL_SECONDS if self._polls else 0)

    def answer(self, request: dict[str, Any], result: Any) -> None:
        self._send({"id": request["id"], "result": result})

    def _detect(self) -> None:
        """tmux and screen name themselves in their answer to DA2, even across ssh."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        os.write(self._tty, b"\x1b[>c\x1b[c")
        while not ATTRIBUTES.search(self._input) and self._read(deadline):
            pass
        self._layer, self._input = self._input, b""
        is_active = is_active_in_tmux() if b"\x1b[>84;" in self._layer else None
        if is_active is False:
            raise PosternError("tmux would give the answer to another pane; run this in its active one")
        self._polls = is_active is not None
        self._await(self._request("cq", "v=0"), time.monotonic() + PATIENCE_SECONDS)

    def _request(self, verb: str, params: str, same_id: bool = False) -> int:
        while self._polls and not same_id and is_active_in_tmux() is False:
            time.sleep(TMUX_POLL_SECONDS)
        self._last_id += 0 if same_id else 1
        message = f"\x1bP=Fz{verb};id={self._last_id},{params}\x1b\\".encode()
        if b"\x1b[>84;" in self._layer:
            message = b"\x1bPtmux;" + message.replace(b"\x1b", b"\x1b\x1b") + b"\x1b\\"
        elif b"\x1b[>83;" in self._layer:
            body = message[:-1]
            pieces = [body[start : start + 500] for start in range(0, len(body), 500)] + [b"\\"]
            message = b"".join(b"\x1bP" + piece + b"\x1b\\" for piece in pieces)
        while message:
            message = message[os.write(self._tty, message) :]
        return self._last_id

    def _send(self, message: dict[str, Any]) -> Any:
        data = json.dumps({"jsonrpc": "2.0", **message}).encode()
        for start in range(0, len(data), CHUNK_BYTES):
            chunk = base64.b64encode(data[start : start + CHUNK_BYTES]).decode()
            more = ",more=1" if start + CHUNK_BYTES < len(data) else ""
            self._request("pc", f"token={self._token},{self._key},len={len(chunk)}{more}:{chunk}", same_id=start > 0)
        return self._await(self._last_id)[1]

    def _read(self, deadline: float | None) -> bool:
        timeout = None if deadline is None else max(0.0, deadline - time.monotonic())
        data = os.read(self._tty, 65536) if select.select([self._tty], [], [], timeout)[0] else b""
        self._input += data
        return bool(data)

    def _await(self, wanted: int, deadline: float | None = None) -> tuple[dict[str, str], Any]:
        self._reply_due = True
        while wanted not in self._replies:
            found = MESSAGE.search(self._input)
            if found:
                self._input = self._input[found.end() :]
                params = dict(item.split("=", 1) for item in found[1].decode().split(",") if "=" in item)
                self._payloads.setdefault(int(params["id"]), []).append(found[2])
                if params.get("more") != "1":
                    self._replies[int(params["id"])] = params
            elif not self._read(deadline):
                self._reply_due = False
                raise PosternError("no answer: run this in Postern, not over mosh; tmux needs allow-passthrough on")
        self._reply_due = False
        params, payload = self._replies.pop(wanted), b"".join(self._payloads.pop(wanted))
        if params.get("ok") == "0":
            raise PosternError(params["msg"])
        return params, json.loads(base64.b64decode(payload)) if payload else {}


def main() -> None:
    with Postern("python-demo", ["notify", "ui"]) as postern:
        postern.call("plugin/register", commands=[{"id": "greet", "title": "Greet me"}])
        print("Press Ctrl-b : and choose Greet me.")
        while postern.wait()["method"] != "command/execute":
            pass
        postern.call("ui/notify", message=f"Hello from {socket.gethostname()}")


if __name__ == "__main__":
    try:
        main()
    except (PosternError, KeyboardInterrupt) as error:
        raise SystemExit(str(error)) from None
