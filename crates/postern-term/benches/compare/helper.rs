//! The benchmark's other roles: the program in a pane, and a plugin.

use crate::{median, milliseconds, pause};
use postern_os::signals::{SIGWINCH, Signals};
use postern_os::tty::SavedModes;
use postern_testkit::inband;
use rustix::event::{PollFd, PollFlags, poll};
use serde_json::json;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};

/// A plugin may send 240 messages a second, so calls, and what they are compared with, are this many ms apart.
const PACE: u64 = 5;
const CALLS: usize = 300;

fn print(text: &str) {
    std::io::stdout().write_all(text.as_bytes()).and_then(|()| std::io::stdout().flush()).unwrap();
}

/// Writes a request, and reads input until `done` says that it is all there.
fn exchange(request: &str, done: impl Fn(&[u8]) -> bool) -> Vec<u8> {
    let (mut input, mut buffer) = (Vec::new(), [0; 8192]);
    print(request);
    while !done(&input) {
        let count = rustix::io::read(std::io::stdin(), &mut buffer).unwrap();
        assert!(count > 0);
        input.extend_from_slice(&buffer[..count]);
    }
    input
}

fn fuzzball(body: &str) -> String {
    let is_last = |input: &[u8]| {
        input.ends_with(b"\x1b\\")
            && memchr::memmem::rfind(input, b"\x1bP")
                .is_some_and(|at| memchr::memmem::find(&input[at..], b"more=1").is_none())
    };
    String::from_utf8(exchange(&inband::frame(body), is_last)).unwrap()
}

fn paced(count: usize, mut work: impl FnMut()) -> f64 {
    median(count, || {
        pause(PACE);
        milliseconds(&mut work)
    })
}

/// Echoes keys, says when it is resized, and takes orders from a socket.
pub fn pane(control: &str) {
    let (control, resized) = (UnixStream::connect(control).unwrap(), Signals::catch(&[SIGWINCH]).unwrap());
    SavedModes::of(std::io::stdin()).unwrap().make_raw(std::io::stdin(), true).unwrap();
    print("READY\n");
    let (mut orders, stdin) = (BufReader::new(&control).lines(), std::io::stdin());
    loop {
        let mut polled = [
            PollFd::new(&stdin, PollFlags::IN),
            PollFd::new(&control, PollFlags::IN),
            PollFd::new(&resized, PollFlags::IN),
        ];
        let (_, mut key) = (poll(&mut polled, None), [0]);
        if !polled[0].revents().is_empty() {
            let Ok(1) = rustix::io::read(&stdin, &mut key) else { return };
            print(if key == *b"a" { "\r§" } else { "\r¶" });
        } else if !polled[1].revents().is_empty() {
            let Some(Ok(order)) = orders.next() else { return };
            obey(&order).into_iter().for_each(|answer| writeln!(&control, "{answer}").unwrap());
        } else if resized.take() {
            print(if postern_os::tty::size(&stdin).0 < 150 { "\r<<<<<<<<<" } else { "\r>>>>>>>>>" });
        }
    }
}

fn obey(order: &str) -> Option<f64> {
    let cat = |file| Command::new("cat").arg(file).status().unwrap().success();
    match order.splitn(3, ' ').collect::<Vec<_>>()[..] {
        ["cat", mark, file] => _ = (cat(file), print(&format!("\x1b[m\n\x1b[7m{mark}\x1b[m"))),
        ["fill", file] => return Some(f64::from(cat(file))),
        ["flood", file] => while cat(file) {},
        ["run", program, args] => _ = Command::new(program).args(args.split(' ')).status(),
        ["trickle", file] => {
            std::fs::read_to_string(file)
                .unwrap()
                .lines()
                .take(200)
                .for_each(|line| _ = (print(&format!("{line}\n")), pause(20)));
            return Some(0.0);
        }
        ["position"] => return Some(paced(CALLS, || drop(exchange("\x1b[6n", |input| input.ends_with(b"R"))))),
        ["hello"] => {
            return Some(milliseconds(|| {
                assert!(fuzzball("ph;id=1,name=bench,caps=scrollback.read").contains("ok=1"))
            }));
        }
        ["call", count, request] => {
            let token = inband::token(&fuzzball("ph;id=1,name=bench,caps=scrollback.read+session.read,call=1"));
            let (body, mut reply) =
                (inband::call_body(2, &token, &serde_json::from_str(request).unwrap()), String::new());
            let time = paced(count.parse().unwrap(), || reply = fuzzball(&body));
            assert!(inband::payload(&inband::bodies(&reply)).get("result").is_some(), "{reply}");
            return Some(time);
        }
        _ => panic!("unknown order {order}"),
    }
    None
}

pub fn pipe_echo() {
    std::io::stdin().lines().for_each(|line| print(&(line.unwrap() + "\n")));
}

/// The median round trip of one request over a pair of pipes.
fn round_trip(mut to: impl Write, mut from: impl BufRead) -> f64 {
    let (request, mut line) = (format!("{}\n", inband::request("context/get", json!({}))), String::new());
    paced(CALLS, || _ = (to.write_all(request.as_bytes()).and_then(|()| to.flush()), from.read_line(&mut line)))
}

pub fn bare_pipe() -> f64 {
    let mut child = Command::new(std::env::current_exe().unwrap())
        .arg("pipe")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let time = round_trip(child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
    child.wait().map(|_| time).unwrap()
}

/// Shows a badge as it starts, and times calls when its command is run.
pub fn plugin() {
    let mut input = std::io::stdin().lock();
    print(&format!("{}\n", json!({"method": "ui/setBadge", "params": {"text": "@@@@"}})));
    while let Some(line) = (&mut input).lines().next().and_then(Result::ok).filter(|line| !line.contains("shutdown")) {
        if line.contains("command/execute") {
            eprintln!("took {} ms", round_trip(std::io::stdout(), &mut input));
        }
    }
}
