//! The status row.

use crate::Ui;
use crate::text::fit;
use crate::theme::filled;
use postern_core::{Attention, Host};
use postern_mux::{Tab, Workspace};
use postern_plugin::tree::Tone;
use postern_trust::PaneId;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

/// What a click on part of the row does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StatusTarget {
    /// The tab of this number.
    Tab(usize),
    /// The action of this name.
    Action(&'static str),
}

type Part = (Line<'static>, StatusTarget);

fn width(parts: &[Part]) -> usize {
    parts.iter().map(|(line, _)| line.width()).sum()
}

fn is_confined(host: &Host, pane: PaneId) -> bool {
    host.mux().pane(pane).is_ok_and(|pane| pane.confinement().is_some())
}

impl Ui {
    pub(crate) fn status_area(&self) -> Rect {
        Rect { y: self.frame.size.rows - 1, height: 1, ..self.frame.area() }
    }

    pub(crate) fn draw_status(&mut self, host: &Host) {
        self.status_targets.clear();
        let Some(workspace) = self.workspace(host).filter(|_| self.frame.size.rows > 1) else {
            return;
        };
        let (area, total) = (self.status_area(), usize::from(self.frame.size.cols));
        let color = if self.keyboard.prefixed.is_some() { self.theme.warning } else { self.theme.accent };
        let name = Span::styled(format!(" {} ", fit(workspace.name(), 16)), filled(color));
        let mut left = vec![(name.into(), StatusTarget::Action("choose-workspace"))];
        if self.focused_pane(host).is_some_and(|pane| is_confined(host, pane)) {
            left.push((Span::styled(" CONFINED ", filled(self.theme.success)).into(), StatusTarget::Action("plugins")));
        }
        let mut right = self.news(host, workspace);
        let tabs = self.tabs(host, workspace);
        let least = width(&left) + tabs[self.place_of_tab(host, workspace)].0.width();
        if let Some(notice) = host.screens().notice(self.view) {
            let room = total.saturating_sub(least + width(&right) + 3);
            let source =
                if notice.source.is_empty() { String::new() } else { fit(&format!("{}: ", notice.source), room) };
            let room = room.saturating_sub(Span::raw(&source).width());
            let is_cut = Span::raw(&notice.text).width() > room && room > 30;
            let rest = if is_cut { format!(" {}", self.config.key_for("notices")) } else { String::new() };
            let text = fit(&notice.text, room.saturating_sub(rest.len()));
            let style = self.theme.tone(if notice.tone == Tone::Info { Tone::Neutral } else { notice.tone });
            let (source, rest) = (Span::styled(source, style.bold()), Span::styled(rest, self.theme.muted()));
            let line = Line::from(vec![" ".into(), source, Span::styled(text, style), rest, " ".into()]);
            right.push((line, StatusTarget::Action("notices")));
        } else {
            let room = total.saturating_sub(width(&left) + width(&tabs) + width(&right));
            let hint = self
                .hints(host)
                .into_iter()
                .map(|hint| Span::styled(format!(" {hint} "), self.theme.muted()))
                .find(|hint| hint.width() <= room);
            right.extend(hint.map(|hint| (hint.into(), StatusTarget::Action("help"))));
        }
        let room = total.saturating_sub(width(&left) + width(&right));
        left.extend(self.visible_tabs(host, workspace, tabs, room));
        let mut buffer = Buffer::empty(area);
        buffer.set_style(area, self.theme.bar);
        let right_start = total.saturating_sub(width(&right)).max(least.min(total));
        for (start, parts) in [(0, left), (right_start as u16, right)] {
            let mut x = start;
            for (line, target) in parts {
                let end = if x < area.width { buffer.set_line(x, area.y, &line, area.width - x).0 } else { x };
                self.status_targets.push((Rect::new(x, area.y, end - x, 1), target));
                x = end;
            }
        }
        self.frame.blit(&buffer);
    }

    pub(crate) fn mark(&self, attention: Attention) -> Span<'static> {
        match attention {
            Attention::None => "".into(),
            Attention::Working => Span::styled("◐ ", self.theme.tone(Tone::Info)),
            Attention::Finished => Span::styled("✓ ", self.theme.tone(Tone::Success).bold()),
            Attention::NeedsUser => Span::styled(" ! ", filled(self.theme.warning)),
        }
    }

    /// Where the tab on show stands among its workspace's.
    fn place_of_tab(&self, host: &Host, workspace: &Workspace) -> usize {
        let shown = self.tab(host).map(Tab::id);
        workspace.tabs().iter().position(|tab| Some(*tab) == shown).unwrap_or(0)
    }

    fn tabs(&self, host: &Host, workspace: &Workspace) -> Vec<Part> {
        let active = self.place_of_tab(host, workspace);
        let part = |(index, tab): (usize, &Tab)| {
            let (number, ended) =
                (host.mux().tab_number(tab), host.mux().pane(tab.focus()).ok().and_then(|pane| pane.exit_code()));
            let mut label = format!(" {number}:{} ", fit(host.desk().tab_name(tab), 18));
            label.extend(
                tab.is_zoomed().then_some("[zoom] ").into_iter().chain(tab.is_synchronized().then_some("[sync] ")),
            );
            label.extend(ended.map(|code| format!("[exit {code}] ")));
            let style = if index == active { crate::theme::BOLD.reversed() } else { crate::theme::PLAIN };
            let gap = if index == active && matches!(host.attention(tab), Attention::Working | Attention::Finished) {
                " "
            } else {
                ""
            };
            // In a colour that no tab's name can have.
            let confined = if tab.panes().into_iter().any(|pane| is_confined(host, pane)) { "▣ " } else { "" };
            let confined = Span::styled(confined, style.patch(self.theme.tone(Tone::Success)));
            (
                Line::from(vec![Span::styled(label, style), confined, gap.into(), self.mark(host.attention(tab))]),
                StatusTarget::Tab(number),
            )
        };
        host.mux().tabs_in(workspace).enumerate().map(part).collect()
    }

    /// The tabs round the active one that fit. A side that has more gets an arrow, and their most pressing mark.
    fn visible_tabs(&self, host: &Host, workspace: &Workspace, tabs: Vec<Part>, room: usize) -> Vec<Part> {
        if width(&tabs) <= room {
            return tabs;
        }
        let attention: Vec<Attention> = host.mux().tabs_in(workspace).map(|tab| host.attention(tab)).collect();
        let arrow = |text, hidden: &[Attention]| {
            let most = *hidden.iter().max()?;
            let target = StatusTarget::Action(if most >= Attention::Finished { "attention" } else { "choose-pane" });
            Some((Line::from(vec![Span::styled(text, self.theme.muted()), self.mark(most)]), target))
        };
        let row = |first: usize, last: usize| -> Vec<Part> {
            let shown = tabs[first..=last].iter().cloned();
            arrow("‹", &attention[..first]).into_iter().chain(shown).chain(arrow("›", &attention[last + 1..])).collect()
        };
        let (mut first, mut last) = (self.place_of_tab(host, workspace), self.place_of_tab(host, workspace));
        loop {
            let fits = |first: usize, last: usize| last < tabs.len() && width(&row(first, last)) <= room;
            let before = (first, last);
            last += usize::from(fits(first, last + 1));
            first -= usize::from(first > 0 && fits(first - 1, last));
            if (first, last) == before {
                return row(first, last);
            }
        }
    }

    /// What is going on out of sight.
    fn news(&self, host: &Host, here: &Workspace) -> Vec<Part> {
        let mut parts = Vec::new();
        for workspace in host.mux().workspaces().filter(|workspace| workspace.id() != here.id()) {
            let attention = host.mux().tabs_in(workspace).map(|tab| host.attention(tab)).max();
            if let Some(attention) = attention.filter(|attention| *attention >= Attention::Finished && parts.len() < 3)
            {
                let line = Line::from(vec![format!(" {} ", fit(workspace.name(), 12)).into(), self.mark(attention)]);
                parts.push((line, StatusTarget::Action("attention")));
            }
        }
        if !host.consent().dialogs().is_empty() {
            let text = format!(" {} waiting: {} ", host.consent().dialogs().len(), self.config.key_for("attention"));
            parts.push((Span::styled(text, filled(self.theme.warning)).into(), StatusTarget::Action("attention")));
        }
        if let Some(activity) = host.screens().activity() {
            let text = Span::styled(format!(" ● {} ", fit(activity, 36)), self.theme.tone(Tone::Warning));
            parts.push((text.into(), StatusTarget::Action("plugins")));
        }
        for (owner, badge) in host.plugins().badges().take(4) {
            let line = Line::from(vec![
                Span::styled(format!(" {}:", fit(&owner, 12)), self.theme.muted()),
                format!("{badge} ").into(),
            ]);
            parts.push((line, StatusTarget::Action("palette")));
        }
        parts
    }

    /// The longest first.
    fn hints(&self, host: &Host) -> Vec<String> {
        let help = format!("{} for help", self.config.key_for("help"));
        if self.tab(host).is_some_and(|shown| shown.size() != self.pane_area(host)) {
            vec!["sized for another client · a key fits it here".into(), "a key refits".into()]
        } else if self.focused_pane(host).is_some_and(|pane| self.copy_modes.contains_key(&pane)) {
            vec!["v select · y copy · / ? search · q quit".into(), "q quit".into()]
        } else if self.focused_pane(host).and_then(|pane| host.mux().pane(pane).ok()?.exit_code()).is_some() {
            vec!["its program has ended · Enter closes the pane".into(), "Enter closes".into()]
        } else if self.welcome {
            vec![format!("{help} · try: postern ask demo notify"), help]
        } else {
            vec![help]
        }
    }
}
