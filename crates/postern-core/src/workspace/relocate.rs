//! Moving a pane to another tab, and a tab to another workspace. A pane leaves its tab's grants behind.

use super::Tab;
use super::layout::Layout;
use crate::Host;
use postern_plugin::tree::Tone;
use postern_trust::PaneId;

impl Host {
    pub(super) fn break_out(&mut self, pane: PaneId, index: usize) {
        self.leave_tab(pane);
        let tab = self.next_tab_id();
        self.panes.entry(pane).and_modify(|pane| pane.place.tab = tab);
        self.add_tab(index, (tab, 0), None, Layout::Leaf(pane));
        self.focus(pane);
    }

    /// `host_pane` is split along its longer side, a cell being about twice as high as it is wide.
    pub(super) fn join(&mut self, pane: PaneId, host_pane: PaneId) {
        let Some(size) = self.pane(host_pane).filter(|_| pane != host_pane).map(|pane| pane.terminal.size()) else {
            return;
        };
        let across = size.cols > 2 * size.rows;
        match self.tab_with_room(host_pane, across) {
            Ok(tab) => {
                self.leave_tab(pane);
                self.panes.entry(pane).and_modify(|pane| pane.place.tab = tab);
                self.put_beside(host_pane, across, pane);
                self.focus(pane);
            }
            Err(problem) => self.notify("", problem, Tone::Warning),
        }
    }

    pub(super) fn send_tab(&mut self, from: usize, position: usize, to: usize) {
        let all = &mut self.workspaces.all;
        let tab = all[from].remove(position, self.settings.renumber_tabs);
        let focus = tab.focus();
        all[to].insert(Tab { slot: 0, ..tab });
        all.retain(|workspace| !workspace.tabs.is_empty());
        self.focus(focus);
    }
}
