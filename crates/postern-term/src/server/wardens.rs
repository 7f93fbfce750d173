//! The server's end of each warden's connection, and clearing up after a warden that was killed.

use super::Server;
use super::environment::Environment;
use super::outbox::Outbox;
use super::source::{Source, Sources};
use mio::Interest;
use postern_confine::orders::{CALLER_PREFIX, Orders, Report};
use postern_os::sandbox::Mark;
use postern_plugin::lines::Lines;
use postern_trust::{Confined, Confinement, PaneId, Rights};
use serde::Serialize;
use std::collections::{HashMap, HashSet};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::UnixStream;
use std::rc::Rc;

/// Dropping it has the warden end all that it holds.
pub(super) struct Channel {
    stream: UnixStream,
    source: Source,
    lines: Lines,
    outbox: Outbox,
}

pub(super) struct PaneWarden {
    pub channel: Channel,
    pub pid: i32,
    /// Once the warden has settled it.
    pub confinement: Option<Confinement>,
    /// That which the user opened the pane with. It decides for every pane that is opened from this one.
    pub users_environment: Rc<Environment>,
    /// The newest rights, while the warden has yet to read older ones.
    pub unsent: Option<Rights>,
}

#[derive(Default)]
pub(super) struct Wardens {
    of_panes: HashMap<PaneId, PaneWarden>,
    /// The environment of the pane whose warden was dismissed last, in case that is being respawned.
    last_dismissed: Option<(PaneId, Rc<Environment>)>,
    /// Every warden that has not been reaped, a plugin's or a closed pane's too.
    alive: HashSet<i32>,
    /// Those of ended wardens, whose programs may have been left to us.
    orphaned: Vec<Mark>,
}

impl Channel {
    /// Returns the warden's end too.
    pub fn open(
        orders: &Orders,
        pipes: [Option<OwnedFd>; 3],
        source: Source,
        sources: &Sources,
    ) -> io::Result<(Self, UnixStream)> {
        let (stream, theirs) = UnixStream::pair()?;
        postern_os::descriptors::check_may_last(&stream)?;
        for pipe in &pipes {
            match pipe {
                Some(pipe) => postern_os::socket::send_with_descriptor(&stream, &[1], pipe.as_fd())?,
                None => (&stream).write(&[0])?,
            };
        }
        sources.add(&stream, source, Interest::READABLE)?;
        let mut channel = Self { stream, source, lines: Lines::default(), outbox: Outbox::default() };
        channel.send(orders, sources);
        Ok((channel, theirs))
    }

    fn send(&mut self, message: &impl Serialize, sources: &Sources) {
        let mut line = serde_json::to_vec(message).unwrap_or_default();
        line.push(b'\n');
        self.outbox.push(line, None);
        self.outbox.flush_polled(&self.stream, sources, self.source, || None);
    }

    /// Writes what there is room for, and reads one slice. Returns whether there may be more, too.
    pub fn attend(&mut self, buffer: &mut [u8], sources: &Sources) -> (Vec<Report>, bool) {
        self.outbox.flush_polled(&self.stream, sources, self.source, || None);
        let mut reports = Vec::new();
        match self.stream.read(buffer) {
            Ok(count) => {
                let _ =
                    self.lines.feed(&buffer[..count], |line| reports.extend(serde_json::from_slice::<Report>(line)));
                (reports, count == buffer.len())
            }
            Err(error) => (reports, error.kind() == ErrorKind::Interrupted),
        }
    }
}

impl Drop for Channel {
    /// A child that is between fork and exec may hold a copy.
    fn drop(&mut self) {
        let _ = self.stream.shutdown(std::net::Shutdown::Both);
    }
}

impl Wardens {
    pub fn note_started(&mut self, pid: i32) {
        self.alive.insert(pid);
    }

    pub fn add(&mut self, pane: PaneId, warden: PaneWarden) {
        self.note_started(warden.pid);
        self.of_panes.insert(pane, warden);
    }

    pub fn dismiss(&mut self, pane: PaneId) {
        if let Some(warden) = self.of_panes.remove(&pane) {
            self.last_dismissed = Some((pane, warden.users_environment));
        }
    }

    pub fn users_environment(&self, pane: PaneId) -> Option<Rc<Environment>> {
        let dismissed =
            self.last_dismissed.as_ref().filter(|(last, _)| *last == pane).map(|(_, environment)| environment);
        self.of_panes.get(&pane).map(|warden| &warden.users_environment).or(dismissed).cloned()
    }

    pub fn is_warden(&self, pid: i32) -> bool {
        self.alive.contains(&pid)
    }

    /// For a connection that a warden made: its pane, and the process that it was made for.
    pub fn caller_of(&self, warden: i32, stream: &UnixStream) -> Option<(Confined, i32)> {
        let (pane, found) = self.of_panes.iter().find(|(_, found)| found.pid == warden)?;
        let address = stream.peer_addr().ok()?;
        let name = str::from_utf8(address.as_abstract_name()?).ok()?;
        let process = name.strip_prefix(CALLER_PREFIX)?.split('-').next()?.parse().ok()?;
        Some((Confined { pane: *pane, confinement: found.confinement.clone()?.into() }, process))
    }

    pub fn pane_of(&self, warden: i32) -> Option<PaneId> {
        self.of_panes.iter().find(|(_, found)| found.pid == warden).map(|(pane, _)| *pane)
    }

    /// A warden that ends by itself leaves nothing. One that is killed leaves its programs to us, as each of those does.
    pub fn child_ended(&mut self, pid: i32) {
        if self.alive.remove(&pid) {
            self.orphaned.push(Mark::of_warden(pid));
        }
        self.orphaned.retain(|mark| mark.signal_all(postern_os::signals::SIGKILL) > 0);
    }
}

impl Server {
    pub(super) fn set_rights(&mut self, pane: PaneId, rights: Rights) {
        if let Some(warden) = self.wardens.of_panes.get_mut(&pane) {
            warden.unsent = Some(rights);
            self.turns.mark_ready(Source::Warden(pane));
        }
    }

    pub(super) fn attend_warden(&mut self, pane: PaneId) -> bool {
        let Some(warden) = self.wardens.of_panes.get_mut(&pane) else { return false };
        let (reports, has_more) = warden.channel.attend(&mut self.buffer, &self.sources);
        if let Some(rights) = warden.unsent.take_if(|_| warden.channel.outbox.is_empty()) {
            warden.channel.send(&rights, &self.sources);
        }
        for report in reports {
            match report {
                Report::Confined(confinement) => {
                    if let Some(warden) = self.wardens.of_panes.get_mut(&pane) {
                        warden.confinement = Some(confinement.clone());
                    }
                    self.host.pane_confined(pane, confinement);
                }
                Report::Started(folder_problem) => self.confined_start_ended(pane, Ok(folder_problem)),
                Report::BadFolder(cause) => {
                    self.confined_start_ended(pane, Err(postern_core::StartError::Folder(cause)))
                }
                Report::NotStarted(cause) => {
                    self.confined_start_ended(pane, Err(postern_core::StartError::Program(cause)))
                }
                Report::Wants { program, want } => self.host.pane_wants(pane, program, want),
                Report::Withdraws(permission) => self.host.pane_withdraws(pane, &permission),
                Report::Refused { program, permission } => self.host.pane_was_refused(pane, &program, &permission),
            }
        }
        has_more
    }
}
