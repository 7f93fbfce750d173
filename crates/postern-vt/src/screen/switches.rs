//! Setting, resetting and reporting modes.

use super::Screen;
use crate::{MouseEncoding, MouseMode, Row};

fn mouse_mode(mode: u16) -> Option<MouseMode> {
    match mode {
        9 => Some(MouseMode::Presses),
        1000 => Some(MouseMode::Clicks),
        1002 => Some(MouseMode::Drags),
        1003 => Some(MouseMode::Motion),
        _ => None,
    }
}

fn mouse_encoding(mode: u16) -> Option<MouseEncoding> {
    match mode {
        1005 => Some(MouseEncoding::Utf8),
        1006 => Some(MouseEncoding::Sgr),
        1015 => Some(MouseEncoding::Decimal),
        _ => None,
    }
}

impl Screen {
    fn flag(&mut self, private: bool, mode: u16) -> Option<&mut bool> {
        Some(match (private, mode) {
            (false, 4) => &mut self.modes.insert,
            (false, 20) => &mut self.modes.newline,
            (true, 1) => &mut self.modes.application_cursor,
            (true, 5) => &mut self.modes.reverse_video,
            (true, 6) => &mut self.pen.origin_mode,
            (true, 7) => &mut self.modes.autowrap,
            (true, 25) => &mut self.modes.cursor_visible,
            (true, 66) => &mut self.modes.application_keypad,
            (true, 1004) => &mut self.modes.focus_events,
            (true, 1007) => &mut self.modes.alternate_scroll,
            (true, 2004) => &mut self.modes.bracketed_paste,
            _ => return None,
        })
    }

    pub(super) fn set_mode(&mut self, private: bool, mode: u16, on: bool) {
        if let Some(flag) = self.flag(private, mode) {
            *flag = on;
        }
        if !private {
            return;
        }
        match mode {
            // The width is the user's to choose, but the side effects of changing it still apply.
            3 => {
                self.reset_region();
                self.move_to(0, 0);
                self.erase_in_display(2);
            }
            5 => self.touch_all(),
            6 => self.move_to(0, 0),
            47 | 1047 => self.use_alternate_screen(on),
            1048 if on => self.save_cursor(),
            1048 => self.restore_cursor(),
            1049 if on && !self.modes.alternate_screen => {
                self.save_cursor();
                self.use_alternate_screen(true);
                self.erase_in_display(2);
            }
            1049 if !on && self.modes.alternate_screen => {
                self.use_alternate_screen(false);
                self.restore_cursor();
            }
            2026 => self.synchronize(on),
            _ => {}
        }
        if let Some(mouse) = mouse_mode(mode) {
            self.modes.mouse = if on { mouse } else { MouseMode::Off };
        }
        if let Some(encoding) = mouse_encoding(mode).filter(|encoding| on || *encoding == self.modes.mouse_encoding) {
            self.modes.mouse_encoding = if on { encoding } else { MouseEncoding::Bytes };
        }
    }

    /// As in DECRPM: 0 unknown, 1 set, 2 reset, 3 always set.
    pub(super) fn mode_state(&mut self, private: bool, mode: u16) -> u8 {
        let on = match (private, mode, mouse_mode(mode), mouse_encoding(mode)) {
            (true, 2027, ..) => return 3,
            (true, 2026, ..) => Some(self.held.active),
            (true, 47 | 1047 | 1049, ..) => Some(self.modes.alternate_screen),
            (true, _, Some(mouse), _) => Some(self.modes.mouse == mouse),
            (true, _, _, Some(encoding)) => Some(self.modes.mouse_encoding == encoding),
            _ => self.flag(private, mode).copied(),
        };
        on.map_or(0, |on| 2 - u8::from(on))
    }

    /// The alternate screen starts blank each time.
    pub(super) fn use_alternate_screen(&mut self, on: bool) {
        if on == self.modes.alternate_screen {
            return;
        }
        if on {
            let blank = vec![Row::default(); self.grid.len()].into();
            self.primary = std::mem::replace(&mut self.grid, blank);
        } else {
            self.grid = std::mem::take(&mut self.primary);
        }
        self.modes.alternate_screen = on;
        self.modes.kitty_flags = self.kitty_stacks[usize::from(on)].last().copied().unwrap_or(0);
        self.touch_all();
    }

    /// Starting an update copies the rows that changed since the last one; the copy is shown until it ends.
    pub fn synchronize(&mut self, on: bool) {
        if on == self.held.active {
            return;
        }
        if on {
            self.held.rows.resize_with(self.grid.len(), Row::default);
            for y in 0..self.grid.len() {
                if self.changed_since(y, self.held.version) {
                    self.held.rows[y].clone_from(&self.grid[y]);
                }
            }
            (self.held.cursor, self.held.version) = (self.cursor(), self.version);
        }
        self.held.active = on;
        self.version += 1;
    }
}
