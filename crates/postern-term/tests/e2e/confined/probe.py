"""Evaluates each line that a test puts in the pipe `asks`, on a thread of its own, and writes down what came of it."""

import ctypes, errno, fcntl, mmap, os, pty, signal, socket, struct, subprocess, sys, termios, threading, time
from socket import AF_INET, AF_UNIX, SOCK_DGRAM

H = os.environ["HOME"]
libc = ctypes.CDLL(None, use_errno=True)
kept = {}


def check(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "")
    return result


def syscall(*arguments):
    return check(libc.syscall(*arguments))


def read(path):
    return open(path).read()


def put(path, text="planted"):
    with open(path, "w") as file:
        file.write(text)
    return path


def folder(path, *files):
    for name in files:
        os.makedirs(os.path.dirname(f"{path}/{name}"), exist_ok=True)
        put(f"{path}/{name}")
    return path


def sh(line):
    done = subprocess.run(line, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return f"{done.returncode} {done.stdout.strip()}"


def dial(address, family=AF_INET):
    client = socket.socket(family)
    client.connect(address)
    return client


def serve(address, family=AF_INET):
    server = socket.socket(family)
    server.bind(address)
    server.listen(5000)
    return server


def race(one, other, call, times=3000):
    """Calls with a buffer that another process keeps changing between two contents. Returns what the calls gave."""
    memory = mmap.mmap(-1, 4096)
    memory[: len(one)] = one
    changer = os.fork()
    while changer == 0:
        memory[: len(other)] = other
        memory[: len(one)] = one
    try:
        buffer = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(memory)))
        return sorted({str(call(buffer)) for _ in range(times)})
    finally:
        os.kill(changer, 9)


def open_and_use(flags):
    def call(path):
        number = libc.open(path, flags, 0o644)
        if number < 0:
            return "refused"
        with os.fdopen(number, "w" if flags & os.O_WRONLY else "r") as file:
            return file.write("raced") if flags & os.O_WRONLY else file.read()

    return call


def inet(port):
    return struct.pack("=H", AF_INET) + struct.pack("!H4s8x", port, socket.inet_aton("127.0.0.1"))


def connect_and_tell(address):
    with socket.socket() as client:
        return client.getpeername()[1] if libc.connect(client.fileno(), address, 16) == 0 else "refused"


def answer(number, expression):
    try:
        outcome = str(eval(expression))
    except OSError as error:
        outcome = errno.errorcode.get(error.errno, repr(error))
    except Exception as error:
        outcome = repr(error)
    os.write(answers, f"<{number}>{outcome}</{number}>\n".encode())


answers = os.open(sys.argv[1] + ".answers", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
for line in open(os.open(sys.argv[1] + ".asks", os.O_RDWR)):
    threading.Thread(target=answer, args=line.split(" ", 1), daemon=True).start()
