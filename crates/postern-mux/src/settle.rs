//! What follows from any operation: each view is on a tab, each tab has its viewer's size, and each pane its area's.

use crate::{Event, Mux, Tab};
use postern_base::TabId;
use postern_vt::Size;

impl Mux {
    /// Every operation that changes a view, or which tabs there are, ends with this.
    pub(crate) fn settle(&mut self) {
        self.settle_views();
        let resized = |tab: &Tab| Some((tab.id, self.size_for(tab))).filter(|(_, size)| *size != tab.size);
        for (id, size) in self.tabs.values().filter_map(resized).collect::<Vec<_>>() {
            if let Ok(tab) = self.tab_mut(id) {
                tab.size = size;
            }
            self.arranged(id);
        }
        self.settle_keyboard();
    }

    fn settle_views(&mut self) {
        let newest = self.workspaces.values().next_back().map(|workspace| workspace.current_tab());
        for view in &mut self.views {
            if view.history.is_empty() {
                view.history.extend(newest);
            }
            let focus = view.tab().map(|tab| self.tabs[&tab].focus());
            if std::mem::replace(&mut view.announced, focus) != focus
                && let Some(pane) = focus
            {
                self.events.push(Event::ViewFocused(view.id, pane));
            }
        }
    }

    /// A tab takes the size of its viewer last used. A hidden one keeps up with the views in its workspace.
    fn size_for(&self, tab: &Tab) -> Size {
        if let Some(viewer) = self.views.iter().rfind(|view| view.tab() == Some(tab.id)) {
            return viewer.size;
        }
        let mut size = tab.size;
        for view in &self.views {
            if view.tab().is_some_and(|shown| self.tabs[&shown].workspace == tab.workspace) {
                if view.size == tab.size {
                    return tab.size;
                }
                size = view.size;
            }
        }
        size
    }

    fn settle_keyboard(&mut self) {
        let view = self.active_view();
        let to = if view.is_attached && view.has_keyboard { view.announced } else { None };
        let from = std::mem::replace(&mut self.keyboard, to);
        if from != to {
            self.events.push(Event::KeyboardMoved { from, to });
        }
        if let Some(pane) = to.and_then(|pane| self.panes.get_mut(&pane))
            && std::mem::take(&mut pane.has_news)
        {
            self.events.push(Event::PaneMarked(pane.id));
        }
    }

    /// For a tab whose layout, zoom or size has changed.
    pub(crate) fn arranged(&mut self, id: TabId) {
        let Ok(tab) = self.tab(id) else { return };
        for (id, area) in tab.areas() {
            let size = Size::new(area.width, area.height);
            if let Ok(pane) = self.pane_mut(id)
                && pane.terminal.size() != size
            {
                pane.terminal.resize(size);
                self.events.push(Event::PaneResized(id, size));
            }
        }
        self.events.push(Event::TabArranged(id));
    }
}
