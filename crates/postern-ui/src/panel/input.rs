//! What keys and the mouse do in the panel.

use super::Panel;
use super::block::{Control, Hit};
use crate::Ui;
use crate::layers::Offer;
use crate::overlay::{Entry, Overlay, Picker};
use postern_core::{Host, PanelView, UiEvent};
use postern_plugin::tree;
use postern_vt::input::{Code, Input, Key, Mods, Mouse};

impl Ui {
    pub(crate) fn offer_to_panel(&mut self, host: &mut Host, input: &Input) -> Offer {
        let is_over = |mouse: &Mouse| Panel::area(self.body()).contains((mouse.x, mouse.y).into());
        match input {
            Input::Key(key) if self.panel.focused => {
                host.note_user_busy();
                self.panel_key(host, key);
            }
            Input::Paste(text) if self.panel.focused => {
                self.panel.paste(text, host.now());
                self.stale = true;
            }
            Input::Mouse(mouse) if is_over(mouse) && self.open_panel(host).is_some() => self.panel_mouse(host, *mouse),
            _ => return Offer::Passed,
        }
        Offer::Taken
    }

    fn panel_key(&mut self, host: &mut Host, key: &Key) {
        self.stale = true;
        let (panel, now) = (&mut self.panel, host.now());
        let (at, count, page) = (panel.focus.1, panel.hits().len().max(1), usize::from(panel.inside.height));
        let line = panel.focused_hit().map_or(0, |hit| hit.line);
        let moved = match (key.chord(), panel.focused_input()) {
            ((Code::Escape, _), _) => return panel.focused = false,
            ((code @ (Code::PageUp | Code::PageDown), _), _) => {
                panel.top = if code == Code::PageUp { panel.top.saturating_sub(page) } else { panel.top + page };
                let Some(index) = panel.on_page().next() else { return };
                Some(index)
            }
            ((code @ (Code::Home | Code::End | Code::Char('g' | 'G')), _), None) => {
                let to_end = matches!(code, Code::End | Code::Char('G'));
                let lines = panel.laid_out.as_ref().map_or(0, |(.., block)| block.lines.len());
                panel.top = if to_end { lines.saturating_sub(page) } else { 0 };
                let Some(index) = (if to_end { panel.on_page().last() } else { panel.on_page().next() }) else {
                    return;
                };
                Some(index)
            }
            ((Code::Tab, Mods::SHIFT), _) | ((Code::Left, _), None) => Some((at + count - 1) % count),
            ((Code::Tab, _), _) | ((Code::Right, _), None) => Some((at + 1) % count),
            ((Code::Down, _), _) | ((Code::Char('j'), _), None) => {
                panel.hits().iter().skip(at).position(|hit| hit.line > line).map(|more| at + more)
            }
            ((Code::Up, _), _) | ((Code::Char('k'), _), None) => {
                let above = panel.hits()[..at.min(panel.hits().len())]
                    .iter()
                    .rev()
                    .find(|hit| hit.line < line)
                    .map(|hit| hit.line);
                panel.hits().iter().position(|hit| Some(hit.line) == above)
            }
            ((Code::Enter, Mods::NONE), Some(input)) if input.rows > 1 => {
                return panel.edit(&input.id, now, |editor| editor.insert("\n", true));
            }
            ((Code::Enter, _), Some(input)) => {
                panel.report_change(host);
                return panel.report_text(host, &input.id, "submit");
            }
            ((Code::Char(' '), Mods::CTRL), Some(input)) => return self.complete(host, input),
            (_, Some(input)) => return panel.edit(&input.id, now, |editor| editor.key(key)),
            ((Code::Enter | Code::Char(' '), _), None) => return self.activate(host),
            _ => return,
        };
        panel.report_change(host);
        match moved {
            Some(index) => panel.move_focus(index),
            // Past the last control, the keys scroll the text.
            None if matches!(key.chord().0, Code::Up | Code::Char('k')) => panel.top = panel.top.saturating_sub(1),
            None => panel.top += 1,
        }
    }

    fn panel_mouse(&mut self, host: &mut Host, mouse: Mouse) {
        let (area, panel) = (Panel::area(self.body()), &mut self.panel);
        panel.top = panel.top.saturating_add_signed(3 * mouse.wheel().unwrap_or(0));
        if !mouse.is_click() {
            return;
        }
        panel.report_change(host);
        if mouse.y == area.y && mouse.x + 4 >= area.right() {
            return self.act_by_name(host, "close-panel");
        }
        panel.focused = true;
        let (x, line) = (
            usize::from(mouse.x.wrapping_sub(panel.inside.x)),
            panel.top + usize::from(mouse.y.wrapping_sub(panel.inside.y)),
        );
        let under =
            |hit: &Hit| (hit.x..hit.x + hit.width).contains(&x) && (hit.line..hit.line + hit.height).contains(&line);
        if let Some(index) =
            panel.hits().iter().rposition(under).filter(|_| panel.inside.contains((mouse.x, mouse.y).into()))
        {
            panel.move_focus(index);
            self.activate(host);
        }
    }

    fn activate(&mut self, host: &mut Host) {
        match self.panel.focused_hit().map(|hit| hit.control.clone()) {
            Some(Control::Event(event)) => host.panel_event(self.view, event),
            Some(Control::Menu(event, options)) => {
                self.menu(host, options.to_vec(), move |ui, host, value| {
                    host.panel_event(ui.view, UiEvent { value: value.into(), ..event })
                });
            }
            Some(Control::Input(_)) | None => {}
        }
    }

    fn complete(&mut self, host: &Host, input: tree::Input) {
        let before = self.panel.fields.get(&input.id).map_or("", |field| field.editor.before_cursor());
        let word = before.rsplit(char::is_whitespace).next().unwrap_or_default();
        let options = input.completions.into_iter().filter(|option| option.label.starts_with(word)).collect();
        self.menu(host, options, move |ui, host, text| {
            ui.panel.edit(&input.id, host.now(), |editor| {
                editor.delete_word();
                editor.insert(&text, input.rows > 1);
            });
        });
    }

    /// The choice goes only to the plugin whose menu it was.
    fn menu(
        &mut self,
        host: &Host,
        options: Vec<tree::Choice>,
        chosen: impl FnOnce(&mut Ui, &mut Host, String) + Clone + 'static,
    ) {
        let Some(PanelView { caller, owner, .. }) = self.open_panel(host).filter(|_| !options.is_empty()) else {
            return;
        };
        let entry = |tree::Choice { value, label }| {
            let chosen = chosen.clone();
            Entry::new(label, "", move |ui, host| {
                if host.screens().panel(ui.view) == Some(caller) {
                    chosen(ui, host, value);
                }
            })
        };
        self.overlays
            .push(Overlay::Picker(Picker::new(&format!("Plugin: {owner}"), options.into_iter().map(entry).collect())));
    }
}
