//! A plugin's panel, at the right of the panes, in a frame that names the plugin.

mod block;
mod controls;
mod input;
mod layout;

use crate::config::Config;
use crate::editor::Editor;
use crate::output::Frame;
use crate::text::{draw_footer, draw_lines, fit, framed, paragraph, scrolled_to};
use crate::theme::{BOLD, Theme, filled};
use block::{Block, Control, Hit};
use layout::Layout;
use postern_core::{CallerId, Host, PanelView, UiEvent};
use postern_mux::ViewId;
use postern_plugin::tree::{self, Node};
use postern_trust::Time;
use ratatui::layout::Rect;
use ratatui::text::Span;
use std::collections::HashMap;
use std::rc::Rc;

/// How long after typing stops the plugin hears of it.
const CHANGE_DELAY: Time = Time::from_millis(250);
/// How many inputs' text is kept. Past it, that of inputs no longer in the tree goes.
const FIELD_LIMIT: usize = 2000;

/// The text of an input belongs to the host, and outlives the trees that show it.
#[derive(Default)]
struct Field {
    editor: Editor,
    /// The value that the plugin's last tree gave.
    given: String,
}

pub(crate) struct Panel {
    view: ViewId,
    pub focused: bool,
    caller: Option<CallerId>,
    tree: Option<Rc<Node>>,
    fields: HashMap<String, Field>,
    /// An input that has changed, and when the plugin is to be told.
    changed: Option<(String, Time)>,
    laid_out: Option<(u16, Theme, Block)>,
    /// The control that has the focus, by its key, and by its place for when a new tree lacks that key.
    focus: (String, usize),
    top: usize,
    reveal_focus: bool,
    inside: Rect,
}

impl Panel {
    pub fn new(view: ViewId) -> Self {
        Self {
            view,
            focused: false,
            caller: None,
            tree: None,
            fields: HashMap::new(),
            changed: None,
            laid_out: None,
            focus: (String::new(), 0),
            top: 0,
            reveal_focus: false,
            inside: Rect::ZERO,
        }
    }

    pub fn area(body: Rect) -> Rect {
        let width = (body.width * 2 / 5).clamp(36, 64).min(body.width / 2);
        Rect { x: body.width - width, width, ..body }
    }

    pub fn focus_for(&mut self, host: &mut Host) {
        self.sync(host);
        self.focused = true;
    }

    pub fn deadline(&self) -> Option<Time> {
        self.changed.as_ref().map(|(_, due)| *due)
    }

    pub fn sync(&mut self, host: &mut Host) {
        let Some(view) = host.screens().panel(self.view).and_then(|caller| host.plugins().panel(caller)) else {
            self.focused = false;
            self.changed = None;
            return;
        };
        // Another plugin's panel does not inherit the keyboard.
        if self.caller != Some(view.caller) {
            *self = Self { caller: Some(view.caller), ..Self::new(self.view) };
        }
        if let Some(tree) =
            view.tree.filter(|tree| !self.tree.as_ref().is_some_and(|old| Rc::ptr_eq(old, tree))).cloned()
        {
            let mut ids = Vec::new();
            self.take_values(&tree, &mut ids);
            if self.fields.len() > FIELD_LIMIT {
                self.fields.retain(|id, _| ids.contains(&id.as_str()));
            }
            (self.tree, self.laid_out) = (Some(tree), None);
        }
        if self.deadline().is_some_and(|due| due <= host.now()) {
            self.report_change(host);
        }
    }

    /// A tree's value counts only if it is new, and not if it merely trails what the user is typing.
    fn take_values<'a>(&mut self, node: &'a Node, ids: &mut Vec<&'a str>) {
        if let Node::Input(input) = node {
            ids.push(&input.id);
            let typing_here = self.focused && self.focus.0 == input.id;
            let field = self.fields.entry(input.id.clone()).or_default();
            let trails = typing_here && !input.value.is_empty() && field.editor.text().starts_with(&input.value);
            if std::mem::replace(&mut field.given, input.value.clone()) != input.value && !trails {
                field.editor = Editor::new(&input.value);
            }
        }
        node.children().iter().for_each(|child| self.take_values(child, ids));
    }

    fn report_change(&mut self, host: &mut Host) {
        if let Some((id, _)) = self.changed.take() {
            self.report_text(host, &id, "change");
        }
    }

    fn report_text(&self, host: &mut Host, id: &str, event: &'static str) {
        let value = self.fields.get(id).map(|field| field.editor.text()).unwrap_or_default();
        host.panel_event(self.view, UiEvent { element: id.into(), event, value: value.into(), ..UiEvent::default() });
    }

    fn hits(&self) -> &[Hit] {
        self.laid_out.as_ref().map_or(&[], |(.., block)| &block.hits)
    }

    /// The places of the controls that are in view.
    fn on_page(&self) -> impl Iterator<Item = usize> {
        let page = self.top..self.top + usize::from(self.inside.height);
        self.hits().iter().enumerate().filter(move |(_, hit)| page.contains(&hit.line)).map(|(index, _)| index)
    }

    fn focused_hit(&self) -> Option<&Hit> {
        self.hits().get(self.focus.1)
    }

    fn move_focus(&mut self, index: usize) {
        if let Some(hit) = self.hits().get(index) {
            (self.focus, self.reveal_focus) = ((hit.key.clone(), index), true);
        }
    }

    fn focused_input(&self) -> Option<tree::Input> {
        if let Control::Input(input) = &self.focused_hit()?.control { Some(input.clone()) } else { None }
    }

    fn edit(&mut self, id: &str, now: Time, change: impl FnOnce(&mut Editor)) {
        let editor = &mut self.fields.entry(id.into()).or_default().editor;
        let before = editor.text();
        change(editor);
        if editor.text() != before {
            self.changed = Some((id.into(), now + CHANGE_DELAY));
        }
        // The layout is made again at the next draw, but keys that come before it still need its controls.
        self.laid_out.iter_mut().for_each(|(width, ..)| *width = 0);
        self.reveal_focus = true;
    }

    pub fn paste(&mut self, text: &str, now: Time) {
        if let Some(input) = self.focused_input() {
            self.edit(&input.id, now, |editor| editor.insert(text, input.rows > 1));
        }
    }

    pub fn draw(&mut self, view: &PanelView<'_>, area: Rect, frame: &mut Frame, (theme, config): (&Theme, &Config)) {
        let name = if view.title.is_empty() || view.title == view.owner {
            view.owner.clone()
        } else {
            format!("{} · {}", view.owner, view.title)
        };
        let title = format!(" Plugin: {} ", fit(&name, area.width.saturating_sub(18).into()));
        let (style, color) = if self.focused { (filled(theme.accent), theme.accent) } else { (BOLD, theme.muted) };
        let (mut buffer, inside) = framed(area, Span::styled(title, style), color);
        self.inside = inside;
        if inside.width >= 8 && inside.height > 0 {
            self.lay_out(theme);
            buffer.set_string(area.right() - 4, area.y, " × ", theme.muted());
            let keys = if self.focused {
                "Tab ↑↓ End move · Esc leave".into()
            } else {
                format!("{} to use", config.key_for("focus-panel"))
            };
            draw_footer(&mut buffer, &keys, theme.muted());
            self.draw_content(&mut buffer, frame, theme);
        }
        frame.blit(&buffer);
    }

    fn lay_out(&mut self, theme: &Theme) {
        let width = self.inside.width;
        if self.laid_out.as_ref().is_some_and(|(old, old_theme, _)| (*old, old_theme) == (width, theme)) {
            return;
        }
        let block = match &self.tree {
            Some(tree) => Layout::new(theme, &self.fields).node(tree, width.into()),
            None => paragraph("Waiting for the plugin…", theme.muted(), width.into()).into(),
        };
        let same_place =
            block.hits.get(self.focus.1).is_some_and(|hit| hit.key == self.focus.0).then_some(self.focus.1);
        let index = same_place.or_else(|| block.hits.iter().position(|hit| hit.key == self.focus.0));
        let index = index.unwrap_or(self.focus.1.min(block.hits.len().saturating_sub(1)));
        self.focus = (block.hits.get(index).map(|hit| hit.key.clone()).unwrap_or_default(), index);
        self.laid_out = Some((width, *theme, block));
    }

    fn draw_content(&mut self, buffer: &mut ratatui::buffer::Buffer, frame: &mut Frame, theme: &Theme) {
        let Some((.., block)) = &self.laid_out else { return };
        let (inside, height) = (self.inside, usize::from(self.inside.height));
        let focused = block.hits.get(self.focus.1).filter(|_| self.focused);
        if let Some(hit) = focused.filter(|_| std::mem::take(&mut self.reveal_focus)) {
            let line = hit.line + hit.cursor.map_or(0, |(_, y)| y);
            self.top = if self.focus.1 == 0 && line < height { 0 } else { scrolled_to(self.top, line, height) };
        }
        self.top = self.top.min(block.lines.len().saturating_sub(height));
        draw_lines(buffer, inside, &block.lines[self.top..]);
        if self.top + height < block.lines.len() {
            buffer.set_string(inside.right() + 1, inside.bottom() - 1, "↓", BOLD.fg(theme.warning));
        }
        let Some(hit) = focused else { return };
        let (x, line) = hit.cursor.map_or((hit.x, hit.line), |(x, y)| (hit.x + x, hit.line + y));
        let Some(y) = line.checked_sub(self.top).filter(|y| *y < height).map(|y| inside.y + y as u16) else { return };
        buffer.set_string(inside.x - 1, y, "▸", BOLD.fg(theme.accent));
        match hit.cursor {
            Some(_) => frame.place_cursor(Some((inside.x + x as u16, y))),
            None => buffer.set_style(
                Rect::new(inside.x + x as u16, y, hit.width as u16, 1).intersection(inside),
                filled(theme.accent),
            ),
        }
    }
}
