//! Select Graphic Rendition, read and written.

use crate::cell::{Attr, Color, Style};

/// Each attribute with the parameters that set and clear it.
const ATTRS: [(Attr, u16, u16); 8] = [
    (Attr::Bold, 1, 22),
    (Attr::Dim, 2, 22),
    (Attr::Italic, 3, 23),
    (Attr::Blink, 5, 25),
    (Attr::Reverse, 7, 27),
    (Attr::Hidden, 8, 28),
    (Attr::Strike, 9, 29),
    (Attr::Overline, 53, 55),
];

impl Style {
    #[inline]
    pub(crate) fn apply(mut self, params: &vte::Params) -> Self {
        let mut params = params.iter();
        while let Some(param) = params.next() {
            self = match *param {
                [0] => Self::PLAIN,
                [n @ 30..=37] => self.with_fg(Color::Named(n as u8 - 30)),
                [n @ 40..=47] => self.with_bg(Color::Named(n as u8 - 40)),
                [n @ 90..=97] => self.with_fg(Color::Named(n as u8 - 82)),
                [n @ 100..=107] => self.with_bg(Color::Named(n as u8 - 92)),
                [39] => self.with_fg(Color::Default),
                [49] => self.with_bg(Color::Default),
                [59] => self.with_underline_color(Color::Default),
                [target @ (38 | 48 | 58), ref rest @ ..] => {
                    let color = match *rest {
                        [] => read_color(params.by_ref().map(|param| param[0])),
                        // The colon form may carry a colour space before the components.
                        [2, _, r, g, b, ..] => read_color([2, r, g, b].into_iter()),
                        _ => read_color(rest.iter().copied()),
                    };
                    match (target, color) {
                        (_, None) => self,
                        (38, Some(color)) => self.with_fg(color),
                        (48, Some(color)) => self.with_bg(color),
                        (_, Some(color)) => self.with_underline_color(color),
                    }
                }
                [4] => self.with_underline(1),
                [4, kind @ 0..=5] => self.with_underline(kind as u8),
                [21] => self.with_underline(2),
                [24] => self.with_underline(0),
                [6] => self.with(Attr::Blink, true),
                [n] => ATTRS
                    .iter()
                    .filter(|(_, on, off)| n == *on || n == *off)
                    .fold(self, |style, &(attr, on, _)| style.with(attr, n == on)),
                _ => self,
            };
        }
        self
    }

    /// Writes the sequence that takes a terminal from this style to `to`.
    pub fn write_change(self, to: Self, out: &mut Vec<u8>) {
        if self == to {
            return;
        }
        out.extend_from_slice(b"\x1b[");
        if to != Self::PLAIN {
            let clears = ATTRS.iter().any(|&(attr, ..)| self.has(attr) && !to.has(attr));
            if clears {
                out.extend_from_slice(b"0;");
            }
            if clears { Self::PLAIN } else { self }.write_additions(to, out);
            out.pop();
        }
        out.push(b'm');
    }

    /// Writes a parameter, and a semicolon, for each thing that `to` adds or changes.
    pub(crate) fn write_additions(self, to: Self, out: &mut Vec<u8>) {
        for (_, on, _) in ATTRS.iter().filter(|(attr, ..)| to.has(*attr) && !self.has(*attr)) {
            write_params(out, &[*on], b';');
        }
        match to.underline() {
            same if same == self.underline() => {}
            0 => write_params(out, &[24], b';'),
            1 => write_params(out, &[4], b';'),
            kind => write_params(out, &[4, kind.into()], b':'),
        }
        let colors =
            [(30, self.fg(), to.fg()), (40, self.bg(), to.bg()), (50, self.underline_color(), to.underline_color())];
        for (base, _, color) in colors.into_iter().filter(|(_, from, to)| from != to) {
            match color {
                Color::Default => write_params(out, &[base + 9], b';'),
                Color::Named(n) if base != 50 => {
                    write_params(out, &[base + u16::from(n) + if n < 8 { 0 } else { 52 }], b';');
                }
                Color::Named(n) | Color::Indexed(n) => write_params(out, &[base + 8, 5, n.into()], b';'),
                Color::Rgb(r, g, b) => write_params(out, &[base + 8, 2, r.into(), g.into(), b.into()], b';'),
            }
        }
    }
}

#[inline]
fn read_color(mut params: impl Iterator<Item = u16>) -> Option<Color> {
    let mut next = || u8::try_from(params.next()?).ok();
    match next()? {
        2 => Some(Color::Rgb(next()?, next()?, next()?)),
        5 => Some(Color::Indexed(next()?)),
        _ => None,
    }
}

fn write_params(out: &mut Vec<u8>, params: &[u16], separator: u8) {
    for &param in params {
        push_number(out, param.into());
        out.push(separator);
    }
    out.pop();
    out.push(b';');
}

/// Appends a number in decimal, several times faster than `write!`.
#[inline]
pub fn push_number(out: &mut Vec<u8>, number: usize) {
    if number >= 10 {
        push_number(out, number / 10);
    }
    out.push(b'0' + (number % 10) as u8);
}
