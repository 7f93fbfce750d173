//! The Plugins page: a list at the left, and the selected subject's card, log or audit at the right.

use super::grants::Subject;
use super::{Outcome, Overlay};
use crate::output::Frame;
use crate::text::{Lines, draw_footer, draw_lines, fit, framed, labelled, pad, paragraph, scrolled_to};
use crate::theme::{BOLD, PLAIN, Theme, filled};
use crate::{Request, Ui};
use postern_core::{AuditRecord, Host};
use postern_plugin::tree::Tone;
use postern_vt::input::{Code, Input, Mods};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

/// How many of a subject's audit entries the page lists.
const AUDIT_SHOWN: usize = 300;

/// A line of the audit log: `count` identical records, the first at `when`.
#[derive(Clone, Debug)]
pub struct AuditEntry {
    pub when: String,
    pub count: u64,
    pub record: AuditRecord,
}

impl std::fmt::Display for AuditEntry {
    /// All but the time.
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let AuditRecord { who, origin, action, capabilities, pane, allowed } = &self.record;
        let outcome = match (*allowed, origin.as_str()) {
            (true, _) => "allowed",
            (false, "user") => "limited",
            (false, _) => "refused",
        };
        let mut text = format!("{outcome} {who} ({origin}) {action}");
        text.extend((!capabilities.is_empty()).then(|| format!(" [{}]", capabilities.join(" "))));
        text.extend(pane.map(|pane| format!(" pane {}", pane.0)));
        text.extend((self.count > 1).then(|| format!(" ×{}", self.count)));
        formatter.write_str(&postern_trust::visible(&text))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum View {
    Card,
    Logs,
    Audit,
}

#[derive(Clone)]
enum Target {
    Subject(Subject),
    Key(char),
}

pub(crate) struct PluginsPage {
    selected: Option<Subject>,
    view: View,
    list_top: usize,
    /// `None` is the view's natural end: the top of a card, the bottom of a log.
    top: Option<usize>,
    shown_top: usize,
    targets: Vec<(Rect, Target)>,
}

impl Ui {
    /// On the page a letter changes grants, so it does not open under the hands of someone who is typing.
    pub(crate) fn follow_link_to_page(&mut self, host: &mut Host, id: Option<String>) {
        match self.typing.until(host.now()) {
            None => self.show_plugins(id),
            Some(_) => {
                host.notify("link", &format!("{} opens the Plugins page", self.config.key_for("plugins")), Tone::Info)
            }
        }
    }

    pub(crate) fn show_plugins(&mut self, id: Option<String>) {
        let selected = id.map(Subject::Plugin);
        self.overlays = vec![Overlay::Plugins(PluginsPage {
            selected,
            view: View::Card,
            list_top: 0,
            top: None,
            shown_top: 0,
            targets: Vec::new(),
        })];
        self.requests.push(Request::LoadAudit);
        self.stale = true;
    }
}

impl PluginsPage {
    fn position(&self, subjects: &[Subject]) -> usize {
        subjects.iter().position(|subject| Some(subject) == self.selected.as_ref()).unwrap_or(0)
    }

    pub fn input(&mut self, input: &Input, host: &Host) -> Outcome {
        let subjects = Subject::all(host);
        let at = self.position(&subjects);
        let step = |by: isize| Target::Subject(subjects[at.saturating_add_signed(by).min(subjects.len() - 1)].clone());
        let mut scroll = |by: isize| {
            self.top = Some(self.shown_top.saturating_add_signed(by));
            None
        };
        let target = match input {
            Input::Key(key) => match key.chord() {
                (Code::Escape | Code::Char('q'), _) | (Code::Char('c'), Mods::CTRL) => return Outcome::Close,
                (Code::Up | Code::Char('k'), _) => Some(step(-1)),
                (Code::Down | Code::Char('j'), _) => Some(step(1)),
                (Code::PageUp, _) => scroll(-10),
                (Code::PageDown | Code::Char(' '), _) => scroll(10),
                (Code::Char(key), Mods::NONE) => Some(Target::Key(key)),
                _ => None,
            },
            Input::Mouse(mouse) if mouse.is_click() => self
                .targets
                .iter()
                .find(|(area, _)| area.contains((mouse.x, mouse.y).into()))
                .map(|(_, target)| target.clone()),
            Input::Mouse(mouse) => mouse.wheel().and_then(|step| scroll(3 * step)),
            _ => None,
        };
        match target {
            None => return Outcome::Stay,
            Some(Target::Subject(subject)) => self.selected = Some(subject),
            Some(Target::Key('c')) => self.view = View::Card,
            Some(Target::Key('l')) => self.view = View::Logs,
            Some(Target::Key('a')) => self.view = View::Audit,
            Some(Target::Key(key)) => {
                // The subject is pinned, so that a grant that appears meanwhile cannot move the selection.
                self.selected = Some(subjects[at].clone());
                return subjects[at]
                    .buttons(host)
                    .into_iter()
                    .find(|button| button.0 == key)
                    .map_or(Outcome::Stay, |button| Outcome::StayAnd(button.2));
            }
        }
        self.top = None;
        Outcome::StayAnd(Box::new(|ui, _| ui.requests.push(Request::LoadAudit)))
    }

    pub fn draw(&mut self, host: &Host, audit: &[AuditEntry], screen: Rect, frame: &mut Frame, theme: &Theme) {
        let (mut buffer, inside) = framed(screen, Span::styled(" Plugins and grants ", BOLD), theme.muted);
        self.targets.clear();
        frame.place_cursor(None);
        if inside.width >= 30 && inside.height >= 6 {
            let subjects = Subject::all(host);
            let list = Rect { width: (inside.width / 3).min(36), ..inside };
            self.draw_list(&mut buffer, list, &subjects, host, theme);
            (inside.y..inside.bottom()).for_each(|y| buffer.set_string(list.right() + 1, y, "│", theme.muted()));
            let detail = Rect { x: list.right() + 3, width: inside.width - list.width - 3, ..inside };
            self.draw_detail(&mut buffer, detail, &subjects[self.position(&subjects)], (host, audit), theme);
        }
        draw_footer(&mut buffer, "↑↓ select · PgUp PgDn scroll · Esc close", theme.muted());
        frame.blit(&buffer);
    }

    fn draw_list(&mut self, buffer: &mut Buffer, area: Rect, subjects: &[Subject], host: &Host, theme: &Theme) {
        let selected = &subjects[self.position(subjects)];
        let mut rows: Vec<Result<&Subject, &str>> = vec![Err("Installed")];
        rows.extend(subjects.iter().filter(|subject| matches!(subject, Subject::Plugin(_))).map(Ok));
        rows.extend((rows.len() == 1).then_some(Err("  none yet")).into_iter().chain([Err(""), Err("Grants")]));
        let before = rows.len();
        rows.extend(subjects.iter().filter(|subject| matches!(subject, Subject::Grant(_))).map(Ok));
        let mut projects: Vec<_> =
            subjects.iter().filter(|subject| matches!(subject, Subject::Project(_))).map(Ok).collect();
        if !projects.is_empty() {
            projects.splice(..0, [Err(""), Err("Projects")]);
        }
        rows.extend(
            (rows.len() == before)
                .then_some(Err("  none yet"))
                .into_iter()
                .chain(projects)
                .chain([Err(""), Ok(&Subject::Everything)]),
        );
        let at = rows.iter().position(|row| *row == Ok(selected)).unwrap_or(0);
        self.list_top = scrolled_to(self.list_top.min(at.saturating_sub(1)), at, area.height.into());
        for (y, row) in (area.y..area.bottom()).zip(&rows[self.list_top..]) {
            let line = match row {
                Err(heading) => Span::styled(*heading, theme.muted()).into(),
                Ok(subject) => {
                    let ((name, state), chosen) = (subject.summary(host), *subject == selected);
                    let state = Span::styled(
                        fit(&state, usize::from(area.width) / 2),
                        if chosen { filled(theme.accent).not_bold() } else { theme.muted() },
                    );
                    let name = format!(
                        "{}{} ",
                        if chosen { '▸' } else { ' ' },
                        pad(&name, usize::from(area.width) - state.width() - 2)
                    );
                    self.targets.push((Rect { y, height: 1, ..area }, Target::Subject((*subject).clone())));
                    Line::from(vec![Span::styled(name, if chosen { filled(theme.accent) } else { PLAIN }), state])
                }
            };
            buffer.set_line(area.x, y, &line, area.width);
        }
    }

    fn draw_detail(
        &mut self,
        buffer: &mut Buffer,
        area: Rect,
        subject: &Subject,
        (host, audit): (&Host, &[AuditEntry]),
        theme: &Theme,
    ) {
        let views = match subject {
            Subject::Plugin(_) => {
                &[('c', "Card", View::Card), ('l', "Logs", View::Logs), ('a', "Audit", View::Audit)][..]
            }
            Subject::Grant(_) | Subject::Project(_) => &[('c', "Card", View::Card), ('a', "Audit", View::Audit)],
            Subject::Everything => &[('a', "Audit", View::Audit)],
        };
        let view = views.iter().find(|tab| tab.2 == self.view).unwrap_or(&views[0]).2;
        self.draw_buttons(buffer, area, views.iter().map(|(key, label, tab)| (*key, *label, *tab == view)), theme);
        let buttons = subject.buttons(host);
        let rows = self.draw_buttons(
            buffer,
            Rect { y: area.y + 1, ..area },
            buttons.iter().map(|button| (button.0, button.1, false)),
            theme,
        );
        let text = Rect { y: area.y + rows + 2, height: area.height.saturating_sub(rows + 2), ..area };
        let width = usize::from(area.width);
        let lines = match (view, subject) {
            (View::Logs, Subject::Plugin(id)) => {
                let log = host.plugins().get(id).into_iter().flat_map(|plugin| plugin.log().lines());
                log.flat_map(|line| {
                    paragraph(line, if line.starts_with(' ') { PLAIN } else { theme.tone(Tone::Info) }, width)
                })
                .collect()
            }
            (View::Audit, _) => audit_lines(audit.iter().rev().filter(|entry| subject.is_behind(entry)), theme, width),
            _ => subject.details(host, audit, theme, width),
        };
        let last_top = lines.len().saturating_sub(text.height.into());
        self.shown_top = self.top.unwrap_or(if view == View::Logs { last_top } else { 0 }).min(last_top);
        let empty = paragraph(if lines.is_empty() { "Nothing yet." } else { "" }, theme.muted(), width);
        draw_lines(buffer, text, lines[self.shown_top..].iter().chain(&empty));
        if self.shown_top < last_top {
            buffer.set_string(area.x, area.bottom(), " ↓ more ", BOLD.fg(theme.warning));
        }
    }

    /// Returns how many rows they took.
    fn draw_buttons(
        &mut self,
        buffer: &mut Buffer,
        area: Rect,
        buttons: impl Iterator<Item = (char, &'static str, bool)>,
        theme: &Theme,
    ) -> u16 {
        let (mut x, mut rows) = (area.right(), 0);
        for (key, label, lit) in buttons {
            let line = Line::from(vec![
                Span::styled(format!("{key} "), BOLD.fg(theme.accent)),
                Span::styled(label, if lit { BOLD.underlined() } else { PLAIN }),
            ]);
            if x + line.width() as u16 > area.right() {
                (x, rows) = (area.x, rows + 1);
            }
            let place = Rect::new(x, area.y + rows - 1, line.width() as u16, 1).intersection(buffer.area);
            draw_lines(buffer, place, [&line]);
            self.targets.push((place, Target::Key(key)));
            x += line.width() as u16 + 2;
        }
        rows
    }
}

fn audit_lines<'a>(entries: impl Iterator<Item = &'a AuditEntry>, theme: &Theme, width: usize) -> Lines {
    let lines = |entry: &AuditEntry| {
        let when = Span::styled(format!("{} ", entry.when.get(5..).unwrap_or_default()), theme.muted());
        labelled(when, &entry.to_string(), if entry.record.allowed { PLAIN } else { theme.tone(Tone::Error) }, width)
    };
    entries.take(AUDIT_SHOWN).flat_map(lines).collect()
}
