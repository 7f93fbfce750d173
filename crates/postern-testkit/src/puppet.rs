//! A real program in a pane, whose output the test writes and whose input the test reads.

use crate::{PATIENCE, World, eventually, inband};
use serde_json::Value;
use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::atomic::{AtomicU32, Ordering};

const SCRIPT: &str = "
import os, select, socket, sys, termios, tty
link = socket.socket(socket.AF_UNIX)
modes = termios.tcgetattr(0)
tty.setraw(0)
if 'echo' in sys.argv:
    echoing = termios.tcgetattr(0)
    echoing[3] = echoing[3] & ~termios.ECHOCTL | termios.ECHO
    termios.tcsetattr(0, termios.TCSANOW, echoing)
link.connect(sys.argv[1])
while True:
    if 0 in select.select([0, link], [], [])[0]:
        link.sendall(os.read(0, 65536) or sys.exit())
    else:
        data = link.recv(65536)
        if not data:
            break
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
termios.tcsetattr(0, termios.TCSANOW, modes)
";

/// Dropping it ends the program.
pub struct Puppet {
    link: UnixStream,
    unread: Vec<u8>,
    /// It runs inside tmux, and must wrap its messages.
    pub in_tmux: bool,
}

impl Puppet {
    /// `launch` is given the shell command that runs the program, and must get it run. Puppets with the same
    /// `script` name are the same program.
    pub fn start(world: &World, script: &str, launch: impl FnOnce(&str)) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let socket = world.at(&format!("puppet{}", COUNT.fetch_add(1, Ordering::Relaxed)));
        let listener = UnixListener::bind(&socket).unwrap();
        listener.set_nonblocking(true).unwrap();
        if !world.path(script).exists() {
            world.write(script, SCRIPT);
        }
        launch(&format!("/usr/bin/python3 -IS {} {socket}", world.at(script)));
        let (link, _) = eventually("the puppet to start", || listener.accept().ok());
        link.set_read_timeout(Some(PATIENCE)).unwrap();
        Self { link, unread: Vec::new(), in_tmux: false }
    }

    pub fn in_new_tab(world: &World) -> Self {
        Self::start(world, "puppet.py", |command| drop(world.tab(&format!("exec {command}"))))
    }

    pub fn in_split(world: &World) -> Self {
        Self::start(world, "puppet.py", |command| {
            drop(world.run(&["pane", "split", "--down", "--", "sh", "-c", &format!("exec {command}")]))
        })
    }

    pub fn print(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.link.write_all(bytes.as_ref()).unwrap();
        self
    }

    pub fn send(&mut self, body: &str) -> &mut Self {
        let message = inband::frame(body).into_bytes();
        self.print(if self.in_tmux { fuzzball::passthrough::tmux(&message) } else { message })
    }

    /// Its input, up to and with the first `end`.
    #[track_caller]
    pub fn read_through(&mut self, end: &str) -> String {
        let mut searched = 0;
        loop {
            if let Some(at) = self.unread[searched..].windows(end.len()).position(|window| window == end.as_bytes()) {
                return String::from_utf8(self.unread.drain(..searched + at + end.len()).collect()).unwrap();
            }
            searched = self.unread.len().saturating_sub(end.len());
            let mut buffer = [0; 65536];
            match self.link.read(&mut buffer) {
                Ok(count @ 1..) => self.unread.extend_from_slice(&buffer[..count]),
                other => panic!("waiting for {end:?}: {other:?}, after {:?}", String::from_utf8_lossy(&self.unread)),
            }
        }
    }

    /// The body of the next thing on its input, which must be one Fuzzball message and nothing else.
    #[track_caller]
    pub fn reply(&mut self) -> String {
        let input = self.read_through("\x1b\\");
        input
            .strip_prefix("\x1bP=Fz")
            .unwrap_or_else(|| panic!("not a reply: {input:?}"))
            .trim_end_matches("\x1b\\")
            .to_owned()
    }

    #[track_caller]
    pub fn ask(&mut self, body: &str) -> String {
        self.send(body).reply()
    }

    /// All its input until Postern has dealt with everything that it printed.
    #[track_caller]
    pub fn drain(&mut self) -> String {
        let input = self.send("cq;id=999").read_through("\x1bP=Fzcr;id=999,");
        self.read_through("\x1b\\");
        input.trim_end_matches("\x1bP=Fzcr;id=999,").to_owned()
    }

    /// The JSON of the next reply, which may come in chunks.
    #[track_caller]
    pub fn message(&mut self) -> Value {
        let mut chunks = vec![self.reply()];
        while chunks[chunks.len() - 1].contains(",more=1") {
            chunks.push(self.reply());
        }
        inband::payload(&chunks)
    }

    #[track_caller]
    pub fn call(&mut self, token: &str, method: &str, params: Value) -> Value {
        self.send(&inband::call_body(7, token, &inband::request(method, params))).message()
    }
}
