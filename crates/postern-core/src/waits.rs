//! The calls that are waiting for a pane to have a status, or to show a text.

use crate::agenda::{Agenda, Timer, TimerId};
use crate::callers::CallId;
use crate::{PaneInfo, Status};
use postern_trust::{PaneId, Time};
use postern_vt::{RowNumber, Terminal};
use serde_json::json;
use std::collections::BTreeMap;

/// A line that wraps may begin this many rows above those that are new.
const OVERLAP: u64 = 64;

/// Whichever comes first ends the wait, as the end of the pane's program does.
pub(crate) struct Condition {
    pub statuses: Vec<Status>,
    pub text: Option<String>,
    pub timeout: Option<Time>,
}

struct Wait {
    call: CallId,
    pane: PaneId,
    condition: Condition,
    timer: Option<TimerId>,
    /// The top of the screen when the wait began, and when the text was last looked for.
    first_row: RowNumber,
    searched_to: RowNumber,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    Status,
    Text,
    Timeout,
}

#[derive(Default)]
pub(crate) struct Waits(Vec<Wait>);

impl Wait {
    /// `texts` has what other waits have read already, by its first row.
    fn finds_text(&mut self, terminal: &Terminal, texts: &mut BTreeMap<RowNumber, String>) -> bool {
        let Some(wanted) = &self.condition.text else { return false };
        let from = RowNumber(self.searched_to.0.saturating_sub(OVERLAP)).max(self.first_row);
        self.searched_to = terminal.top_row();
        texts.entry(from).or_insert_with(|| terminal.text_from(from)).contains(wanted)
    }

    /// With no `pane`, it has closed.
    fn answer(self, end: End, pane: Option<PaneInfo<'_>>, agenda: &mut Agenda) {
        agenda.cancel(self.timer);
        let status = pane.map_or(Status::Exited, PaneInfo::status);
        let mut result = json!({"paneId": self.pane, "timedOut": end == End::Timeout});
        if !self.condition.statuses.is_empty() || status == Status::Exited {
            result["status"] = status.name().into();
        }
        if self.condition.text.is_some() {
            result["found"] = (end == End::Text).into();
        }
        if let Some(code) = pane.and_then(|pane| pane.exit_code()) {
            result["exitCode"] = code.into();
        }
        agenda.reply(self.call, Ok(result));
    }
}

impl Waits {
    pub fn add(&mut self, call: CallId, pane: PaneInfo<'_>, condition: Condition, agenda: &mut Agenda) {
        let timer = condition.timeout.map(|timeout| agenda.after(timeout, Timer::TimeOutWait(call)));
        let top = pane.terminal().top_row();
        self.0.push(Wait { call, pane: pane.id(), condition, timer, first_row: top, searched_to: top });
        self.look_for_text(pane, agenda);
    }

    /// For after each piece of a pane's output.
    pub fn look_for_text(&mut self, pane: PaneInfo<'_>, agenda: &mut Agenda) {
        let mut texts = BTreeMap::new();
        for wait in self.0.extract_if(.., |wait| wait.pane == pane.id() && wait.finds_text(pane.terminal(), &mut texts))
        {
            wait.answer(End::Text, Some(pane), agenda);
        }
    }

    pub fn look_at_status(&mut self, pane: PaneInfo<'_>, agenda: &mut Agenda) {
        let status = pane.status();
        let is_reached = |wait: &Wait| wait.condition.statuses.contains(&status) || status == Status::Exited;
        for wait in self.0.extract_if(.., |wait| wait.pane == pane.id() && is_reached(wait)) {
            wait.answer(End::Status, Some(pane), agenda);
        }
    }

    pub fn pane_closed(&mut self, pane: PaneId, agenda: &mut Agenda) {
        for wait in self.0.extract_if(.., |wait| wait.pane == pane) {
            wait.answer(End::Status, None, agenda);
        }
    }

    pub fn time_out(&mut self, call: CallId, desk: &crate::Desk, agenda: &mut Agenda) {
        for wait in self.0.extract_if(.., |wait| wait.call == call) {
            let pane = desk.pane(wait.pane);
            wait.answer(End::Timeout, pane, agenda);
        }
    }

    pub fn cancel(&mut self, call: CallId, agenda: &mut Agenda) {
        for wait in self.0.extract_if(.., |wait| wait.call == call) {
            agenda.cancel(wait.timer);
        }
    }
}
