//! A list to choose from, narrowed by fuzzy matching as the user types.

use super::{Deed, Outcome};
use crate::Ui;
use crate::editor::Editor;
use crate::output::Frame;
use crate::text::{centred, draw_footer, fit, framed, pad, scrolled_to};
use crate::theme::{BOLD, PLAIN, Theme, filled};
use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Matcher, Utf32Str};
use postern_core::{Action, Host};
use postern_vt::input::{Code, Input, Mods};
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

const WIDTH: u16 = 76;
const HEIGHT: usize = 40;

pub(crate) struct Entry {
    text: String,
    /// Shown at the right, and matched too.
    note: String,
    /// Matched, and not shown.
    other_names: Vec<&'static str>,
    deed: Option<Deed>,
    /// What the query becomes if it is chosen.
    completion: Option<String>,
}

/// Entries that come of the query itself, and stand before or after those that match it.
#[derive(Default)]
pub(crate) struct Suggestions {
    pub before: Vec<Entry>,
    pub after: Vec<Entry>,
}

type Suggest = Box<dyn Fn(&str) -> Suggestions>;

impl Entry {
    pub fn new(
        text: impl Into<String>,
        note: impl Into<String>,
        deed: impl FnOnce(&mut Ui, &mut Host) + 'static,
    ) -> Self {
        Self { note: note.into(), deed: Some(Box::new(deed)), ..Self::remark(text.into()) }
    }

    /// It is found by its name, and by tmux's names for it, too.
    pub fn for_action(text: impl Into<String>, note: impl Into<String>, action: &'static Action) -> Self {
        let other_names = [&[action.name], action.in_tmux].concat();
        Self { other_names, ..Self::new(text, note, move |ui, host| ui.act(host, action)) }
    }

    pub fn completion(text: &str, note: String, query: String) -> Self {
        Self { note, completion: Some(query), ..Self::remark(text.into()) }
    }

    /// Choosing it does nothing.
    pub fn remark(text: String) -> Self {
        Self { text, note: String::new(), other_names: Vec::new(), deed: None, completion: None }
    }
}

pub(crate) struct Picker {
    title: String,
    footer: String,
    /// Its own, and then the suggestions.
    entries: Vec<Entry>,
    own_count: usize,
    suggest: Option<Suggest>,
    query: Editor,
    /// Places in `entries`, best first.
    matches: Vec<usize>,
    selected: usize,
    top: usize,
    list_area: Rect,
}

impl Picker {
    pub fn new(title: &str, entries: Vec<Entry>) -> Self {
        let (matches, footer) = ((0..entries.len()).collect(), "type to filter · Enter choose · Esc close".into());
        Self {
            title: title.into(),
            footer,
            own_count: entries.len(),
            entries,
            suggest: None,
            query: Editor::default(),
            matches,
            selected: 0,
            top: 0,
            list_area: Rect::ZERO,
        }
    }

    pub fn starting_at(self, selected: usize) -> Self {
        Self { selected, ..self }
    }

    pub fn with_footer(self, footer: String) -> Self {
        Self { footer, ..self }
    }

    pub fn suggesting(self, suggest: impl Fn(&str) -> Suggestions + 'static) -> Self {
        Self { suggest: Some(Box::new(suggest)), ..self }
    }

    /// The selected one, or else the first.
    fn completion(&self) -> Option<String> {
        let candidates = self.matches.get(self.selected).into_iter().chain(&self.matches);
        candidates.into_iter().find_map(|index| self.entries[*index].completion.clone())
    }

    fn complete(&mut self, query: &str) -> Outcome {
        self.query = Editor::new(query);
        self.filter();
        Outcome::Stay
    }

    pub fn input(&mut self, input: &Input) -> Outcome {
        let (before, page) = (self.query.text(), self.list_area.height as isize);
        let mut step = 0;
        match input {
            Input::Key(key) => match key.chord() {
                (Code::Escape, _) | (Code::Char('c' | 'g'), Mods::CTRL) => return Outcome::Close,
                (Code::Enter, _) => return self.choose(self.selected),
                (Code::Up, _) | (Code::Char('p'), Mods::CTRL) | (Code::Tab, Mods::SHIFT) => step = -1,
                (Code::Tab, _) if self.completion().is_some() => {
                    return self.complete(&self.completion().unwrap_or_default());
                }
                (Code::Down | Code::Tab, _) | (Code::Char('n'), Mods::CTRL) => step = 1,
                (Code::PageUp, _) => step = -page,
                (Code::PageDown, _) => step = page,
                _ => self.query.key(key),
            },
            Input::Paste(text) => self.query.insert(postern_trust::cut(text, 4000), false),
            Input::Mouse(mouse) if mouse.is_click() && self.list_area.contains((mouse.x, mouse.y).into()) => {
                return self.choose(self.top + usize::from(mouse.y - self.list_area.y));
            }
            Input::Mouse(mouse) if mouse.is_click() => return Outcome::Close,
            Input::Mouse(mouse) => step = mouse.wheel().unwrap_or(0),
            _ => {}
        }
        if self.query.text() != before {
            self.filter();
        }
        self.selected = self.selected.saturating_add_signed(step).min(self.matches.len().saturating_sub(1));
        Outcome::Stay
    }

    fn choose(&mut self, position: usize) -> Outcome {
        let Some(entry) = self.matches.get(position).map(|index| &mut self.entries[*index]) else {
            return Outcome::Stay;
        };
        match entry.completion.clone() {
            Some(query) => self.complete(&query),
            None => entry.deed.take().map_or(Outcome::Stay, Outcome::CloseAnd),
        }
    }

    fn filter(&mut self) {
        let query = self.query.text();
        let pattern = Pattern::parse(&query, CaseMatching::Smart, Normalization::Smart);
        let (mut matcher, mut scratch) = (Matcher::default(), Vec::new());
        let score = |(index, entry): (usize, &Entry)| {
            let text = format!("{} {}", postern_trust::cut(&entry.text, 300), entry.note);
            let names = entry.other_names.iter().copied().filter(|name| !name.is_empty()).chain([&*text]);
            let best = names.filter_map(|name| pattern.score(Utf32Str::new(name, &mut scratch), &mut matcher)).max()?;
            // A whole name comes first, and then the shortest action that begins so.
            let is_action = !query.is_empty() && !entry.other_names.is_empty();
            let nearness = match entry.text.to_lowercase().strip_prefix(&query.to_lowercase()) {
                _ if is_action && entry.other_names.contains(&&*query) => 0,
                Some(rest) if is_action => 1 + rest.len(),
                _ => usize::MAX,
            };
            Some((nearness, std::cmp::Reverse(best), index))
        };
        self.entries.truncate(self.own_count);
        let mut scored: Vec<_> = self.entries.iter().enumerate().filter_map(score).collect();
        scored.sort_unstable();
        let Suggestions { before, after } = self.suggest.as_ref().map(|suggest| suggest(&query)).unwrap_or_default();
        let middle = self.own_count + before.len();
        self.entries.extend(before.into_iter().chain(after));
        let matching = scored.into_iter().map(|(.., index)| index);
        self.matches = (self.own_count..middle).chain(matching).chain(middle..self.entries.len()).collect();
        self.selected = 0;
    }

    pub fn draw(&mut self, screen: Rect, frame: &mut Frame, theme: &Theme) {
        let area = centred(screen, WIDTH, self.own_count.clamp(1, HEIGHT) + 4);
        let (mut buffer, inside) = framed(area, Span::styled(format!(" {} ", fit(&self.title, 60)), BOLD), theme.muted);
        let width = usize::from(inside.width);
        if inside.height > 2 && width > 4 {
            let (query, cursor) = self.query.window(width - 2);
            buffer.set_line(
                inside.x,
                inside.y,
                &Line::from(vec![Span::styled("› ", BOLD.fg(theme.accent)), query.into()]),
                inside.width,
            );
            frame.place_cursor(Some((inside.x + 2 + cursor, inside.y)));
            self.list_area = Rect { y: inside.y + 2, height: inside.height - 2, ..inside };
            self.top = scrolled_to(self.top, self.selected, self.list_area.height.into());
            for (y, (position, index)) in
                (self.list_area.y..inside.bottom()).zip(self.matches.iter().enumerate().skip(self.top))
            {
                let (entry, chosen) = (&self.entries[*index], position == self.selected);
                let note = Span::styled(
                    fit(
                        &entry.note,
                        if entry.completion.is_some() {
                            width.saturating_sub(entry.text.len() + 3).max(width / 2)
                        } else {
                            width / 2
                        },
                    ) + " ",
                    if chosen { filled(theme.accent).not_bold() } else { theme.muted() },
                );
                let text = format!(
                    "{}{} ",
                    if chosen { '▸' } else { ' ' },
                    pad(&entry.text, width.saturating_sub(note.width()))
                );
                let line =
                    Line::from(vec![Span::styled(text, if chosen { filled(theme.accent) } else { PLAIN }), note]);
                buffer.set_line(inside.x - 1, y, &line, inside.width + 2);
            }
            if self.matches.is_empty() {
                let text = if self.entries.is_empty() { "Nothing yet." } else { "Nothing matches. Esc closes this." };
                buffer.set_string(inside.x, self.list_area.y, fit(text, width), theme.muted());
            }
            let hidden = self.matches.len().saturating_sub(self.top + usize::from(self.list_area.height));
            draw_footer(
                &mut buffer,
                &if hidden > 0 { format!("↓ {hidden} more · {}", self.footer) } else { self.footer.clone() },
                theme.muted(),
            );
        }
        frame.blit(&buffer);
    }
}
