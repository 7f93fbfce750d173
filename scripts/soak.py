#!/usr/bin/env python3
"""Usage: scripts/soak.py [MINUTES]. Panes, plugins and clients come and go in one server, by default for 20 minutes.

It fails if the server's memory, descriptors, threads or children have grown between the first quarter and the last.
"""

import os
import pty
import random
import select
import signal
import statistics
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
POSTERN = str(ROOT / "target/release/postern")
PLUGINS = ["board", "notes", "wasm-hello"]


def postern(*words: str) -> str:
    return subprocess.run([POSTERN, *words], check=True, stdout=subprocess.PIPE, text=True, timeout=30).stdout.strip()


class Client:
    def __init__(self) -> None:
        self.tty, inner = pty.openpty()
        termios.tcsetwinsize(self.tty, (random.randint(24, 60), random.randint(80, 200)))
        self.process = subprocess.Popen(["setsid", "--ctty", POSTERN], stdin=inner, stdout=inner, stderr=inner)
        os.close(inner)

    def read(self, seconds: float, until: bytes = b"") -> None:
        seen, end = b"", time.monotonic() + seconds
        while not (until and until in seen) and select.select([self.tty], [], [], max(0, end - time.monotonic()))[0]:
            seen = seen[-100:] + os.read(self.tty, 1 << 16)
        if until and until not in seen:
            raise SystemExit(f"did not see {until!r}")

    def type(self, keys: str) -> None:
        os.write(self.tty, keys.encode())
        self.read(0.1)

    def end(self) -> None:
        self.process.send_signal(random.choice([signal.SIGKILL, signal.SIGTERM, signal.SIGHUP]))
        os.close(self.tty)
        self.process.wait()


def churn(number: int) -> None:
    client = Client()
    client.read(10, until=b"main")
    call = f"postern call --name soak{number} pane/read; echo call''ed; exec cat"
    panes = [postern("tab", "new", "--", "sh", "-c", f"seq -f '\x1b[3{number % 8}mline %g' 30000; {call}")]
    client.read(10, until=b"Allow once")
    client.read(0.5)
    client.type("\x1b[C\r")
    panes += [postern("pane", "split", "--right", "--background", "--", "sh", "-c", "yes | head -c 2000000; exec cat")]
    plugin = PLUGINS[number % len(PLUGINS)]
    postern("plugin", "enable", plugin)
    postern("plugin", "panel", plugin)
    for keys in ["\x02[?line 25\r", "Vy", "\x02P", "q", "\x02z"]:
        client.type(keys)
    postern("pane", "read", panes[0], "--history")
    postern("plugin", "disable", plugin)
    client.end()
    for pane in panes:
        postern("pane", "close", pane)


def measure(server: Path) -> dict[str, float]:
    time.sleep(1.2)
    status = dict(line.split(":", 1) for line in (server / "status").read_text().splitlines())
    return {
        "heap KiB": int(status["RssAnon"].split()[0]),
        "descriptors": len(os.listdir(server / "fd")),
        "threads": int(status["Threads"]),
        "children": len((server / "task" / server.name / "children").read_text().split()),
    }


def soak(minutes: float) -> None:
    for source in ["board", "notes", str(ROOT / "examples/wasm-hello")]:
        postern("plugin", "install", "--yes", source)
    postern("tab", "new", "--", "sh", "-c", 'echo $PPID > "$POSTERN_HOME/pid"; exec cat')
    samples: list[dict[str, float]] = []
    end = time.monotonic() + 60 * minutes
    while time.monotonic() < end:
        churn(len(samples))
        samples.append(measure(Path("/proc", Path(os.environ["POSTERN_HOME"], "pid").read_text().strip())))
    quarter, grown = len(samples) // 4, False
    for name in samples[0]:
        first, last = (statistics.median(sample[name] for sample in part) for part in (samples[:quarter], samples[-quarter:]))
        print(f"{name}: {first:g} in the first quarter of {len(samples)} rounds, {last:g} in the last")
        grown |= last > first * (1.1 if name == "heap KiB" else 1)
    sys.exit(grown)


def main() -> None:
    subprocess.run(["cargo", "build", "--release", "--quiet"], cwd=ROOT, check=True)
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(POSTERN_HOME=home, SHELL="/bin/sh", TERM="xterm-256color")
        try:
            soak(float(sys.argv[1]) if sys.argv[1:] else 20)
        finally:
            postern("stop")


if __name__ == "__main__":
    main()
