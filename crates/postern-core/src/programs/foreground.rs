//! What one look at a pane's processes showed.

use crate::agents;
use postern_trust::{PaneProcesses, ProcessId, Relay};
use std::rc::Rc;

#[derive(Default)]
pub(crate) struct Foreground {
    pub processes: Rc<PaneProcesses>,
    pub group: i32,
    pub relay: Relay,
    /// The relays that print to the pane from the background, and the name of each.
    pub background_relays: Vec<(ProcessId, String)>,
    /// A relay that has gone, but whose last output may not have been read yet.
    pub departed: Option<ProcessId>,
    /// The agent CLI that reads the terminal, and its processes.
    pub tool: Option<&'static str>,
    pub agent_processes: Vec<ProcessId>,
    pub name: String,
}

impl Foreground {
    /// Of a pane in which nothing runs any more.
    pub(super) fn named(name: String) -> Self {
        Self { name, ..Self::default() }
    }

    pub(super) fn after(old: &Self, processes: Rc<PaneProcesses>) -> Self {
        let agent = if processes.relay_has_input() { None } else { agents::recognise(&processes) };
        let (tool, agent_processes) = agent.unzip();
        let name = processes.leader().map_or(&*old.name, |leader| leader.name.split(": ").next().unwrap_or_default());
        let in_background = processes.background_relays().into_iter();
        Self {
            group: processes.foreground_group,
            relay: processes.relay(),
            background_relays: in_background.map(|relay| (relay.id, relay.executable_name().into())).collect(),
            departed: old.departed,
            tool,
            agent_processes: agent_processes.unwrap_or_default(),
            name: name.into(),
            processes,
        }
    }

    /// A group that ended before it could be looked at has none.
    pub(super) fn relay_processes(&self) -> Vec<ProcessId> {
        let in_front = match self.relay {
            Relay::Ssh(process) | Relay::Other { process, .. } if process.started != 0 => Some(process),
            _ => None,
        };
        in_front.into_iter().chain(self.background_relays.iter().map(|(process, _)| *process)).collect()
    }

    pub fn has_process(&self, id: ProcessId) -> bool {
        self.processes.all.iter().any(|process| process.id == id)
    }

    pub fn has_group(&self, group: i32) -> bool {
        self.processes.all.iter().any(|process| process.group == group)
    }
}
