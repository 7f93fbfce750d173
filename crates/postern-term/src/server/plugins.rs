//! Installed plugins' processes and pipes.

use super::Server;
use super::outbox::Outbox;
use super::source::Source;
use super::wardens::Channel;
use crate::runtime::{self, Handle, Prepared, Running};
use crate::store::explained;
use crate::work::Lane;
use mio::Interest;
use postern_confine::orders::Report;
use postern_core::{CallerId, Stream};
use postern_os::children;
use postern_plugin::lines::Lines;
use postern_plugin::registry::Installed;
use std::io::{ErrorKind, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

/// A plugin with more than this unread when more is to be sent is stopped.
const BACKLOG_LIMIT: usize = 32 << 20;
/// Between SIGTERM and SIGKILL when the server exits.
const LAST_GRACE: Duration = Duration::from_millis(150);
/// How long a process is then given to die of SIGKILL.
const KILL_PATIENCE: Duration = Duration::from_secs(3);

pub(super) struct PluginIo {
    /// `None` while it is being prepared.
    running: Option<Running>,
    /// For a confined plugin, whose process here is its warden.
    channel: Option<Channel>,
    /// Why the warden could not start it.
    start_problem: Option<String>,
    input: Outbox,
    lines: [Lines; 2],
    /// For a plugin with full access, the value that marks the processes that it may leave behind.
    mark: Option<String>,
}

impl PluginIo {
    fn pid(&self) -> Option<i32> {
        if let Handle::Process(pid) = self.running.as_ref()?.handle { Some(pid) } else { None }
    }
}

impl Server {
    pub(super) fn start_plugin(&mut self, caller: CallerId, plugin: Installed) {
        let mark = plugin
            .consent
            .as_ref()
            .filter(|consent| consent.full_access)
            .map(|_| plugin.data_dir.to_string_lossy().into_owned());
        self.plugins.insert(
            caller,
            PluginIo {
                running: None,
                channel: None,
                start_problem: None,
                input: Outbox::default(),
                lines: Default::default(),
                mark,
            },
        );
        let prepare = move |paths: &_| {
            let (manifest, consent) = plugin.runnable().map_err(anyhow::Error::msg)?;
            let access = Some(consent.access(manifest)).filter(|_| !consent.full_access);
            runtime::prepare(manifest, &plugin.dir, &plugin.data_dir, access.as_ref(), paths)
        };
        self.offload(Lane::Helpers, prepare, move |server, prepared| {
            let wanted = explained(prepared)
                .and_then(|prepared| server.host.is_live(caller).then_some(prepared).ok_or(String::new()));
            if let Err(problem) = wanted.and_then(|prepared| {
                server.launch(caller, prepared).map_err(|error| format!("it could not start: {error}"))
            }) {
                server.plugin_ended(caller, Some(problem));
            }
        });
    }

    fn launch(&mut self, caller: CallerId, prepared: Prepared) -> std::io::Result<()> {
        let (mailbox, source) = (self.mailbox.clone(), Source::Plugin(caller));
        let Some(io) = self.plugins.get_mut(&caller) else { return Ok(()) };
        let prepared = match prepared {
            Prepared::Confined(orders) => {
                let (channel, theirs) = Channel::open(&orders, [None, None, None], source, &self.sources)?;
                io.channel = Some(channel);
                runtime::warden(theirs)
            }
            other => other,
        };
        let running = io.running.insert(runtime::start(prepared, move |failure| {
            mailbox.post(move |server| server.plugin_ended(caller, failure))
        })?);
        self.sources.add(&running.input, source, Interest::WRITABLE)?;
        [&running.output, &running.errors]
            .into_iter()
            .try_for_each(|pipe| self.sources.add(pipe, source, Interest::READABLE))?;
        if let Some(pid) = io.pid() {
            self.panes.set_own_child(pid, true);
            if io.channel.is_some() {
                self.wardens.note_started(pid);
            }
        }
        Ok(())
    }

    pub(super) fn send_to_plugin(&mut self, caller: CallerId, line: Vec<u8>) {
        match self.plugins.get_mut(&caller) {
            Some(io) if io.input.len() < BACKLOG_LIMIT => io.input.push(line, None),
            _ => return self.host.plugin_misbehaved(caller, "it does not read its input, of which 32 MB is waiting"),
        }
        if self.flush_plugin(caller) {
            self.turns.mark_ready(Source::Plugin(caller));
        }
    }

    fn flush_plugin(&mut self, caller: CallerId) -> bool {
        self.plugins
            .get_mut(&caller)
            .is_some_and(|io| io.running.as_ref().is_some_and(|running| io.input.flush(&running.input, || None)))
    }

    /// A run that has been stopped is no longer read, so one that floods is left to block until it is killed.
    pub(super) fn attend_plugin(&mut self, caller: CallerId) -> bool {
        let more = self.flush_plugin(caller) | self.hear_plugins_warden(caller);
        [Stream::Output, Stream::Errors].into_iter().fold(more, |more, stream| self.read_plugin(caller, stream) | more)
    }

    /// Returns whether there may be more.
    fn hear_plugins_warden(&mut self, caller: CallerId) -> bool {
        let Some(PluginIo { channel: Some(channel), start_problem, .. }) = self.plugins.get_mut(&caller) else {
            return false;
        };
        let (reports, has_more) = channel.attend(&mut self.buffer, &self.sources);
        for report in reports {
            match report {
                Report::BadFolder(cause) | Report::NotStarted(cause) => {
                    *start_problem = Some(format!("it could not start: {cause}"))
                }
                Report::Refused { permission, .. } => self.host.plugin_was_refused(caller, &permission),
                _ => {}
            }
        }
        has_more
    }

    /// Returns whether there may be more.
    fn read_plugin(&mut self, caller: CallerId, stream: Stream) -> bool {
        let live = self.plugins.get_mut(&caller).filter(|_| self.host.is_live(caller));
        let Some(PluginIo { running: Some(running), lines, .. }) = live else { return false };
        let pipe = if stream == Stream::Output { &mut running.output } else { &mut running.errors };
        let count = match pipe.read(&mut self.buffer) {
            Ok(count) => count,
            Err(error) => return error.kind() == ErrorKind::Interrupted,
        };
        if lines[stream as usize]
            .feed(&self.buffer[..count], |line| self.host.plugin_line(caller, stream, line))
            .is_err()
        {
            self.host.plugin_misbehaved(caller, "it wrote a line of more than 16 MB");
        }
        self.carry_out_effects();
        if count == self.buffer.len() {
            self.release_memory_later();
        }
        count == self.buffer.len()
    }

    pub(super) fn signal_plugin(&mut self, caller: CallerId, force: bool) {
        if let Some(running) = self.plugins.get(&caller).and_then(|io| io.running.as_ref()) {
            running.handle.end(force);
            if force && matches!(running.handle, Handle::Wasm(_)) {
                self.plugin_ended(caller, None);
            }
        }
    }

    pub(super) fn process_ended(&mut self, pid: i32, status: ExitStatus) {
        let failure = match (status.code(), status.signal()) {
            (Some(0), _) => None,
            (Some(code), _) => Some(format!("it exited with code {code}")),
            (None, signal) => Some(format!("it was killed by signal {}", signal.unwrap_or(0))),
        };
        match self.plugins.iter().find(|(_, io)| io.pid() == Some(pid)).map(|(caller, _)| *caller) {
            Some(caller) => self.plugin_ended(caller, failure),
            None => self.sweep(),
        }
    }

    /// Its last words are heard first, as they say why. Then all that it started goes.
    fn plugin_ended(&mut self, caller: CallerId, failure: Option<String>) {
        self.plugins
            .get(&caller)
            .and_then(|io| io.running.as_ref())
            .into_iter()
            .for_each(|running| running.handle.end(true));
        for stream in [Stream::Output, Stream::Errors] {
            (0..32).take_while(|_| self.read_plugin(caller, stream)).for_each(drop);
            let rest = self
                .plugins
                .get_mut(&caller)
                .map(|io| io.lines[stream as usize].rest())
                .filter(|rest| !rest.is_empty());
            rest.into_iter().for_each(|line| self.host.plugin_line(caller, stream, &line));
        }
        while self.hear_plugins_warden(caller) {}
        let start_problem = self.plugins.get_mut(&caller).and_then(|io| io.start_problem.take());
        self.host.plugin_exited(caller, start_problem.or(failure));
        let Some(io) = self.plugins.remove(&caller) else { return };
        self.sources.closed.remove(&Source::Plugin(caller));
        io.pid().into_iter().for_each(|pid| self.panes.set_own_child(pid, false));
        self.strays.extend(io.mark);
        self.sweep();
    }

    /// Killing a stray hands us its children, so the end of an adopted process brings another look.
    /// A later run of the same plugin is spared.
    fn sweep(&mut self) {
        let spared: Vec<i32> = self.plugins.values().filter_map(PluginIo::pid).collect();
        self.strays.retain(|mark| children::kill_orphans_marked(runtime::MARK, mark, &spared) > 0);
    }

    pub(super) fn end_plugins(&mut self) {
        let plugins: Vec<PluginIo> = self.plugins.drain().map(|(_, io)| io).collect();
        let mut alive: Vec<i32> = plugins.iter().filter_map(PluginIo::pid).collect();
        for (force, patience) in [(false, LAST_GRACE), (true, KILL_PATIENCE)] {
            plugins.iter().filter_map(|io| io.running.as_ref()).for_each(|running| running.handle.end(force));
            retry_within(patience, || {
                while let Some((pid, _)) = children::reap() {
                    self.wardens.child_ended(pid);
                    alive.retain(|other| *other != pid);
                }
                alive.is_empty()
            });
        }
        // Only now that their parents have gone are the strays ours to find.
        self.strays.extend(plugins.into_iter().filter_map(|io| io.mark));
        retry_within(KILL_PATIENCE, || {
            self.sweep();
            self.strays.is_empty()
        });
    }
}

fn retry_within(patience: Duration, mut done: impl FnMut() -> bool) {
    let deadline = Instant::now() + patience;
    while !done() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(2));
    }
}
