#!/usr/bin/env python3
"""Records real programs in an 80x24 PTY, for the emulator's differential tests."""

import fcntl
import os
import pty
import select
import struct
import tempfile
import termios
from pathlib import Path

RECORDINGS = Path(__file__).resolve().parent.parent / "crates/postern-vt/tests/recordings"
SAMPLE = "".join(f'fn line_{n}() {{\t// café 漢字 {"wide " * (n % 23)}\n    return {n};\n}}\n' for n in range(90))
SESSIONS: dict[str, tuple[list[str], list[str]]] = {
    "vim": (
        ["vim", "-u", "DEFAULTS", "-i", "NONE", "-n", "sample.rs"],
        ["\x06", "\x05\x05", "\x19", "onew text\x1b", "3dd", ":vsplit\r", "/return\r", ":set nu\r", "G", ":qa!\r"],
    ),
    "less": (["less", "sample.rs"], [" ", "j", "k", "b", "/line_40\r", "G", "-S\r", "\x1bOC", "q"]),
    "top": (["sh", "-c", "exec top -d 0.2 -p $$"], ["z", "1", "x", "h", "q", "q"]),
    "tmux": (
        ["tmux", "-u", "-S", "socket", "-f", "/dev/null", "new", "sh", ";", "set", "status-right", ""],
        ["cat sample.rs\r", "\x02%", "ls\r", '\x02"', "seq 40\r", "\x02[", "\x1b[5~", "q", "\x02:kill-server\r"],
    ),
    "bash": (
        ["bash", "--norc"],
        ["grep --color wide sample.rs\r", "echo " + "long " * 30, "\x01\x1bf 漢字", "\x17\r", "\x12gre", "\x07\x0c", "exit\r"],
    ),
}


def record(command: list[str], keys: list[str], home: str) -> bytes:
    pid, master = pty.fork()
    if pid == 0:
        fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        os.chdir(home)
        env = {"PATH": "/usr/bin:/bin", "HOME": home, "TERM": "xterm-256color", "LANG": "C.UTF-8", "SHELL": "/bin/sh"}
        os.execvpe(command[0], command, env | {"PS1": "$ "})
    output = b""
    try:
        for key in ["", *keys]:
            os.write(master, key.encode())
            for _ in range(40):
                if not select.select([master], [], [], 0.15)[0]:
                    break
                output += os.read(master, 65536)
    except OSError:  # Linux reports the end of a PTY as EIO.
        pass
    os.close(master)
    os.waitpid(pid, 0)
    return output


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sample.rs").write_text(SAMPLE, encoding="utf-8")
        for name, (program, typed) in SESSIONS.items():
            (RECORDINGS / f"{name}.vt").write_bytes(record(program, typed, folder))
