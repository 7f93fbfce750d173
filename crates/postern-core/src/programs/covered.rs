//! Setting a pane's program aside while a confined one has its place.

use super::Programs;
use crate::agenda::Agenda;
use crate::callers::CallId;
use postern_trust::PaneId;

impl Programs {
    pub fn cover(&mut self, pane: PaneId, call: CallId, agenda: &mut Agenda) {
        if let Some(mut program) = self.all.remove(&pane) {
            agenda.cancel(program.upkeep.take());
            std::mem::take(&mut program.output).stop(agenda);
            self.covered.insert(pane, (program, call));
        }
    }

    /// Returns the call that was waiting.
    pub fn uncover(&mut self, pane: PaneId, agenda: &mut Agenda) -> Option<CallId> {
        let (program, call) = self.covered.remove(&pane)?;
        self.remove(pane, agenda);
        self.all.insert(pane, program);
        self.expect_new_program(pane, agenda);
        Some(call)
    }

    pub fn is_covered(&self, pane: PaneId) -> bool {
        self.covered.contains_key(&pane)
    }

    pub fn covered_for(&self, call: CallId) -> Option<PaneId> {
        self.covered.iter().find(|(_, (_, waiting))| *waiting == call).map(|(pane, _)| *pane)
    }
}
