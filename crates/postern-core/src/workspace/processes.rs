//! Keeping up with what runs in a pane. An idle pane is never looked at.

use crate::agents::{self, Tracker};
use crate::{AgentQuery, Effect, Host, Job, Pane, Then, Writer};
use postern_trust::{PaneId, PaneProcesses, ProcessId, Relay, Time};
use std::rc::Rc;

const FIRST_LOOK: Time = Time::from_millis(15);
const BETWEEN_LOOKS: Time = Time::from_millis(200);
/// Looking goes on for this long after the last input or output, as a program may take a moment to start.
const SETTLING: Time = Time::from_secs(1);

#[derive(Default)]
pub(crate) struct Foreground {
    pub processes: Rc<PaneProcesses>,
    pub group: i32,
    pub relay: Relay,
    /// The relays that print to the pane from the background, and the name of each.
    pub background_relays: Vec<(ProcessId, String)>,
    /// A relay that has gone, but whose last output may not have been read yet.
    pub departed: Option<ProcessId>,
    pub tool: Option<&'static str>,
    pub name: String,
    agent_processes: Vec<ProcessId>,
}

impl Foreground {
    /// Of a pane in which nothing runs any more.
    pub(super) fn named(name: String) -> Self {
        Self { name, ..Self::default() }
    }
}

impl Host {
    /// Brings the pane's foreground up to date, with all that hangs on it.
    pub fn look_at_processes(&mut self, id: PaneId) {
        let Some(pane) = self.panes.get_mut(&id).filter(|pane| pane.exit_code().is_none() && !pane.is_starting())
        else {
            return;
        };
        let processes = self.probe.processes(id);
        if Rc::ptr_eq(&processes, &pane.foreground.processes) {
            return;
        }
        let (old, relay) = (std::mem::take(&mut pane.foreground), processes.relay());
        let (tool, agent_processes) = agents::recognise(&processes).filter(|_| !processes.relay_has_input()).unzip();
        let name = processes
            .leader()
            .map_or(old.name.clone(), |leader| leader.name.split(": ").next().unwrap_or_default().into());
        let (status, is_alive) =
            (pane.tracker.status(), |id: &ProcessId| processes.all.iter().any(|process| process.id == *id));
        if processes.foreground_group != old.group {
            // A job that is suspended finds its status again when it comes back, a dialog that it has open included.
            pane.suspended.push((old.group, std::mem::take(&mut pane.tracker), pane.session_id.take()));
            pane.suspended.retain(|(group, ..)| processes.all.iter().any(|process| process.group == *group));
            let resumed = pane.suspended.extract_if(.., |(group, ..)| *group == processes.foreground_group).next();
            (_, pane.tracker, pane.session_id) = resumed.unwrap_or_default();
            pane.input.note_reaction();
        } else if !old.agent_processes.is_empty() && !old.agent_processes.iter().any(is_alive) {
            (pane.tracker, pane.session_id) = (Tracker::default(), None);
        }
        let changed = (tool, &name, pane.tracker.status()) != (old.tool, &old.name, status);
        let mut departed = old.departed;
        if relay != old.relay {
            // What a relay left unread is now on the local shell's line. Ctrl-U takes it off.
            if std::mem::take(&mut pane.typed_from_afar) {
                self.effects.push(Effect::Write { pane: id, bytes: b"\x15".into(), writer: Writer::User });
            }
        }
        let in_background = processes.background_relays().into_iter();
        let background_relays: Vec<_> = in_background.map(|relay| (relay.id, relay.executable_name().into())).collect();
        let old_relays = relay_processes(&old.relay, &old.background_relays);
        let relays = relay_processes(&relay, &background_relays);
        // An unidentified process that becomes another such program, as `unshare` does, is the same origin.
        if let Some(gone) = old_relays.iter().find(|old| !relays.contains(old)) {
            departed = Some(*gone);
            self.effects.push(Effect::Drain(id));
        }
        if relays != old_relays {
            self.effects.push(Effect::WatchRelays { pane: id, processes: relays });
        }
        let (group, agent_processes) = (processes.foreground_group, agent_processes.unwrap_or_default());
        pane.foreground =
            Foreground { processes, group, relay, background_relays, departed, tool, name, agent_processes };
        if changed {
            self.changed();
        }
        self.follow_speakers(id);
    }

    /// All the output that the pane had has been read, so none of it can be a departed relay's any more.
    pub fn pane_drained(&mut self, id: PaneId) {
        if let Some(pane) = self.panes.get_mut(&id) {
            pane.foreground.departed = None;
        }
    }

    pub(crate) fn look_at_folder(&mut self, id: PaneId) {
        self.look_at_processes(id);
        let Some(pane) = self.panes.get_mut(&id) else { return };
        let folder = pane.foreground.processes.leader().and_then(|leader| self.probe.working_folder(leader.id.pid));
        if let Some(folder) = folder.filter(|folder| *folder != pane.folder) {
            pane.folder = folder;
            pane.awaited_folder = None;
            self.layout_changed();
        }
    }

    /// Notes input or output. With `soon`, a new program may be about to start.
    pub(crate) fn note_activity(&mut self, id: PaneId, soon: bool) {
        let Some(pane) = self.panes.get_mut(&id) else { return };
        pane.last_activity = self.now;
        if soon || pane.upkeep.is_none() {
            self.schedule_upkeep(id, FIRST_LOOK);
        }
    }

    fn schedule_upkeep(&mut self, id: PaneId, delay: Time) {
        let timer = self.after(delay, move |host| host.upkeep(id, delay));
        let old = self.panes.get_mut(&id).and_then(|pane| pane.upkeep.replace(timer));
        self.timers.cancel(old);
    }

    fn upkeep(&mut self, id: PaneId, waited: Time) {
        self.look_at_folder(id);
        let Some(pane) = self.panes.get_mut(&id) else { return };
        pane.upkeep = None;
        pane.tracker.box_is_known = pane.tracker.box_is_known || pane.prompt_box().is_some();
        let quiet_for = self.now - pane.last_activity;
        if quiet_for >= BETWEEN_LOOKS && pane.terminal.compress_history() {
            // Panes take turns, so that many of them together do not hold up a key.
            self.last_compression = self.last_compression.max(self.now) + Time::from_millis(1);
            self.schedule_upkeep(id, self.last_compression - self.now);
        } else if quiet_for < SETTLING || pane.inband.has_askers() {
            self.schedule_upkeep(id, (waited * 2).clamp(FIRST_LOOK, BETWEEN_LOOKS));
        }
    }

    pub(crate) fn agent_query(&self, id: PaneId) -> Option<AgentQuery> {
        let pane = self.pane(id)?;
        let (processes, folder) = (pane.foreground.agent_processes.clone(), pane.folder.clone());
        let resumes = pane.foreground.processes.foreground().any(|one| one.args.iter().any(|arg| arg == "resume"));
        let agent = pane.agent()?;
        let finished_turn = pane.tracker.finished_turn(self.now);
        Some(AgentQuery { agent, processes, folder, screen: pane.terminal.text(500), resumes, finished_turn })
    }

    pub(super) fn refresh_session_id(&mut self, id: PaneId) {
        let Some(query) = self.agent_query(id) else { return };
        let (search, processes) = (self.next_id(), query.processes.clone());
        self.panes.entry(id).and_modify(|pane| pane.session_search = search);
        let then = Then::new(move |host, session_id| {
            let is_current =
                |pane: &&mut Pane| pane.session_search == search && pane.foreground.agent_processes == processes;
            if let Some(pane) = host.panes.get_mut(&id).filter(is_current) {
                pane.session_id = session_id;
                host.changed();
            }
        });
        self.start(Job::SessionId(query, then));
    }
}

/// A group that ended before it could be looked at has none.
fn relay_processes(in_front: &Relay, in_background: &[(ProcessId, String)]) -> Vec<ProcessId> {
    let in_front = match in_front {
        Relay::Ssh(process) | Relay::Other { process, .. } => Some(*process).filter(|process| process.started != 0),
        Relay::None => None,
    };
    in_front.into_iter().chain(in_background.iter().map(|(process, _)| *process)).collect()
}
