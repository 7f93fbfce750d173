//! The one implementation of trusted dialogs: above everything, deaf at first, and answered only by the user.

pub(crate) mod access;
mod approval;
mod content;
mod offers;
mod send_to;

pub(crate) use approval::program_name;

use crate::Ui;
use crate::layers::Offer;
use crate::output::Frame;
use crate::text::{Lines, centred, draw_footer, draw_lines, fit, framed, pad, paragraph};
use crate::theme::{BOLD, PLAIN, Theme, filled};
use content::Content;
use offers::Offers;
use postern_core::{Dialog, DialogId, Host, Question, Verdict};
use postern_trust::{ConsentGate, Time};
use postern_vt::input::{Code, Input, Key, Mods, Mouse, MouseAction, Phase};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};
use send_to::Choices;

const WIDTH: u16 = 76;
/// A screen with less room for text than this cannot show what is asked, and so cannot allow it.
const LEAST_TEXT: (u16, u16) = (20, 2);

pub(crate) struct TrustedDialog {
    pub id: DialogId,
    pub gate: ConsentGate,
    buttons: Vec<(&'static str, Verdict)>,
    selected: usize,
    /// The fields of Send to…, or those of a popup.
    choices: Option<Choices>,
    offers: Offers,
    /// The one that has the focus rather than the buttons.
    field: Option<usize>,
    /// The text as laid out for a width and theme.
    content: Option<(u16, Theme, Content)>,
    top: usize,
    page: usize,
    /// How many lines have been on the screen, counted from the first with none skipped.
    lines_seen: usize,
    allowable: bool,
    targets: Vec<(Rect, Target)>,
}

#[derive(Clone, Copy)]
enum Target {
    Button(usize),
    Field(usize),
    None,
}

fn refuses(verdict: Verdict) -> bool {
    matches!(verdict, Verdict::Refuse | Verdict::Answer(postern_trust::Answer::Deny, _))
}

impl TrustedDialog {
    pub fn new(dialog: &Dialog, host: &Host) -> Self {
        let buttons = content::buttons(dialog.question(), host);
        Self {
            id: dialog.id(),
            gate: ConsentGate::default(),
            selected: buttons.iter().position(|(_, verdict)| refuses(*verdict)).unwrap_or(0),
            buttons,
            choices: if let Question::SendTo { prompt, .. } = dialog.question() {
                Some(Choices::new(prompt, host))
            } else {
                None
            },
            offers: match dialog.question() {
                Question::Approval { offered, .. } => Offers::new(*offered),
                Question::Access(question) => match &question.want.folder {
                    Some(folder) => Offers::of_folder(folder.capability, access::target(folder, host)),
                    None => Offers::default(),
                },
                _ => Offers::default(),
            },
            field: None,
            content: None,
            top: 0,
            page: 1,
            lines_seen: 0,
            allowable: false,
            targets: Vec::new(),
        }
    }

    /// Takes every key, paste and click, and returns the user's answer if this was one.
    pub fn input(&mut self, input: &Input, now: Time) -> Option<Verdict> {
        match input {
            Input::Key(key) if key.phase == Phase::Release || key.code.is_modifier() => None,
            Input::Key(key) => self.key(key, now),
            Input::Mouse(mouse) if self.gate.is_open(now) => self.mouse(*mouse),
            // Clicking on and on is no more an answer than typing is.
            Input::Paste(_) | Input::PasteTooLarge | Input::Mouse(Mouse { action: MouseAction::Press, .. }) => {
                self.gate.restart(now);
                None
            }
            _ => None,
        }
    }

    fn key(&mut self, key: &Key, now: Time) -> Option<Verdict> {
        let (code, mods) = key.chord();
        if let (Code::Char(' ') | Code::Left | Code::Right, Some(field), None) = (code, self.field, &self.choices)
            && self.gate.is_open(now)
        {
            self.offers.toggle(field);
            return None;
        }
        let stray =
            matches!(code, Code::Char(_) | Code::Backspace | Code::Delete) || mods != Mods::NONE && code != Code::Tab;
        if stray {
            self.gate.restart(now);
        }
        if !self.gate.is_open(now) {
            return None;
        }
        let fields = self.choices.as_ref().map_or(self.offers.count(), |_| Choices::FIELDS);
        match (code, self.field, &mut self.choices) {
            (Code::Escape, ..) => {
                return self.buttons.iter().map(|(_, verdict)| *verdict).find(|verdict| refuses(*verdict));
            }
            (Code::Enter, None, _) => return self.press(self.selected),
            (Code::Enter, ..) => self.field = None,
            (Code::Left | Code::Right, Some(field), Some(choices)) => choices.change(field, code == Code::Right),
            (Code::Left, ..) => self.selected = self.selected.saturating_sub(1),
            (Code::Right, ..) => self.selected = (self.selected + 1).min(self.buttons.len() - 1),
            (Code::Tab, ..) => {
                let step = if mods.has(Mods::SHIFT) { fields } else { 1 };
                self.field = Some((self.field.unwrap_or(fields) + step) % (fields + 1)).filter(|field| *field < fields);
            }
            (Code::Up, ..) => self.top = self.top.saturating_sub(1),
            (Code::Down, ..) => self.top += 1,
            (Code::PageUp, ..) => self.top = self.top.saturating_sub(self.page),
            (Code::PageDown, ..) => self.top += self.page,
            (Code::Home, ..) => self.top = 0,
            (Code::End, _, Some(_)) => self.top = usize::MAX / 2,
            _ => {}
        }
        None
    }

    fn mouse(&mut self, mouse: Mouse) -> Option<Verdict> {
        self.top = self.top.saturating_add_signed(mouse.wheel().unwrap_or(0));
        let (_, target) =
            *self.targets.iter().find(|(area, _)| mouse.is_click() && area.contains((mouse.x, mouse.y).into()))?;
        match target {
            Target::Button(index) => return self.press(index),
            Target::Field(field) => match &mut self.choices {
                Some(choices) => choices.change(field, true),
                None => self.offers.toggle(field),
            },
            Target::None => {}
        }
        None
    }

    fn press(&self, index: usize) -> Option<Verdict> {
        match (self.buttons[index].1, &self.choices) {
            (verdict, _) if refuses(verdict) => Some(verdict),
            _ if !self.allowable => None,
            (_, Some(choices)) => Some(choices.verdict()),
            (Verdict::Answer(answer, _), None) => Some(Verdict::Answer(answer, self.offers.ticked())),
            (verdict, None) => Some(verdict),
        }
    }

    pub fn draw(&mut self, host: &Host, screen: Rect, frame: &mut Frame, theme: &Theme) {
        let Some(dialog) = host.consent().dialogs().iter().find(|dialog| dialog.id() == self.id) else { return };
        let width = WIDTH.min(screen.width).saturating_sub(4);
        let content = match self.content.take().filter(|(old, old_theme, _)| (*old, old_theme) == (width, theme)) {
            Some((.., content)) => content,
            None => {
                (self.top, self.lines_seen) = (0, 0);
                content::content(dialog.question(), host, theme, width.max(1).into())
            }
        };
        let mut controls = self.controls(width, host.now(), (theme, &content));
        // What was asked for comes first, and an offer that cannot be read whole is not made.
        if self.offers.count() > 0
            && (screen.width < WIDTH || 2 + content.lines.len() + controls.len() > screen.height.into())
        {
            self.offers = Offers::default();
            self.field = None;
            controls = self.controls(width, host.now(), (theme, &content));
        }
        // The frame, and a blank line above the text and above the controls if there is room for them.
        let needed = 2 + content.lines.len() + controls.len();
        let spacing = u16::from(needed + 2 <= screen.height.into());
        let area =
            centred(screen, WIDTH, needed + 2 * usize::from(spacing) + usize::from(needed > screen.height.into()));
        let title = Span::styled(format!(" {} ", content.title), filled(content.color));
        let (mut buffer, inside) = framed(area, title, content.color);
        let text_height = inside
            .height
            .saturating_sub(controls.len() as u16 + 2 * spacing + u16::from(needed > screen.height.into()));
        self.targets.clear();
        if width < LEAST_TEXT.0 || usize::from(text_height) < content.lines.len().min(LEAST_TEXT.1.into()) {
            self.allowable = false;
            buffer = Buffer::empty(screen);
            draw_lines(
                &mut buffer,
                screen,
                &paragraph("Too small to show a request. Esc refuses it.", BOLD, screen.width.into()),
            );
        } else {
            self.draw_text(&mut buffer, Rect { y: inside.y + spacing, height: text_height, ..inside }, &content, theme);
            self.draw_controls(&mut buffer, inside, self.controls(width, host.now(), (theme, &content)));
            let keys = if self.choices.is_some() {
                "Tab next field · ←→ choose · Enter confirm · Esc cancel"
            } else {
                "←→ choose · Enter confirm · Esc refuse"
            };
            draw_footer(&mut buffer, keys, theme.muted());
        }
        frame.blit(&buffer);
        if screen.height < frame.size.rows {
            let mut bar = Buffer::empty(Rect { y: screen.height, height: 1, ..screen });
            let text = pad(" POSTERN is asking. No program can draw on this row.", screen.width.into());
            bar.set_string(0, screen.height, text, filled(content.color));
            frame.blit(&bar);
        }
        self.content = Some((width, *theme, content));
    }

    fn draw_text(&mut self, buffer: &mut Buffer, area: Rect, content: &Content, theme: &Theme) {
        let total = content.lines.len();
        self.page = area.height.into();
        self.top = self.top.min(total.saturating_sub(self.page));
        if self.choices.is_none() {
            // Keys that come faster than frames must not carry the text past what has been shown.
            self.top = self.top.min(self.lines_seen);
        }
        self.lines_seen = self.lines_seen.max(self.top + self.page);
        self.allowable = self.lines_seen >= total || self.choices.is_some();
        draw_lines(buffer, area, &content.lines[self.top..]);
        if total > self.page {
            let (note, style) = match total.saturating_sub(self.top + self.page) {
                0 => ("↑ more above".into(), theme.muted()),
                more if self.allowable => (format!("↓ {more} more lines"), BOLD.fg(theme.warning)),
                more => (format!("↓ {more} more lines to read before you can allow this"), BOLD.fg(theme.warning)),
            };
            buffer.set_string(area.x, area.bottom(), fit(&note, area.width.into()), style);
        }
    }

    /// The fields, then the buttons, in rows that fit.
    fn controls(
        &self,
        width: u16,
        now: Time,
        (theme, content): (&Theme, &Content),
    ) -> Vec<Vec<(Line<'static>, Target)>> {
        let fields: Lines =
            self.choices.as_ref().map(|choices| choices.lines(self.field, theme, width.into())).unwrap_or_default();
        let mut rows: Vec<Vec<_>> =
            fields.into_iter().enumerate().map(|(index, line)| vec![(line, Target::Field(index))]).collect();
        if self.offers.count() > 0 {
            rows.push(vec![(self.offers.heading(theme), Target::None)]);
            let lines = self.offers.lines(self.field, theme, width.into()).into_iter().enumerate();
            rows.extend(lines.map(|(index, line)| vec![(line, Target::Field(index))]));
        }
        if !rows.is_empty() {
            rows.push(Vec::new());
        }
        let mut room = 0;
        for (index, (label, verdict)) in self.buttons.iter().enumerate() {
            let selected = index == self.selected && self.field.is_none();
            let live = self.gate.is_open(now) && (self.allowable || refuses(*verdict));
            let style = match (selected, live) {
                (true, true) => filled(content.color),
                (true, false) => theme.muted().reversed(),
                (false, true) => PLAIN,
                (false, false) => theme.muted(),
            };
            // The marks show the selection without colour too.
            let button =
                Line::from(Span::styled(if selected { format!("[▸{label}◂]") } else { format!("[ {label} ]") }, style));
            if button.width() > room {
                rows.push(Vec::new());
                room = width.into();
            }
            room = room.saturating_sub(button.width() + 2);
            rows.last_mut().into_iter().for_each(|row| row.push((button.clone(), Target::Button(index))));
        }
        rows
    }

    fn draw_controls(&mut self, buffer: &mut Buffer, inside: Rect, rows: Vec<Vec<(Line<'static>, Target)>>) {
        for (y, row) in (inside.bottom() - rows.len() as u16..).zip(rows) {
            let used = row.iter().map(|(line, _)| line.width() as u16 + 2).sum::<u16>().saturating_sub(2);
            let is_buttons = matches!(row.first(), Some((_, Target::Button(_))));
            let mut x = inside.x + if is_buttons { inside.width.saturating_sub(used) / 2 } else { 0 };
            for (line, target) in row {
                let end = buffer.set_line(x, y, &line, inside.right().saturating_sub(x)).0;
                self.targets.push((Rect::new(x, y, end - x, 1), target));
                x = end + 2;
            }
        }
    }
}

impl Ui {
    pub(crate) fn draw_dialog(&mut self, host: &Host) {
        let body = self.body();
        if let Some(dialog) = &mut self.dialog {
            self.frame.fade();
            self.frame.place_cursor(None);
            dialog.draw(host, body, &mut self.frame, &self.theme);
        }
    }

    /// An answered dialog stays until the next sync, so the rest of a burst of keys reaches no pane.
    pub(crate) fn offer_to_dialog(&mut self, host: &mut Host, input: &Input) -> Offer {
        let Some(dialog) = &mut self.dialog else { return Offer::Passed };
        if let Some(verdict) = dialog.input(input, host.now()) {
            host.answer(dialog.id, verdict);
        }
        self.stale = true;
        Offer::Taken
    }
}
