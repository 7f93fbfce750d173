//! The parser's callbacks, and the escape sequences that have no parameters.

use super::{DeviceString, Pen, Screen, is_default_tab_stop};
use crate::{Cell, Modes, Row, Shape, Style};

impl vte::Perform for Screen {
    fn print(&mut self, ch: char) {
        self.parse.printed = true;
        self.print_char(ch);
    }

    fn execute(&mut self, byte: u8) {
        self.control(byte);
    }

    fn hook(&mut self, _: &vte::Params, intermediates: &[u8], _: bool, action: char) {
        self.parse.ended = true;
        self.parse.device = Some(match (intermediates, action) {
            (b"=", 'F') => DeviceString::Fuzzball,
            (b"$", 'q') => DeviceString::SettingQuery,
            (b"+", 'q') => DeviceString::CapabilityQuery,
            _ => DeviceString::Other,
        });
    }

    fn osc_dispatch(&mut self, params: &[&[u8]], bell_terminated: bool) {
        // After the other terminator's ESC the parser is still inside a sequence.
        self.parse.ended = bell_terminated;
        self.parse.length = 0;
        self.operating_system_command(params, if bell_terminated { "\x07" } else { "\x1b\\" });
    }

    #[inline]
    fn csi_dispatch(&mut self, params: &vte::Params, intermediates: &[u8], overflowed: bool, action: char) {
        self.parse.ended = true;
        if action == 'm' && intermediates.is_empty() {
            self.pen.style = self.pen.style.apply(params);
        } else if !overflowed {
            self.control_sequence(params, intermediates, action);
        }
    }

    fn esc_dispatch(&mut self, intermediates: &[u8], _: bool, byte: u8) {
        self.parse.ended = true;
        match (intermediates, byte) {
            ([], b'7') => self.save_cursor(),
            ([], b'8') => self.restore_cursor(),
            ([], b'D') => self.line_feed(),
            ([], b'E') => {
                self.line_feed();
                self.pen.x = 0;
            }
            ([], b'H') => self.tab_stops[self.pen.x] = true,
            ([], b'M') => self.reverse_line_feed(),
            ([], b'Z') => self.report_attributes(),
            ([], b'c') => self.full_reset(),
            ([], b'=' | b'>') => self.modes.application_keypad = byte == b'=',
            (b"(" | b")", _) => self.pen.line_drawing[usize::from(intermediates == b")")] = byte == b'0',
            (b"#", b'8') => self.alignment_pattern(),
            _ => {}
        }
    }

    #[inline]
    fn terminated(&self) -> bool {
        self.parse.ended
    }
}

impl Screen {
    /// DECSTR: the cursor stays where it is, and so does the text.
    pub(super) fn soft_reset(&mut self) {
        self.pen = Pen { x: self.pen.x, y: self.pen.y, ..Pen::default() };
        self.saved[usize::from(self.modes.alternate_screen)] = Pen::default();
        self.link = None;
        self.reset_region();
        let modes = &mut self.modes;
        (modes.insert, modes.application_cursor, modes.application_keypad) = (false, false, false);
        (modes.autowrap, modes.cursor_visible) = (true, true);
    }

    /// Undoes every mode and setting that a program may have left on. The text and the cursor's place stay.
    pub(crate) fn reset_modes(&mut self) {
        self.synchronize(false);
        self.use_alternate_screen(false);
        self.soft_reset();
        self.modes = Modes::default();
        (self.saved, self.kitty_stacks) = Default::default();
        self.touch_all();
    }

    /// RIS. History is kept.
    fn full_reset(&mut self) {
        self.reset_modes();
        self.pen = Pen::default();
        self.tab_stops = (0..self.cols).map(is_default_tab_stop).collect();
        self.grid.iter_mut().for_each(Row::clear);
        self.touch_all();
    }

    /// DECALN: fills the screen with `E`, resets the margins and sends the cursor home.
    fn alignment_pattern(&mut self) {
        for row in &mut self.grid {
            row.clear();
            row.cells.resize(self.cols, Cell::new('E', Shape::Narrow, Style::PLAIN));
        }
        self.reset_region();
        self.move_to(0, 0);
        self.touch_all();
    }
}
