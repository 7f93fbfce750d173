//! The status, session and project of the agent in each pane.

use super::status::Tracker;
use super::{AgentQuery, FinishedTurn, Status, TitleSource};
use crate::agenda::{Agenda, Awaiting};
use crate::programs::Foreground;
use crate::{Job, JobId};
use postern_trust::{PaneId, ProcessId, Time};
use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};

/// How many agents' projects are remembered. One that is forgotten is looked up again.
const PROJECT_LIMIT: usize = 256;

/// What is known of one job in a pane.
#[derive(Default)]
struct Tracked {
    tracker: Tracker,
    session_id: Option<String>,
    /// The newest search for that id. Searches may end in any order, and only this one counts.
    search: Option<JobId>,
}

#[derive(Default)]
struct PaneAgents {
    in_front: Tracked,
    /// Each job that is alive but not in the foreground, by its group.
    suspended: Vec<(i32, Tracked)>,
}

#[derive(Default)]
pub(crate) struct Agents {
    panes: HashMap<PaneId, PaneAgents>,
    projects: VecDeque<(ProcessId, PathBuf)>,
}

impl Agents {
    fn in_front(&self, pane: PaneId) -> Option<&Tracked> {
        Some(&self.panes.get(&pane)?.in_front)
    }

    fn in_front_mut(&mut self, pane: PaneId) -> &mut Tracked {
        &mut self.panes.entry(pane).or_default().in_front
    }

    /// What the program in the foreground has said of itself, whatever program that is.
    pub fn status(&self, pane: PaneId) -> Status {
        self.in_front(pane).map(|job| job.tracker.status()).unwrap_or_default()
    }

    pub fn session_id(&self, pane: PaneId) -> Option<&str> {
        self.in_front(pane)?.session_id.as_deref()
    }

    pub fn finished_turn(&self, pane: PaneId, now: Time) -> Option<FinishedTurn> {
        self.in_front(pane)?.tracker.finished_turn(now)
    }

    pub fn has_spoken(&self, pane: PaneId) -> bool {
        self.in_front(pane).is_some_and(|job| job.tracker.has_spoken())
    }

    /// Its prompt box has been found before, so when it is not, something else has the keyboard.
    pub fn box_is_known(&self, pane: PaneId) -> bool {
        self.in_front(pane).is_some_and(|job| job.tracker.box_is_known)
    }

    pub fn note_box(&mut self, pane: PaneId) {
        self.in_front_mut(pane).tracker.box_is_known = true;
    }

    pub fn report(&mut self, pane: PaneId, report: &str, now: Time) {
        self.in_front_mut(pane).tracker.report(report, now);
    }

    pub fn title(&mut self, pane: PaneId, title: &str, source: TitleSource, now: Time) {
        self.in_front_mut(pane).tracker.title(title, source, now);
    }

    pub fn prompt_submitted(&mut self, pane: PaneId) {
        if let Some(agents) = self.panes.get_mut(&pane) {
            agents.in_front.tracker.prompt_submitted();
        }
    }

    /// A job that is suspended finds its status again when it comes back, a dialog that it has open included.
    pub fn follow(&mut self, pane: PaneId, old: &Foreground, new: &Foreground) {
        let Some(agents) = self.panes.get_mut(&pane) else { return };
        let had_agent = !old.agent_processes.is_empty();
        if new.group != old.group {
            agents.suspended.push((old.group, std::mem::take(&mut agents.in_front)));
            agents.suspended.retain(|(group, _)| new.has_group(*group));
            if let Some((_, resumed)) = agents.suspended.extract_if(.., |(group, _)| *group == new.group).next() {
                agents.in_front = resumed;
            }
        } else if had_agent && !old.agent_processes.iter().any(|process| new.has_process(*process)) {
            agents.in_front = Tracked::default();
        }
    }

    pub fn forget_foreground(&mut self, pane: PaneId) {
        *self.in_front_mut(pane) = Tracked::default();
    }

    pub fn forget_pane(&mut self, pane: PaneId) {
        self.panes.remove(&pane);
    }

    pub fn search_for_session(&mut self, pane: PaneId, query: AgentQuery, agenda: &mut Agenda) {
        self.in_front_mut(pane).search = Some(agenda.start(Job::SessionId(query), Awaiting::SessionId(pane)));
    }

    pub fn session_found(&mut self, pane: PaneId, search: JobId, session_id: Option<String>) {
        if self.in_front(pane).is_some_and(|job| job.search == Some(search)) {
            self.in_front_mut(pane).session_id = session_id;
        }
    }

    pub fn project(&self, agent: ProcessId) -> Option<&Path> {
        self.projects.iter().find(|(known, _)| *known == agent).map(|(_, project)| project.as_path())
    }

    pub fn note_project(&mut self, agent: ProcessId, project: PathBuf) {
        self.projects.push_front((agent, project));
        self.projects.truncate(PROJECT_LIMIT);
    }
}
