from typing import Any

from postern_plugin import call, on, run

clicks = 0


@on("command/execute", "hello")
def hello(_: Any) -> None:
    call("ui/notify", message="Hello from my-plugin")


@on("panel/open")
def draw(_: Any) -> None:
    children = [
        {"type": "stat", "label": "Clicks", "value": str(clicks)},
        {"type": "button", "id": "count", "label": "Count", "variant": "primary"},
    ]
    call("ui/setPanel", tree={"type": "column", "children": children})


@on("ui/event", "count")
def count(event: Any) -> None:
    global clicks
    clicks += 1
    draw(event)


run()
