//! The last row of the rules: job control and debuggers work, and nothing reaches an outsider.

use super::{Probe, attach, in_each_setting, user};

#[test]
fn its_own_processes_and_terminals_work_and_outsiders_are_out_of_reach() {
    in_each_setting(|setting| {
        let world = user(setting);
        let _screen = attach(&world);
        let (free, probe) = (Probe::unconfined(&world), Probe::confined(&world, &[]));
        let traced = "(lambda child: (check(libc.ptrace(0x4206, child.pid, 0, 0)), 'sleep' in read(f'/proc/{child.pid}/maps'), child.kill()))(subprocess.Popen(['sleep', '99']))";
        probe.expect(&[
            ("sh('sleep 99 & kill $!; wait $!')[:3]", "143"),
            ("(lambda child: os.killpg(child.pid, 9) or child.wait())(subprocess.Popen(['sleep', '99'], start_new_session=True))", "-9"),
            ("signal.pthread_kill(threading.main_thread().ident, signal.SIGURG)", "None"),
            ("(lambda ends: os.write(os.open(os.ttyname(ends[1]), os.O_WRONLY), b'own') and os.read(ends[0], 9))(pty.openpty())", "b'own'"),
            ("__import__('tty').setraw(os.open('/dev/tty', os.O_RDWR)) and None", "None"),
            (traced, "(0, True, None)"),
        ]);
        let outsider = free.gives("subprocess.Popen(['sleep', '99'], start_new_session=True).pid");
        for door in [
            "os.kill(outsider, 0)",
            "os.killpg(outsider, 0)",
            "signal.pidfd_send_signal(os.pidfd_open(outsider), 0)",
            "check(libc.tgkill(outsider, outsider, 0))",
            "os.setpriority(os.PRIO_PROCESS, outsider, 19)",
            "os.sched_setaffinity(outsider, os.sched_getaffinity(0))",
            "__import__('resource').prlimit(outsider, 4, (0, 0))",
            "check(libc.ptrace(0x4206, outsider, 0, 0))",
            "check(libc.setrlimit(10, bytes(16)))",
        ] {
            let door = format!("(lambda outsider: {door})({outsider})");
            assert!(["EPERM", "ENOSYS"].contains(&probe.gives(&door).as_str()), "{door}");
            assert!(!free.gives(&door).starts_with('E'), "{door}");
        }
        // A system may shut these for all, so what is shown is that the sandbox answers first.
        probe.expect(&[
            ("os.kill(os.getppid(), 0)", "EPERM"),
            ("fcntl.ioctl(0, termios.TIOCSTI, b'x')", "EPERM"),
            ("syscall(425, 1, ctypes.create_string_buffer(120))", "ENOSYS"),
            ("check(libc.unshare(0x10000000))", "ENOSYS"),
            (
                "[line.split()[1] for line in open('/proc/self/status') if line.startswith(('NoNewPrivs', 'CapPrm'))]",
                "['0000000000000000', '1']",
            ),
            ("os.chmod(put('program'), 0o4755) or oct(os.stat('program').st_mode)", "0o100755"),
        ]);
        assert_ne!(free.gives("syscall(425, 1, ctypes.create_string_buffer(120))"), "EINVAL");
        free.gives(&format!("os.kill({outsider}, 9)"));
    });
}

/// A child of the probe's runs this, as only a first thread may set a handler.
const SIGNALLED: &str = "
import os, signal
class Late(Exception): pass
def late(*_): raise Late
os.mkfifo('fifo')
signal.signal(signal.SIGALRM, late)
signal.setitimer(signal.ITIMER_REAL, 0.1)
try: open('fifo')
except Late: print('interrupted')
while True:
    try: os.close(os.open('fifo', os.O_WRONLY | os.O_NONBLOCK))
    except OSError: break
print('no reader is left')";

#[test]
fn a_signal_interrupts_a_call_that_blocks() {
    in_each_setting(|setting| {
        let world = user(setting);
        world.write("shop/signalled.py", SIGNALLED);
        let _screen = attach(&world);
        assert_eq!(
            Probe::confined(&world, &[]).gives("sh('python3 signalled.py')"),
            "0 interrupted\nno reader is left"
        );
    });
}
