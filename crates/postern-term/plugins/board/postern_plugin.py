"""A small SDK for Postern plugins: JSON-RPC lines on stdin and stdout. It has no dependencies, and is yours to edit.

Handlers run one at a time. What you print goes to the log.
"""

from __future__ import annotations

import itertools
import json
import sys
import traceback
from collections import deque
from typing import Any, Callable

Handler = Callable[[Any], Any]

_handlers: dict[str, Handler] = {}
_timers: dict[int, Callable[[], None]] = {}
_backlog: deque[dict[str, Any]] = deque()
_ids = itertools.count(1)
_protocol, sys.stdout = sys.stdout, sys.stderr


class HostError(Exception):
    """The host refused a call."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def _write(**message: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), file=_protocol, flush=True)


def _read() -> dict[str, Any]:
    line = sys.stdin.buffer.readline()
    if not line:
        sys.exit(0)
    message: dict[str, Any] = json.loads(line)
    return message


def call(method: str, /, **params: Any) -> Any:
    """Calls a method of the host and returns its result. What arrives meanwhile is handled afterwards."""
    call_id = next(_ids)
    _write(id=call_id, method=method, params=params)
    while True:
        message = _read()
        if "method" in message or message["id"] != call_id:
            _backlog.append(message)
        elif "error" in message:
            raise HostError(message["error"]["code"], message["error"]["message"])
        else:
            return message.get("result")


def after(milliseconds: int, action: Callable[[], None]) -> None:
    """Runs `action` once, later."""
    call_id = next(_ids)
    _timers[call_id] = action
    _write(id=call_id, method="host/timer", params={"ms": milliseconds})


def on(method: str, which: str | None = None) -> Callable[[Handler], Handler]:
    """Handles a message from the host. `which` narrows it to one command, element of the panel, or tool."""

    def register(handler: Handler) -> Handler:
        _handlers[method if which is None else f"{method} {which}"] = handler
        return handler

    return register


def _handle(message: dict[str, Any]) -> Any:
    if "method" not in message:
        return _timers.pop(message["id"], lambda: None)()
    method, params = message["method"], message.get("params", {})
    which = params.get("command") or params.get("element") or params.get("name")
    handler = _handlers.get(f"{method} {which}") or _handlers.get(method)
    return handler(params) if handler else None


def run() -> None:
    """Serves the host until it says to stop. What a handler of a request returns is the answer."""
    while True:
        message = _backlog.popleft() if _backlog else _read()
        is_request = "method" in message and "id" in message
        try:
            answer = _handle(message)
            if is_request:
                _write(id=message["id"], result=answer)
        except Exception as failure:
            traceback.print_exc()
            if is_request:
                _write(id=message["id"], error={"code": -32603, "message": str(failure)})
            else:
                _write(method="ui/notify", params={"message": str(failure), "kind": "error"})
        if message.get("method") == "shutdown":
            return
