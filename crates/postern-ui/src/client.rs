//! One attached terminal: its state, and how it keeps up with the host.

use crate::config::Config;
use crate::copy::CopyMode;
use crate::dialog::TrustedDialog;
use crate::input::{Gesture, Keyboard};
use crate::output::{self, Features, Frame, Painter, Wanted};
use crate::overlay::{AuditEntry, Overlay};
use crate::panel::Panel;
use crate::status::StatusTarget;
use crate::theme::Theme;
use postern_core::{Host, PanelView};
use postern_mux::{Tab, ViewId, Workspace};
use postern_trust::{PaneId, Time, TypingSpell, visible};
use postern_vt::{MouseMode, Palette, Size};
use ratatui::layout::Rect;
use std::collections::HashMap;
use std::rc::Rc;

/// What a client asks of the server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    Detach,
    /// Call [`Ui::set_audit`] with the log's newest entries.
    LoadAudit,
}

pub struct Ui {
    pub(crate) config: Rc<Config>,
    pub(crate) theme: Theme,
    pub(crate) palette: Palette,
    pub(crate) view: ViewId,
    /// This is the user's first start, so until a dialog has shown, the status row says how to begin.
    pub(crate) welcome: bool,
    pub(crate) frame: Frame,
    pub(crate) painter: Painter,
    pub(crate) keyboard: Keyboard,
    pub(crate) gesture: Gesture,
    pub(crate) typing: TypingSpell,
    pub(crate) dialog: Option<TrustedDialog>,
    pub(crate) overlays: Vec<Overlay>,
    pub(crate) panel: Panel,
    pub(crate) copy_modes: HashMap<PaneId, CopyMode>,
    pub(crate) audit: Vec<AuditEntry>,
    pub(crate) status_targets: Vec<(Rect, StatusTarget)>,
    pub(crate) requests: Vec<Request>,
    /// Bytes for the terminal that are not part of the picture.
    pub(crate) signals: Vec<u8>,
    /// Something of the client's own has changed, so all must be composed again.
    pub(crate) stale: bool,
    pub(crate) drawn_revision: u64,
    /// The panes on show, where, and the version of each that the frame holds.
    pub(crate) drawn_panes: Vec<(PaneId, Rect, u64)>,
    modes: Wanted,
    timer: Option<Time>,
}

/// The area above the status row. A terminal of one row has only that area.
fn body_of(terminal: Size) -> Rect {
    Rect::new(0, 0, terminal.cols, (terminal.rows - 1).max(1))
}

impl Ui {
    pub fn new(view: ViewId, size: Size, features: Features, config: Rc<Config>, welcome: bool) -> Self {
        let mut signals = Vec::new();
        output::enter(features, &mut signals);
        Self {
            theme: Theme::new(&config.colors, false),
            config,
            palette: Palette::default(),
            view,
            welcome,
            frame: Frame::new(size),
            painter: Painter::new(features),
            keyboard: Keyboard::default(),
            gesture: Gesture::default(),
            typing: TypingSpell::default(),
            dialog: None,
            overlays: Vec::new(),
            panel: Panel::new(view),
            copy_modes: HashMap::new(),
            audit: Vec::new(),
            status_targets: Vec::new(),
            requests: Vec::new(),
            signals,
            stale: true,
            drawn_revision: 0,
            drawn_panes: Vec::new(),
            modes: Wanted::default(),
            timer: None,
        }
    }

    pub fn set_config(&mut self, config: Rc<Config>) {
        self.config = config;
        self.repaint(self.painter.features());
    }

    pub fn resize(&mut self, size: Size) {
        self.frame = Frame::new(size);
        self.repaint(self.painter.features());
    }

    pub(crate) fn repaint(&mut self, features: Features) {
        self.theme = Theme::new(&self.config.colors, self.palette.is_light());
        self.painter = Painter::new(features);
        self.stale = true;
    }

    pub(crate) fn body(&self) -> Rect {
        body_of(self.frame.size)
    }

    /// The area that this client has for panes.
    pub(crate) fn pane_area(&self, host: &Host) -> Size {
        let body = self.body();
        let panel = host.screens().panel(self.view).map_or(0, |_| Panel::area(body).width);
        Size::new(body.width - panel, body.height)
    }

    /// The same, for a new client in a terminal of this size.
    pub fn pane_area_in(terminal: Size) -> Size {
        let body = body_of(terminal);
        Size::new(body.width, body.height)
    }

    pub fn view(&self) -> ViewId {
        self.view
    }

    pub(crate) fn tab<'a>(&self, host: &'a Host) -> Option<&'a Tab> {
        host.mux().tab_shown_in(self.view).ok()
    }

    pub(crate) fn workspace<'a>(&self, host: &'a Host) -> Option<&'a Workspace> {
        host.mux().workspace(self.tab(host)?.workspace()).ok()
    }

    pub fn focused_pane(&self, host: &Host) -> Option<PaneId> {
        self.tab(host).map(Tab::focus)
    }

    pub(crate) fn open_panel<'a>(&self, host: &'a Host) -> Option<PanelView<'a>> {
        host.plugins().panel(host.screens().panel(self.view)?)
    }

    pub fn has_dialog(&self) -> bool {
        self.dialog.is_some()
    }

    /// Follows the host.
    pub fn sync(&mut self, host: &mut Host) {
        let now = host.now();
        if self.timer.is_some_and(|timer| timer <= now) {
            self.stale = true;
        }
        if let Some((mouse, _)) = self.gesture.at_edge.take_if(|(_, due)| *due <= now) {
            self.continue_drag(host, mouse);
        }
        if !self.stale && self.drawn_revision == host.revision() {
            return;
        }
        let current = host.consent().dialog_for(self.view, host.desk()).map(|dialog| dialog.id());
        self.dialog.take_if(|open| current != Some(open.id));
        self.carry_out_requests(host);
        host.resize_view(self.view, self.pane_area(host));
        self.copy_modes.retain(|pane, _| host.mux().pane(*pane).is_ok());
        self.panel.sync(host);
        let question = host.consent().dialog_for(self.view, host.desk());
        let typing = question.and(self.typing.until(now)).filter(|_| self.dialog.is_none());
        if let Some(question) = question.filter(|_| self.dialog.is_none() && typing.is_none()) {
            self.dialog = Some(TrustedDialog::new(question, host));
            self.welcome = false;
            self.keyboard.prefixed = None;
            self.gesture = Gesture::default();
            self.stale = true;
        }
        let gate = self.dialog.as_ref().and_then(|dialog| dialog.gate.opens(now));
        self.timer =
            [typing, gate, self.panel.deadline(), self.gesture.at_edge.map(|(_, due)| due)].into_iter().flatten().min();
    }

    /// When [`Ui::sync`] next has something to do of itself.
    pub fn deadline(&self) -> Option<Time> {
        self.timer
    }

    pub fn needs_draw(&self, host: &Host) -> bool {
        let changed = |(pane, _, drawn): &(PaneId, Rect, u64)| {
            host.mux().pane(*pane).is_ok_and(|pane| pane.terminal().version() != *drawn)
        };
        self.stale
            || self.drawn_revision != host.revision()
            || !self.signals.is_empty()
            || self.drawn_panes.iter().any(changed)
    }

    /// Whether there is more to show than other panes' output: the user's own action, or the focused pane's answer.
    pub fn has_response(&self, host: &Host) -> bool {
        let focused = self.drawn_panes.iter().find(|(pane, ..)| Some(*pane) == self.focused_pane(host));
        self.stale
            || focused.is_some_and(|(pane, _, drawn)| {
                host.mux().pane(*pane).is_ok_and(|pane| pane.terminal().version() != *drawn)
            })
    }

    /// Appends the bytes that bring the terminal up to date. With `focused_only`, other panes' output may wait.
    pub fn draw(&mut self, host: &Host, focused_only: bool, out: &mut Vec<u8>) {
        self.compose(host, focused_only);
        let modes = self.wanted_modes(host);
        std::mem::replace(&mut self.modes, modes).write_change(modes, &mut self.signals);
        if !self.signals.is_empty() {
            out.append(&mut self.signals);
            self.painter.lose_cursor();
        }
        self.painter.paint(&mut self.frame, out);
    }

    /// All that was drawn has been written to the terminal, so a dialog in it is now visible.
    pub fn presented(&mut self, host: &mut Host) {
        if let Some(dialog) = self.dialog.as_mut().filter(|_| !self.stale) {
            dialog.gate.shown(host.now());
            host.dialog_seen(dialog.id);
            self.timer = self.timer.into_iter().chain(dialog.gate.opens(host.now())).min();
        }
    }

    fn wanted_modes(&self, host: &Host) -> Wanted {
        let pane = self
            .pane_with_keyboard(host)
            .and_then(|pane| host.mux().pane(pane).ok())
            .map(|pane| pane.terminal().modes());
        let mouse = match pane.map_or(MouseMode::Off, |modes| modes.mouse) {
            MouseMode::Motion => Some(1003),
            MouseMode::Off if !self.config.mouse && self.dialog.is_none() => None,
            _ => Some(1002),
        };
        // Asked for releases (2) alone, many terminals send Enter, Tab and Backspace a second time as they are released.
        // So every key is asked for as a sequence (8), and then composed text must be reported too (16).
        let flags = pane.map_or(0, |modes| modes.kitty_flags);
        Wanted { mouse, kitty_flags: flags & 2 | if flags & (2 | 8) == 0 { 0 } else { 8 | 16 } }
    }

    pub fn take_requests(&mut self) -> Vec<Request> {
        std::mem::take(&mut self.requests)
    }

    pub fn set_audit(&mut self, entries: Vec<AuditEntry>) {
        self.audit = entries;
        self.stale = true;
    }

    /// Signals wait while the terminal is stalled. Past this many bytes, more are dropped.
    fn signal(&mut self, parts: &[&[u8]]) {
        if self.signals.len() < 64 << 10 {
            self.signals.extend(parts.concat());
        }
    }

    /// Sets the user's clipboard, over ssh too.
    pub fn copy(&mut self, base64: &[u8]) {
        self.signal(&[b"\x1b]52;c;", base64, b"\x07"]);
    }

    pub fn bell(&mut self) {
        self.signal(&[b"\x07"]);
    }

    /// Raises a desktop notification in terminals that have them, and rings in the rest.
    pub fn alert(&mut self, text: &str) {
        if self.painter.features().strings {
            self.signal(&[b"\x1b]9;Postern: ", visible(postern_trust::cut(text, 200)).as_bytes(), b"\x1b\\"]);
        }
        self.bell();
    }
}
