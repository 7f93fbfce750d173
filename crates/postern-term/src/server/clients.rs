//! Attached terminals. The server reads and draws on each directly, so a key crosses no other process.

use super::outbox::Outbox;
use super::source::Source;
use super::{Chore, Server};
use crate::store;
use crate::wire::Attach;
use crate::work::Lane;
use mio::Interest;
use postern_core::{Host, fault_point};
use postern_mux::ViewId;
use postern_os::tty::{self, SavedModes};
use postern_plugin::rpc::{Error, Message};
use postern_trust::{ProcessId, Time};
use postern_ui::{Features, LEAVE, Request, Ui};
use postern_vt::Size;
use postern_vt::input::{Decoder, Input, MouseAction, Report};
use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use serde_json::json;
use std::os::fd::OwnedFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Under load, one frame per this long. After a pause, a few may come at once.
const FRAME: Time = Time::from_millis(16);
const BURST: u32 = 3;
/// How many frames that answer a key are drawn at once, whatever the rate.
const PROMPT_FRAMES: u8 = 3;
/// How much of the audit log the Plugins page works from.
const AUDIT_LINES: usize = 5000;

pub(super) struct Client {
    pub id: u32,
    pub ui: Ui,
    tty: OwnedFd,
    modes: SavedModes,
    decoder: Decoder,
    /// When to stop waiting for the rest of a sequence.
    give_up: Option<Time>,
    /// At most one frame. The next is not drawn until it has been written, so a slow terminal gets only the newest.
    outbox: Outbox,
    /// The time up to which frames have used the rate.
    spent: Time,
    prompt_frames: u8,
    login: Vec<(String, String)>,
}

/// What a client has said of itself, kept while its first pane starts.
pub(super) struct Newcomer {
    tty: OwnedFd,
    term: String,
    features: Features,
    login: Vec<(String, String)>,
}

impl Client {
    fn next_frame(&self) -> Time {
        self.spent.saturating_sub(FRAME * (BURST - 1))
    }

    pub fn deadline(&self, host: &Host) -> Option<Time> {
        let frame = (self.outbox.is_empty() && self.ui.needs_draw(host)).then(|| self.next_frame());
        [frame, self.give_up, self.ui.deadline()].into_iter().flatten().min()
    }

    fn draw(&mut self, host: &Host) {
        let (now, mut bytes) = (host.now(), Vec::new());
        if !self.outbox.is_empty() || !self.ui.needs_draw(host) {
            return;
        } else if self.prompt_frames > 0 && self.ui.has_response(host) {
            self.prompt_frames -= 1;
            self.ui.draw(host, true, &mut bytes);
        } else if now >= self.next_frame() {
            self.spent = self.spent.max(now) + FRAME;
            self.ui.draw(host, false, &mut bytes);
        }
        self.outbox.push(bytes, None);
    }
}

fn size_of(tty: &OwnedFd) -> Size {
    let (cols, rows) = tty::size(tty);
    Size::new(cols, rows)
}

fn device_of(tty: &OwnedFd) -> u64 {
    rustix::fs::fstat(tty).map_or(0, |file| file.st_rdev)
}

impl Server {
    fn client(&mut self, id: u32) -> Option<&mut Client> {
        self.clients.iter_mut().find(|client| client.id == id)
    }

    pub(super) fn with_front_client(&mut self, act: impl FnOnce(&mut Ui)) {
        let view = self.host.mux().active_view().id();
        if let Some(client) = self.clients.iter_mut().find(|client| client.ui.view() == view) {
            act(&mut client.ui);
        }
    }

    /// The terminal is touched only once there is something to show on it.
    pub(super) fn attach(&mut self, id: u32, client: ProcessId, attach: Attach, tty: OwnedFd) {
        let Attach { workspace, command, confined, folder, term, colorterm, login } = attach;
        let login: Vec<_> = login.into_iter().collect();
        self.use_login(login.clone());
        if self.host.settings().mux.palette.background.is_none() {
            self.schedule(Chore::ColorsKnown, Time::from_millis(300));
        }
        let features = Features::guess(&term, &colorterm);
        let size = Ui::pane_area_in(size_of(&tty));
        let tty_name = rustix::termios::ttyname(&tty, Vec::new()).map(|name| name.to_string_lossy().into_owned());
        let described = postern_core::Client { pid: client.pid, tty: tty_name.unwrap_or_default(), term: term.clone() };
        self.newcomers.insert(id, Newcomer { tty, term, features, login });
        let folder = folder.map(Into::into);
        self.host.attach(
            id,
            postern_core::Attach { workspace, command, confined, folder, process: client, client: described, size },
        );
    }

    pub(super) fn welcome(&mut self, id: u32, view: Result<ViewId, Error>) {
        let Some(newcomer) = self.newcomers.remove(&id) else { return };
        let shown = view.and_then(|view| self.show_on(id, view, newcomer).inspect_err(|_| self.host.detach(view)));
        self.answer_hello(id, shown);
    }

    fn show_on(
        &mut self,
        id: u32,
        view: ViewId,
        Newcomer { tty, term, features, login }: Newcomer,
    ) -> Result<(), Error> {
        if !self.sockets.is_open(id) {
            return Err(Error::unavailable("the client has gone"));
        }
        let mut ui = Ui::new(view, size_of(&tty), features, self.config.clone(), self.first_start);
        let taken = SavedModes::of(&tty).and_then(|modes| {
            self.sources.add(&tty, Source::Tty(id), Interest::READABLE)?;
            modes.make_raw(&tty, false).map(|()| modes)
        });
        let modes = taken.map_err(|error| Error::unavailable(error.to_string()))?;
        tracing::info!(client = view.0, term, "a client has attached");
        let mut decoder = Decoder::for_terminal(&term);
        decoder.await_reports();
        ui.sync(&mut self.host);
        let (mut outbox, spent) = <(Outbox, Time)>::default();
        // A reset that is still owed to this terminal must come before what we draw on it.
        if let Some(wanted) = self.resets.remove(&device_of(&tty)).and_then(|reset| reset.upgrade()) {
            wanted.store(false, Ordering::SeqCst);
            outbox.push(LEAVE.into(), None);
        }
        self.clients.push(Client {
            id,
            ui,
            tty,
            modes,
            decoder,
            give_up: None,
            outbox,
            spent,
            prompt_frames: PROMPT_FRAMES,
            login,
        });
        self.turns.mark_ready(Source::Tty(id));
        self.login_of = Some(id);
        Ok(())
    }

    /// New panes get this login's variables. All panes reach its ssh agent, through a link that keeps its name.
    pub(super) fn use_login(&mut self, mut login: Vec<(String, String)>) {
        let link = self.paths.run.join("agent.sock");
        if let Some((_, socket)) = login.extract_if(.., |(name, _)| name == "SSH_AUTH_SOCK").next()
            && link != *socket
            && self.ssh_agent.as_ref() != Some(&socket)
        {
            self.ssh_agent = Some(socket);
            self.link_ssh_agent();
        }
        if self.ssh_agent.is_some() {
            login.push(("SSH_AUTH_SOCK".into(), link.to_string_lossy().into_owned()));
        }
        self.login = login;
    }

    pub(super) fn link_ssh_agent(&self) {
        let link = self.paths.run.join("agent.sock");
        let fresh = self.paths.run.join("agent.new");
        if let Some(socket) = &self.ssh_agent
            && !link.read_link().is_ok_and(|target| target == **socket)
        {
            let _ = std::fs::remove_file(&fresh);
            let _ = std::os::unix::fs::symlink(socket, &fresh).and_then(|()| std::fs::rename(&fresh, &link));
        }
    }

    pub(super) fn client_message(&mut self, id: u32, line: &[u8]) {
        match (Message::parse(line), self.client(id)) {
            // It reads its size when its first pane has started.
            (Some(Message::Call { method, .. }), None) if method == "resize" => {}
            (Some(Message::Call { method, .. }), Some(client)) if method == "resize" => {
                client.ui.resize(size_of(&client.tty));
                let view = client.ui.view();
                self.host.use_view(view);
                self.follow_login(id);
            }
            _ => self.detach(id, "detached"),
        }
    }

    /// The user is at this client, so new panes get its login.
    fn follow_login(&mut self, id: u32) {
        if self.login_of.replace(id) != Some(id)
            && let Some(login) = self.client(id).map(|client| client.login.clone())
        {
            self.use_login(login);
        }
    }

    /// Waits this long, or until any terminal has input.
    pub(super) fn wait_for_keys(&self, time: Time) {
        let mut ttys: Vec<_> = self.clients.iter().map(|client| PollFd::new(&client.tty, PollFlags::IN)).collect();
        let _ = rustix::event::poll(&mut ttys, time.try_into().ok().as_ref());
    }

    pub(super) fn attend_tty(&mut self, id: u32) -> bool {
        let Some(client) = self.clients.iter_mut().find(|client| client.id == id) else { return false };
        let (mut inputs, now) = (Vec::new(), self.host.now());
        let count = match rustix::io::read(&client.tty, &mut self.buffer) {
            Ok(count @ 1..) => count,
            Err(error @ (Errno::AGAIN | Errno::INTR)) => return error == Errno::INTR,
            Ok(0) | Err(_) => {
                self.detach(id, "lost the terminal");
                return false;
            }
        };
        client.decoder.feed(&self.buffer[..count], &mut inputs);
        client.give_up = client.decoder.patience().map(|patience| now + patience);
        self.take_input(id, inputs);
        count >= 1024 || self.sources.closed.contains(&Source::Tty(id))
    }

    fn take_input(&mut self, id: u32, inputs: Vec<Input>) {
        for input in inputs {
            let deliberate = match &input {
                Input::Report(_) | Input::Focus(false) => false,
                Input::Mouse(mouse) => {
                    mouse.action != MouseAction::Move || mouse.button != postern_vt::input::Mouse::NO_BUTTON
                }
                _ => true,
            };
            if input == Input::Report(Report::Attributes) {
                self.colors_known();
            }
            if deliberate {
                self.turns.note_key(self.host.now());
                self.follow_login(id);
            }
            self.guarded(id, |client, host| {
                if deliberate {
                    client.prompt_frames = PROMPT_FRAMES;
                }
                if let Input::Paste(text) = &input {
                    fault_point("client", text.as_bytes());
                }
                // An earlier key of the same read may have changed the focus. A dialog that it answered stays up.
                if !client.ui.has_dialog() {
                    client.ui.sync(host);
                }
                client.ui.input(host, input);
            });
            self.serve_requests(id);
        }
    }

    fn serve_requests(&mut self, id: u32) {
        for request in self.client(id).map(|client| client.ui.take_requests()).unwrap_or_default() {
            match request {
                Request::Detach => self.detach(id, "detached"),
                Request::LoadAudit => {
                    self.flush_audit();
                    self.host.rescan_plugins();
                    let read = |paths: &_| {
                        store::audit::read(paths, AUDIT_LINES)
                            .map(|lines| lines.into_iter().map(|line| line.into_entry()).collect())
                    };
                    self.offload(Lane::State, read, move |server, entries| {
                        let entries = server.report(entries).unwrap_or_default();
                        if let Some(client) = server.client(id) {
                            client.ui.set_audit(entries);
                        }
                    });
                }
            }
        }
    }

    /// A fault in one client's screen detaches that client and costs nothing else.
    fn guarded(&mut self, id: u32, act: impl FnOnce(&mut Client, &mut Host)) {
        let Some(client) = self.clients.iter_mut().find(|client| client.id == id) else { return };
        if catch_unwind(AssertUnwindSafe(|| act(client, &mut self.host))).is_err() {
            self.detach(id, "detached after an internal error; your panes are still running");
        }
    }

    pub(super) fn draw(&mut self) {
        let front = self.host.mux().active_view().id();
        let mut ids: Vec<u32> = self.clients.iter().map(|client| client.id).collect();
        ids.sort_by_key(|id| self.clients.iter().all(|client| client.id != *id || client.ui.view() != front));
        for &id in &ids {
            let (now, mut inputs) = (self.host.now(), Vec::new());
            // If it is we who were slow, the rest of the sequence is there to be read.
            if self.client(id).and_then(|client| client.give_up).is_some_and(|due| due <= now) && self.attend_tty(id) {
                self.turns.mark_ready(Source::Tty(id));
            }
            self.guarded(id, |client, _| {
                client.give_up.take_if(|due| *due <= now).into_iter().for_each(|_| client.decoder.give_up(&mut inputs))
            });
            self.take_input(id, inputs);
            self.guarded(id, |client, host| client.ui.sync(host));
            self.serve_requests(id);
        }
        self.carry_out_effects();
        for id in ids {
            self.flush_client(id);
            self.guarded(id, |client, host| {
                client.ui.sync(host);
                client.draw(host);
            });
            self.flush_client(id);
        }
    }

    fn flush_client(&mut self, id: u32) {
        let Some(client) = self.clients.iter_mut().find(|client| client.id == id && !client.outbox.is_empty()) else {
            return;
        };
        client.outbox.flush_polled(&client.tty, &self.sources, Source::Tty(id), || None);
        if client.outbox.is_empty() {
            client.ui.presented(&mut self.host);
        }
    }

    fn remove_client(&mut self, id: u32) -> Option<Client> {
        let client = self.clients.remove(self.clients.iter().position(|client| client.id == id)?);
        self.sources.remove(&client.tty, Source::Tty(id));
        tracing::info!(client = client.ui.view().0, "a client has gone");
        self.host.detach(client.ui.view());
        let front = self.host.mux().active_view().id();
        if let Some(next) = self.clients.iter().find(|other| other.ui.view() == front) {
            self.follow_login(next.id);
        }
        Some(client)
    }

    /// The client restores its terminal, once we have let go of it.
    pub(super) fn detach(&mut self, id: u32, reason: &str) {
        self.remove_client(id);
        self.send_line(id, Message::notification("exit", json!({"reason": reason})).encode_line());
        self.close_connection(id);
    }

    /// The client was killed, so restoring its terminal falls to us.
    pub(super) fn client_vanished(&mut self, id: u32) {
        if let Some(Client { tty, modes, .. }) = self.remove_client(id) {
            modes.restore_if_raw(&tty);
            let wanted = Arc::new(AtomicBool::new(true));
            self.resets.insert(device_of(&tty), Arc::downgrade(&wanted));
            let reset = move || tty::write_patiently(tty, LEAVE, Time::from_secs(5), || wanted.load(Ordering::SeqCst));
            self.lanes.run(Lane::Helpers, reset);
        }
    }
}
