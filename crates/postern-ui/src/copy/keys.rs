//! What keys do in scroll mode.

use super::motion::Jump;
use super::{CopyMode, Unit};
use crate::Ui;
use crate::overlay::{Overlay, Prompt};
use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use postern_core::{Host, Invocation, Page};
use postern_plugin::tree::Tone;
use postern_trust::{PaneId, counted};
use postern_vt::input::{Code, Key, Mods};

const NOT_FOUND: &str = "not found";

impl Ui {
    pub(crate) fn start_copy_mode(&mut self, host: &Host, page: Page) {
        let Some(pane) = self.focused_pane(host) else { return };
        let Ok(terminal) = host.mux().pane(pane).map(|pane| pane.terminal()) else { return };
        self.panel.focused = false;
        let copy = self.copy_modes.entry(pane).or_insert_with(|| CopyMode::new(terminal, false));
        match page {
            Page::PageUp => copy.motion((Code::PageUp, Mods::NONE)),
            Page::Search => self.ask_search(pane, true),
            _ => {}
        }
    }

    pub(crate) fn copy_key(&mut self, host: &mut Host, pane: PaneId, key: &Key) {
        self.stale = true;
        let Some(copy) = self.copy_modes.get_mut(&pane) else { return };
        let count = std::mem::take(&mut copy.count);
        if let Some(jump) = copy.pending_jump.take() {
            if let (Code::Char(to), Mods::NONE) = key.chord() {
                copy.last_jump = Some((jump, to));
                (0..count.max(1)).for_each(|_| copy.jump(jump, to));
            }
            return;
        }
        let mut toggle = |unit| {
            copy.anchor = copy
                .anchor
                .is_none_or(|(_, old)| old != unit)
                .then_some((copy.anchor.map_or(copy.cursor, |old| old.0), unit))
        };
        match key.chord() {
            (Code::Char('v'), Mods::CTRL) => toggle(Unit::Rectangle),
            (Code::Char('v' | ' '), _) => toggle(Unit::Cell),
            (Code::Char('V'), _) => toggle(Unit::Line),
            (Code::Escape, _) if copy.anchor.is_some() => copy.anchor = None,
            (Code::Escape | Code::Char('q'), _) | (Code::Char('c'), Mods::CTRL) => drop(self.copy_modes.remove(&pane)),
            (Code::Enter, _) | (Code::Char('y'), Mods::NONE) | (Code::Char('w'), Mods::ALT) => {
                self.finish_selection(host, pane);
                self.copy_modes.remove(&pane);
            }
            (Code::Char('/'), _) | (Code::Char('s'), Mods::CTRL) => self.ask_search(pane, false),
            (Code::Char('?'), _) | (Code::Char('r'), Mods::CTRL) => self.ask_search(pane, true),
            (Code::Char(key @ ('n' | 'N')), Mods::NONE) => self.search(host, pane, key == 'N'),
            (Code::Char(key @ ('*' | '#')), _) => {
                copy.search = (copy.take_word(), key == '#');
                self.search(host, pane, false);
            }
            (Code::Char(key @ ('f' | 'F' | 't' | 'T')), Mods::NONE) => {
                let jump = Jump { forward: key.is_lowercase(), stops_short: key.eq_ignore_ascii_case(&'t') };
                (copy.pending_jump, copy.count) = (Some(jump), count);
            }
            (Code::Char(digit @ '0'..='9'), Mods::NONE) if count > 0 || digit != '0' => {
                copy.count = (count * 10 + digit as usize - '0' as usize).min(9999);
            }
            chord @ (Code::Char('%'), _) => copy.motion(chord),
            chord => {
                for _ in 0..count.max(1) {
                    let before = (copy.cursor, copy.top);
                    copy.motion(chord);
                    if before == (copy.cursor, copy.top) {
                        break;
                    }
                }
            }
        }
    }

    fn ask_search(&mut self, pane: PaneId, backward: bool) {
        let search = move |ui: &mut Ui, host: &mut Host, needle: String| {
            if let Some(copy) = ui.copy_modes.get_mut(&pane) {
                copy.search = (if needle.is_empty() { copy.search.0.clone() } else { needle }, backward);
            }
            ui.search(host, pane, false);
        };
        self.overlays.push(Overlay::Prompt(Prompt::line(
            if backward { "Search up" } else { "Search down" },
            "",
            search,
        )));
    }

    fn search(&mut self, host: &mut Host, pane: PaneId, reversed: bool) {
        if self.copy_modes.get_mut(&pane).is_some_and(|copy| !copy.find(reversed)) {
            host.tell(self.view, NOT_FOUND, Tone::Warning);
        } else if host.screens().notice(self.view).is_some_and(|notice| notice.text == NOT_FOUND) {
            host.dismiss_notice(self.view);
        }
    }

    pub(crate) fn finish_selection(&mut self, host: &mut Host, pane: PaneId) {
        let Some(copy) = self.copy_modes.get_mut(&pane) else { return };
        let text = copy.selected_text();
        copy.anchor = None;
        if !text.is_empty() {
            let news = format!("copied {}", counted(text.chars().count(), "character"));
            self.copy(BASE64.encode(&text).as_bytes());
            self.invoke(host, Invocation::of("buffer/set", serde_json::json!({"text": text})));
            host.tell(self.view, &news, Tone::Success);
        }
        self.leave_copy_mode_if_done(pane);
    }

    pub(crate) fn leave_copy_mode_if_done(&mut self, pane: PaneId) {
        if self
            .copy_modes
            .get(&pane)
            .is_some_and(|copy| copy.by_mouse && copy.anchor.is_none() && copy.top == copy.last_top())
        {
            self.copy_modes.remove(&pane);
        }
    }
}
