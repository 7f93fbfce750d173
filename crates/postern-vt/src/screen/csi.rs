//! Control sequences, and the answers to those that ask something.

use super::{Event, Screen};

/// How many keyboard modes, and how many titles, can be pushed. The oldest is dropped.
const STACK_LIMIT: usize = 16;

impl Screen {
    pub(super) fn control_sequence(&mut self, params: &vte::Params, intermediates: &[u8], action: char) {
        let mut values = params.iter().map(|param| usize::from(param[0]));
        let (first, second) = (values.next().unwrap_or(0), values.next().unwrap_or(0));
        let count = first.max(1);
        match (intermediates, action) {
            ([], '@') => self.insert_cells(count),
            ([], 'A') => self.move_up(count),
            ([], 'B' | 'e') => self.move_down(count),
            ([], 'C' | 'a') => self.move_to_column(self.pen.x + count),
            ([], 'D') => self.move_to_column(self.pen.x.saturating_sub(count)),
            ([], 'E' | 'F') => {
                if action == 'E' {
                    self.move_down(count)
                } else {
                    self.move_up(count)
                }
                self.pen.x = 0;
            }
            ([], 'G' | '`') => self.move_to_column(count - 1),
            ([], 'H' | 'f') => self.move_to(second.max(1) - 1, count - 1),
            ([], 'I') => self.tab_forward(count),
            ([] | b"?", 'J') => self.erase_in_display(first),
            ([] | b"?", 'K') => self.erase_in_line(first),
            ([], 'L') => self.shift_lines(Self::push_rows_down, count),
            ([], 'M') => self.shift_lines(Self::pull_rows_up, count),
            ([], 'P') => self.delete_cells(count),
            ([], 'S') => self.scroll_up(count),
            ([], 'T') if second == 0 => self.push_rows_down(self.top, count),
            ([], 'X') => self.erase_cells(self.pen.x, self.pen.x + count),
            ([], 'Z') => self.tab_back(count),
            ([], 'b') => self.repeat(count),
            ([], 'd') => self.move_to(self.pen.x, count - 1),
            ([], 'g') if first == 0 => self.tab_stops[self.pen.x] = false,
            ([], 'g') if first == 3 => self.tab_stops.fill(false),
            ([] | b"?", 'h' | 'l') => {
                params.iter().for_each(|mode| self.set_mode(!intermediates.is_empty(), mode[0], action == 'h'));
            }
            ([], 'r') => self.set_region(count, if second == 0 { usize::MAX } else { second }),
            ([], 's') => self.save_cursor(),
            ([], 'u') => self.restore_cursor(),
            ([], 't') => self.window_operation(first),
            (b" ", 'q') if first <= 6 => self.modes.cursor_shape = first as u8,
            (b"!", 'p') => self.soft_reset(),
            (b">", 'm') if first == 4 || first == 0 => self.modes.modify_other_keys = second.min(2) as u8,
            (b">", 'n') if first == 4 => self.modes.modify_other_keys = 0,
            (b">" | b"<" | b"=", 'u') => self.change_kitty_flags(intermediates[0], first, second),
            _ => self.query(intermediates, action, first),
        }
    }

    fn query(&mut self, intermediates: &[u8], action: char, what: usize) {
        let row = self.pen.y.saturating_sub(if self.pen.origin_mode { self.top } else { 0 }) + 1;
        match (intermediates, action, what) {
            ([], 'c', 0) => self.report_attributes(),
            (b">", 'c', 0) => self.reply("\x1b[>1;10;0c"),
            (b">", 'q', 0) => self.reply(concat!("\x1bP>|postern ", env!("CARGO_PKG_VERSION"), "\x1b\\")),
            ([], 'n', 5) => self.reply("\x1b[0n"),
            ([], 'n', 6) => self.reply(format!("\x1b[{row};{}R", self.pen.x + 1)),
            (b"?", 'n', 6) => self.reply(format!("\x1b[?{row};{}R", self.pen.x + 1)),
            (b"?", 'n', 996) => self.reply(format!("\x1b[?997;{}n", 1 + u8::from(self.palette.is_light()))),
            (b"?", 'm', 4) => self.reply(format!("\x1b[>4;{}m", self.modes.modify_other_keys)),
            (b"?", 'u', 0) => self.parse.asks_kitty_flags = true,
            (b"$" | b"?$", 'p', mode) => {
                let private = intermediates.len() == 2;
                let state = self.mode_state(private, mode as u16);
                self.reply(format!("\x1b[{}{mode};{state}$y", if private { "?" } else { "" }));
            }
            _ => {}
        }
    }

    /// A VT220 with colour and clipboard writing.
    pub(super) fn report_attributes(&mut self) {
        self.reply("\x1b[?62;22;52c");
    }

    pub fn report_kitty_flags(&mut self) {
        self.reply(format!("\x1b[?{}u", self.modes.kitty_flags));
    }

    /// The title is never reported: that would let a program type its own text.
    fn window_operation(&mut self, operation: usize) {
        match operation {
            18 => self.reply(format!("\x1b[8;{};{}t", self.grid.len(), self.cols)),
            22 => push_bounded(&mut self.title_stack, self.title.clone()),
            23 => {
                if let Some(title) = self.title_stack.pop() {
                    self.title = title;
                    self.events.push(Event::TitleChanged);
                }
            }
            _ => {}
        }
    }

    /// Each screen has its own stack, whose top is the flags in force.
    fn change_kitty_flags(&mut self, operation: u8, first: usize, second: usize) {
        let stack = &mut self.kitty_stacks[usize::from(self.modes.alternate_screen)];
        let flags = (first & 31) as u8;
        match operation {
            b'>' => push_bounded(stack, flags),
            b'<' => stack.truncate(stack.len().saturating_sub(first.max(1))),
            _ => {
                let old = stack.pop().unwrap_or(0);
                stack.push(match second {
                    2 => old | flags,
                    3 => old & !flags,
                    _ => flags,
                });
            }
        }
        self.modes.kitty_flags = stack.last().copied().unwrap_or(0);
    }
}

fn push_bounded<T>(stack: &mut Vec<T>, item: T) {
    if stack.len() == STACK_LIMIT {
        stack.remove(0);
    }
    stack.push(item);
}
