//! The fields of Send to…: which agent, where, and whether to press Enter.

use crate::text::{Lines, fit};
use crate::theme::{PLAIN, Theme, filled};
use postern_core::{Agent, Destination, Host, Prompt, Verdict};
use ratatui::text::{Line, Span};

const AGENTS: [Option<Agent>; 3] = [Some(Agent::Claude), Some(Agent::Codex), None];

/// A destination, its name, and for an open pane what runs there.
type Place = (Destination, String, Option<Option<Agent>>);

pub(super) struct Choices {
    agent: usize,
    places: Vec<Place>,
    place: usize,
    submit: bool,
}

impl Choices {
    pub const FIELDS: usize = 3;

    pub fn new(prompt: &Prompt, host: &Host) -> Self {
        let mut places = vec![
            (Destination::NewWorkspace, "New workspace".into(), None),
            (Destination::NewTab, "New tab here".into(), None),
        ];
        for workspace in host.mux().workspaces() {
            places.push((Destination::Workspace(workspace.id()), format!("Workspace {}", workspace.name()), None));
            for pane in host.mux().panes_in(workspace).into_iter().filter_map(|pane| host.desk().pane(pane)) {
                let id = pane.id();
                if pane.agent().is_some() || prompt.pane == Some(id) {
                    let name = format!("Pane {}: {} in {}", id.0, pane.program_name(), pane.folder().display());
                    places.push((Destination::Pane(id), name, Some(pane.agent())));
                }
            }
        }
        let place = places.iter().position(|place| Some(place.0) == prompt.pane.map(Destination::Pane)).unwrap_or(0);
        Self {
            agent: AGENTS.iter().position(|agent| *agent == prompt.agent).unwrap_or(0),
            places,
            place,
            submit: prompt.submit,
        }
    }

    fn agent(&self) -> Option<Agent> {
        self.places[self.place].2.unwrap_or(AGENTS[self.agent])
    }

    pub fn change(&mut self, field: usize, forward: bool) {
        let step = |at: usize, len: usize| (at + if forward { 1 } else { len - 1 }) % len;
        match field {
            0 => self.agent = step(self.agent, AGENTS.len()),
            1 => self.place = step(self.place, self.places.len()),
            _ => self.submit = !self.submit,
        }
    }

    pub fn verdict(&self) -> Verdict {
        Verdict::Send {
            agent: self.agent(),
            destination: self.places[self.place].0,
            submit: self.submit && self.agent().is_some(),
        }
    }

    pub fn lines(&self, focused: Option<usize>, theme: &Theme, width: usize) -> Lines {
        let then = match (self.agent(), self.submit) {
            (None, _) => "Leave it typed; a shell never gets Enter",
            (_, true) => "Send it now",
            (_, false) => "Leave it typed for me to send",
        };
        let fields = [
            ("Agent", self.agent().map_or("Shell", Agent::title)),
            ("Where", &self.places[self.place].1),
            ("Then", then),
        ];
        let line = |(index, (label, value))| {
            let style = if focused == Some(index) { filled(theme.accent) } else { PLAIN };
            let value = format!("‹ {} ›", fit(value, width.saturating_sub(13)));
            Line::from(vec![Span::styled(format!("{label:9}"), theme.muted()), Span::styled(value, style)])
        };
        fields.into_iter().enumerate().map(line).collect()
    }
}
