//! The modes that a program can set.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum MouseMode {
    #[default]
    Off,
    /// Mode 9.
    Presses,
    /// Mode 1000.
    Clicks,
    /// Mode 1002.
    Drags,
    /// Mode 1003.
    Motion,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MouseEncoding {
    #[default]
    Bytes,
    /// Mode 1005.
    Utf8,
    /// Mode 1006.
    Sgr,
    /// Mode 1015.
    Decimal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Modes {
    pub application_cursor: bool,
    pub application_keypad: bool,
    pub alternate_screen: bool,
    /// On the alternate screen, the wheel sends arrow keys.
    pub alternate_scroll: bool,
    pub bracketed_paste: bool,
    pub focus_events: bool,
    pub reverse_video: bool,
    pub mouse: MouseMode,
    pub mouse_encoding: MouseEncoding,
    /// The kitty keyboard protocol's enhancement flags.
    pub kitty_flags: u8,
    pub modify_other_keys: u8,
    /// Line feed also returns the carriage, and Enter sends both.
    pub newline: bool,
    pub(crate) autowrap: bool,
    pub(crate) insert: bool,
    pub(crate) cursor_visible: bool,
    pub(crate) cursor_shape: u8,
}

impl Default for Modes {
    fn default() -> Self {
        Self {
            application_cursor: false,
            application_keypad: false,
            alternate_screen: false,
            alternate_scroll: true,
            bracketed_paste: false,
            focus_events: false,
            reverse_video: false,
            mouse: MouseMode::Off,
            mouse_encoding: MouseEncoding::Bytes,
            kitty_flags: 0,
            modify_other_keys: 0,
            newline: false,
            autowrap: true,
            insert: false,
            cursor_visible: true,
            cursor_shape: 0,
        }
    }
}
