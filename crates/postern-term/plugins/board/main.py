"""A board of all agents. Choosing one shows its last answer, which can be handed to another."""

from __future__ import annotations

import os
import re
from typing import Any

from postern_plugin import HostError, call, on, run

Json = dict[str, Any]

PREVIEW_CHARS = 1200
AGENTS_SHOWN = 200
TONES = {"working": "info", "finished": "success", "permission": "warning", "question": "warning"}
BUSY = {"working", "thinking", "permission", "question"}
TOOL_CALL = re.compile(r"^\[tool: .*\]$\n?", re.MULTILINE)


class Board:
    def __init__(self) -> None:
        self.agents: list[Json] = []
        self.chosen: int | None = None
        #: The chosen agent's last answer, and the pane, session and status for which it was read.
        self.answer = ""
        self.answer_is_for: tuple[int, str | None, str] | None = None
        self.tree: Json = {}


board = Board()


def name(pane: Json) -> str:
    return f"{pane['tool']} in {os.path.basename(pane['cwd']) or '/'} (pane {pane['id']})"


def read_last_answer(pane: Json) -> str:
    try:
        turns = call("session/get", paneId=pane["id"], maxTurns=4)["turns"]
    except HostError:
        return ""
    answers = (TOOL_CALL.sub("", turn["text"]).strip() for turn in reversed(turns) if turn["role"] == "assistant")
    return next((answer for answer in answers if answer), "")


def last_answer(pane: Json) -> str:
    """It is read again only when the agent has moved on."""
    state = (pane["id"], pane.get("sessionId"), pane["status"])
    if state != board.answer_is_for:
        board.answer, board.answer_is_for = read_last_answer(pane), state
    return board.answer


def item(pane: Json) -> Json:
    return {
        "id": str(pane["id"]),
        "title": name(pane),
        "subtitle": f"{pane['workspace']} · {pane['title']}",
        "detail": pane["status"],
        "tone": TONES.get(pane["status"], "neutral"),
        "selected": pane["id"] == board.chosen,
    }


def handover(source: Json, panes: list[Json]) -> Json:
    answer = last_answer(source)
    if not answer:
        return {"type": "text", "style": "muted", "text": "It has not answered anything yet."}
    free = [pane for pane in panes if pane is not source and pane["status"] not in BUSY]
    targets = [{"value": str(pane["id"]), "label": name(pane)} for pane in free]
    menu = [*targets, {"value": "new", "label": "A new agent"}]
    preview = answer if len(answer) <= PREVIEW_CHARS else answer[:PREVIEW_CHARS] + "…"
    children = [
        {"type": "button", "id": "hand", "label": "Hand it to", "variant": "primary", "menu": menu},
        {"type": "text", "text": preview},
    ]
    return {"type": "section", "title": "Last answer", "children": children}


def draw() -> None:
    panes = board.agents
    empty = "No agent is running. Start claude or codex in any pane."
    children = [{"type": "list", "id": "agents", "items": [item(pane) for pane in panes], "empty": empty}]
    children += [handover(pane, panes) for pane in panes if pane["id"] == board.chosen]
    tree = {"type": "column", "children": children}
    if tree != board.tree:
        board.tree = tree
        call("ui/setPanel", tree=tree)


@on("panel/open")
def opened(_: Json) -> None:
    call("workspace/watch")


@on("panel/close")
def closed(_: Json) -> None:
    """A closed board costs nothing."""
    board.answer_is_for = None
    call("workspace/watch", stop=True)


@on("workspace/changed")
def changed(event: Json) -> None:
    panes = [{**pane, "workspace": space["name"]} for space in event["workspaces"] for pane in space["panes"]]
    board.agents = [pane for pane in panes if pane["kind"] != "shell"][:AGENTS_SHOWN]
    draw()


@on("ui/event", "agents")
def choose(event: Json) -> None:
    board.chosen = int(event["item"])
    draw()


@on("ui/event", "hand")
def hand_over(event: Json) -> None:
    """An agent's answer is outside input, so it goes through Send to…, with the chosen pane offered first."""
    for source in [pane for pane in board.agents if pane["id"] == board.chosen]:
        text = f"Another agent ({name(source)}) wrote:\n\n{read_last_answer(source)}"
        pane = None if event["value"] == "new" else int(event["value"])
        call("prompt/inject", text=text, title="Handover", target="ask", paneId=pane, cwd=source["cwd"])


run()
