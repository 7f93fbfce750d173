"""A board of all agents. Choosing one shows its last answer, which can be handed to another."""

from __future__ import annotations

import os
import re
from typing import Any

from postern_plugin import HostError, after, call, on, run

Json = dict[str, Any]

REFRESH_MS = 1000
PREVIEW_CHARS = 1200
AGENTS_SHOWN = 200
TONES = {"working": "info", "finished": "success", "permission": "warning", "question": "warning"}
BUSY = {"working", "thinking", "permission", "question"}
TOOL_CALL = re.compile(r"^\[tool: .*\]$\n?", re.MULTILINE)


class Board:
    def __init__(self) -> None:
        self.is_open = False
        self.is_ticking = False
        self.chosen: int | None = None
        self.tree: Json = {}


board = Board()


def agents() -> list[Json]:
    panes = [{**pane, "workspace": space["name"]} for space in call("workspace/list") for pane in space["panes"]]
    return [pane for pane in panes if pane["kind"] != "shell"][:AGENTS_SHOWN]


def name(pane: Json) -> str:
    return f"{pane['tool']} in {os.path.basename(pane['cwd']) or '/'} (pane {pane['id']})"


def last_answer(pane: Json) -> str:
    try:
        turns = call("session/get", paneId=pane["id"], maxTurns=4)["turns"]
    except HostError:
        return ""
    answers = (TOOL_CALL.sub("", turn["text"]).strip() for turn in reversed(turns) if turn["role"] == "assistant")
    return next((answer for answer in answers if answer), "")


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
    panes = agents()
    empty = "No agent is running. Start claude or codex in any pane."
    children = [{"type": "list", "id": "agents", "items": [item(pane) for pane in panes], "empty": empty}]
    children += [handover(pane, panes) for pane in panes if pane["id"] == board.chosen]
    tree = {"type": "column", "children": children}
    if tree != board.tree:
        board.tree = tree
        call("ui/setPanel", tree=tree)


def tick() -> None:
    """Refreshes while the panel is open. A closed board costs nothing."""
    board.is_ticking = board.is_open
    if board.is_open:
        after(REFRESH_MS, tick)
        draw()


@on("panel/open")
def opened(_: Json) -> None:
    board.is_open = True
    if not board.is_ticking:
        tick()


@on("panel/close")
def closed(_: Json) -> None:
    board.is_open = False


@on("ui/event", "agents")
def choose(event: Json) -> None:
    board.chosen = int(event["item"])
    draw()


@on("ui/event", "hand")
def hand_over(event: Json) -> None:
    """An agent's answer is outside input, so it goes through Send to…, with the chosen pane offered first."""
    for source in [pane for pane in agents() if pane["id"] == board.chosen]:
        text = f"Another agent ({name(source)}) wrote:\n\n{last_answer(source)}"
        pane = None if event["value"] == "new" else int(event["value"])
        call("prompt/inject", text=text, title="Handover", target="ask", paneId=pane, cwd=source["cwd"])


run()
