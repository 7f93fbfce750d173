#!/usr/bin/env python3
"""Offers this host's free disk space as a tool to the agents on the user's computer. It needs postern_client.py.

To run it on several hosts at once, give each a name of its own: disk_tool.py NAME
"""

import shutil
import socket
import sys

from postern_client import Postern, PosternError

TOOL = {
    "name": "free_space",
    "description": f"Free disk space under a path on {socket.gethostname()}.",
    "inputSchema": {"type": "object", "properties": {"path": {"type": "string"}}},
    "readOnly": True,
}


def free_space(path: str) -> object:
    try:
        return f"{shutil.disk_usage(path).free >> 20} MiB free under {path}"
    except (OSError, ValueError) as error:
        return {"content": [{"type": "text", "text": str(error)}], "isError": True}


def main() -> None:
    name = sys.argv[1] if sys.argv[1:] else "disk"
    with Postern(name, ["mcp.tools"]) as postern:
        postern.call("plugin/register", tools=[TOOL])
        print(f"Your agents now have {name}__free_space. Ctrl-C ends it.")
        while True:
            message = postern.wait()
            if message["method"] == "tools/call":
                postern.answer(message, free_space(str(message["params"]["arguments"].get("path", "/"))))


if __name__ == "__main__":
    try:
        main()
    except (PosternError, KeyboardInterrupt) as error:
        raise SystemExit(str(error)) from None
