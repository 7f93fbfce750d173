//! What the user's terminal can do, and the modes that we put it in.

use postern_vt::{Color, Style};

/// Undoes all that [`enter`] and [`Wanted`] set. Every part is harmless to repeat.
pub const LEAVE: &[u8] = b"\x18\x1b[?2026l\x1b]8;;\x1b\\\x1b[m\x1b[r\x1b[?7h\x1b[<u\x1b[>4m\x1b>\x1b[0 q\
    \x1b[?1003l\x1b[?1002l\x1b[?1000l\x1b[?1006l\x1b[?1004l\x1b[?2004l\x1b[?25h\x1b[?1049l";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Features {
    pub truecolor: bool,
    /// 256 colours rather than 16.
    pub indexed: bool,
    pub styled_underlines: bool,
    pub synchronized_output: bool,
    /// It takes control strings that it does not know without showing them.
    pub strings: bool,
    /// It is st, whose Delete key sends F1's sequence unless the keypad is in application mode.
    pub needs_keypad_mode: bool,
}

impl Features {
    /// A first guess from `TERM` and `COLORTERM`. The terminal's own answers add to it.
    pub fn guess(term: &str, colorterm: &str) -> Self {
        let modern = ["kitty", "ghostty", "alacritty", "foot", "wezterm", "tmux", "contour"]
            .iter()
            .any(|name| term.contains(name));
        let truecolor = modern || term.ends_with("direct") || matches!(colorterm, "truecolor" | "24bit");
        Self {
            truecolor,
            indexed: truecolor || term.contains("256") || term.starts_with("xterm"),
            styled_underlines: modern,
            synchronized_output: false,
            strings: !["linux", "vt", "screen"].iter().any(|name| term.starts_with(name)),
            needs_keypad_mode: matches!(term.split('-').next(), Some("st" | "stterm")),
        }
    }

    /// The nearest style that the terminal can show.
    #[inline]
    pub(super) fn reduce(self, mut style: Style) -> Style {
        if !self.styled_underlines {
            style = style.with_underline(style.underline().min(1)).with_underline_color(Color::Default);
        }
        if self.truecolor { style } else { style.with_fg(self.color(style.fg())).with_bg(self.color(style.bg())) }
    }

    fn color(self, color: Color) -> Color {
        let rgb = match color {
            Color::Rgb(r, g, b) => [r, g, b],
            Color::Indexed(index @ ..16) if !self.indexed => return Color::Named(index),
            Color::Indexed(index) if !self.indexed => Color::xterm_rgb(index),
            _ => return color,
        };
        let distance = |index: &u8| {
            Color::xterm_rgb(*index).iter().zip(rgb).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum::<u32>()
        };
        if !self.indexed {
            return Color::Named((0..16).min_by_key(distance).unwrap_or(7));
        }
        let [r, g, b] = rgb.map(|level| if level < 115 { u8::from(level >= 48) } else { (level - 35) / 40 });
        let grey = (rgb.iter().map(|level| u32::from(*level)).sum::<u32>() / 3).saturating_sub(3) / 10;
        Color::Indexed(std::cmp::min_by_key(16 + 36 * r + 6 * g + b, 232 + grey.min(23) as u8, distance))
    }
}

/// Takes over the terminal and asks what it can do, ending with DA1, which every terminal answers.
pub(crate) fn enter(features: Features, out: &mut Vec<u8>) {
    // The alternate screen, no wrapping, normal cursor keys, pastes, focus, and both ways of telling keys apart.
    out.extend_from_slice(b"\x1b[?1049h\x1b[?7l\x1b[?1l\x1b>\x1b[?2004h\x1b[?1004h\x1b[>4;2m\x1b[>5u");
    if features.needs_keypad_mode {
        out.extend_from_slice(b"\x1b=");
    }
    if features.strings {
        // It repeats those parts of a trial style that it understood.
        out.extend_from_slice(b"\x1b[0;38;2;1;2;3m\x1bP$qm\x1b\\\x1b[0;4:3m\x1bP$qm\x1b\\\x1b[m");
        out.extend_from_slice(b"\x1b]10;?\x1b\\\x1b]11;?\x1b\\\x1b[?2026$p");
    }
    out.extend_from_slice(b"\x1b[c");
}

/// The modes that follow what is in focus.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Wanted {
    /// The private mode for mouse reports, if any.
    pub mouse: Option<u16>,
    /// Kitty keyboard flags beyond those that [`enter`] set.
    pub kitty_flags: u8,
}

impl Wanted {
    pub fn write_change(self, to: Self, out: &mut Vec<u8>) {
        if self.mouse != to.mouse {
            out.extend(self.mouse.map(|mode| format!("\x1b[?{mode}l")).unwrap_or_default().bytes());
            out.extend(to.mouse.map(|mode| format!("\x1b[?{mode}h\x1b[?1006h")).unwrap_or_default().bytes());
        }
        if self.kitty_flags != to.kitty_flags {
            out.extend(format!("\x1b[={};1u", 5 | to.kitty_flags).bytes());
        }
    }
}
