//! The mux, with what is known of the program and the agent in each pane.

use crate::agents::{Agents, PromptBox};
use crate::programs::{Foreground, Programs};
use crate::{Agent, AgentQuery, Status};
use postern_mux::{Mux, Pane, Tab};
use postern_trust::{PaneId, Principal, Target, Time};
use std::ops::Deref;

pub struct Desk {
    pub(crate) mux: Mux,
    pub(crate) programs: Programs,
    pub(crate) agents: Agents,
}

/// From least to most pressing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Attention {
    None,
    Working,
    /// It finished, rang or gave notice while the user was elsewhere.
    Finished,
    /// An agent waits for an answer, or a request for a dialog.
    NeedsUser,
}

/// A pane of the mux, and what runs in it.
#[derive(Clone, Copy)]
pub struct PaneInfo<'a> {
    pane: &'a Pane,
    foreground: &'a Foreground,
    agents: &'a Agents,
}

impl Desk {
    pub fn mux(&self) -> &Mux {
        &self.mux
    }

    pub fn pane(&self, id: PaneId) -> Option<PaneInfo<'_>> {
        Some(PaneInfo {
            pane: self.mux.pane(id).ok()?,
            foreground: self.programs.foreground(id)?,
            agents: &self.agents,
        })
    }

    /// Its own name, or else that of its focused program.
    pub fn tab_name<'a>(&'a self, tab: &'a Tab) -> &'a str {
        tab.name().or(self.pane(tab.focus()).map(PaneInfo::program_name)).unwrap_or_default()
    }

    /// The pane as the broker needs to know it.
    pub(crate) fn target(&self, id: PaneId, principal: &Principal) -> Option<Target> {
        let place = self.mux.pane(id).ok()?.place();
        Some(Target { place, was_opened_by_caller: self.programs.opened_by(id, principal).is_some() })
    }

    pub(crate) fn agent_query(&self, id: PaneId, now: Time) -> Option<AgentQuery> {
        let pane = self.pane(id)?;
        let mut arguments = pane.foreground.processes.foreground().flat_map(|process| &process.args);
        Some(AgentQuery {
            agent: pane.agent()?,
            processes: pane.foreground.agent_processes.clone(),
            folder: pane.folder().into(),
            screen: pane.terminal().text(500),
            resumes: arguments.any(|argument| argument == "resume"),
            finished_turn: self.agents.finished_turn(id, now),
        })
    }
}

impl Deref for PaneInfo<'_> {
    type Target = Pane;

    fn deref(&self) -> &Pane {
        self.pane
    }
}

impl<'a> PaneInfo<'a> {
    pub(crate) fn foreground(self) -> &'a Foreground {
        self.foreground
    }

    pub fn agent(self) -> Option<Agent> {
        Agent::ALL.into_iter().find(|agent| self.foreground.tool == Some(agent.name()))
    }

    pub fn kind(self) -> &'static str {
        self.agent().map_or("shell", Agent::name)
    }

    pub fn tool(self) -> &'static str {
        self.foreground.tool.unwrap_or("shell")
    }

    /// The status in the protocol's terms, in which only a recognised agent has one.
    pub fn status(self) -> Status {
        match self.agent() {
            _ if self.exit_code().is_some() => Status::Exited,
            Some(_) => self.agents.status(self.id()),
            None => Status::Shell,
        }
    }

    /// True of any program that says so, such as an agent on another host.
    pub fn is_blocked(self) -> bool {
        self.agents.status(self.id()).is_blocked()
    }

    pub fn attention(self) -> Attention {
        match self.agents.status(self.id()) {
            status if status.is_blocked() => Attention::NeedsUser,
            Status::Working => Attention::Working,
            _ if self.has_news() => Attention::Finished,
            _ => Attention::None,
        }
    }

    pub(crate) fn session_id(self) -> Option<&'a str> {
        self.agents.session_id(self.id())
    }

    pub(crate) fn prompt_box(self) -> Option<PromptBox> {
        PromptBox::find(self.agent()?, self.terminal())
    }

    pub fn program_name(self) -> &'a str {
        self.foreground.tool.unwrap_or(&self.foreground.name)
    }

    /// Its title, or with none its program's name.
    pub fn title(self) -> &'a str {
        if self.pane.title().is_empty() { self.program_name() } else { self.pane.title() }
    }
}
