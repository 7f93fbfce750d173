//! A question on the status row.

use super::Outcome;
use crate::Ui;
use crate::editor::Editor;
use crate::output::Frame;
use crate::text::fit;
use crate::theme::{Theme, filled};
use postern_core::Host;
use postern_vt::input::{Code, Input, Mods, MouseAction};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

type OnAnswer = Box<dyn FnOnce(&mut Ui, &mut Host, String)>;

pub(crate) struct Prompt {
    label: String,
    /// `None` for a question of yes or no.
    editor: Option<Editor>,
    then: Option<OnAnswer>,
}

impl Prompt {
    pub fn line(label: &str, initial: &str, then: impl FnOnce(&mut Ui, &mut Host, String) + 'static) -> Self {
        Self { label: label.into(), editor: Some(Editor::new(initial)), then: Some(Box::new(then)) }
    }

    pub fn yes_or_no(question: String, then: impl FnOnce(&mut Ui, &mut Host) + 'static) -> Self {
        Self { label: format!("{question} (y/n)"), editor: None, then: Some(Box::new(|ui, host, _| then(ui, host))) }
    }

    pub fn input(&mut self, input: &Input) -> Outcome {
        match (input, &mut self.editor) {
            (Input::Key(key), editor) => match (key.chord(), editor) {
                ((Code::Enter, _), Some(_)) | ((Code::Char('y' | 'Y'), Mods::NONE), None) => {
                    let (then, text) = (self.then.take(), self.editor.as_ref().map(Editor::text).unwrap_or_default());
                    return then.map_or(Outcome::Close, |then| {
                        Outcome::CloseAnd(Box::new(move |ui, host| then(ui, host, text)))
                    });
                }
                ((Code::Escape, _) | (Code::Char('c' | 'g'), Mods::CTRL), _) | (_, None) => return Outcome::Close,
                (_, Some(editor)) => editor.key(key),
            },
            (Input::Paste(text), Some(editor)) => editor.insert(text, false),
            (Input::Mouse(mouse), _) if mouse.action == MouseAction::Press => return Outcome::Close,
            _ => {}
        }
        Outcome::Stay
    }

    pub fn draw(&self, area: Rect, frame: &mut Frame, theme: &Theme) {
        let mut buffer = Buffer::empty(area);
        buffer.set_style(area, theme.bar);
        let label = format!(" {} ", fit(&self.label, area.width.saturating_sub(4).into()));
        let x = buffer.set_stringn(0, area.y, label, area.width.into(), filled(theme.accent)).0 + 1;
        let (text, cursor) =
            self.editor.as_ref().map(|editor| editor.window(area.width.saturating_sub(x).into())).unwrap_or_default();
        if x < area.width {
            buffer.set_string(x, area.y, text, theme.bar);
        }
        frame.blit(&buffer);
        frame.place_cursor(Some((x + cursor, area.y)));
    }
}
