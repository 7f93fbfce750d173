//! The 16-byte cell and its style.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Color {
    #[default]
    Default,
    /// One of the 16 colours of SGR 30–37 and 90–97. Terminals may brighten these when bold.
    Named(u8),
    Indexed(u8),
    Rgb(u8, u8, u8),
}

const COLOR_BITS: u32 = 25;
const COLOR_MASK: u32 = (1 << COLOR_BITS) - 1;

impl Color {
    /// The colour that xterm gives a palette index.
    pub fn xterm_rgb(index: u8) -> [u8; 3] {
        match index {
            4 => [0, 0, 238],
            7 => [229; 3],
            8 => [127; 3],
            12 => [92, 92, 255],
            0..16 => [1, 2, 4].map(|bit| u8::from(index & bit != 0) * if index < 8 { 205 } else { 255 }),
            16..232 => [36, 6, 1].map(|step| (index - 16) / step % 6).map(|level| level * 40 + level.min(1) * 55),
            _ => [8 + (index - 232) * 10; 3],
        }
    }

    fn pack(self) -> u32 {
        match self {
            Self::Default => 0,
            Self::Named(n) => 0x10 | u32::from(n & 15),
            Self::Indexed(n) => 0x100 | u32::from(n),
            Self::Rgb(r, g, b) => u32::from_be_bytes([1, r, g, b]),
        }
    }

    fn unpack(word: u32) -> Self {
        match (word & COLOR_MASK).to_be_bytes() {
            [1, r, g, b] => Self::Rgb(r, g, b),
            [_, _, 1, n] => Self::Indexed(n),
            [_, _, _, 0] => Self::Default,
            [_, _, _, n] => Self::Named(n & 15),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attr {
    Bold,
    Dim,
    Italic,
    Blink,
    Reverse,
    Hidden,
    Strike,
    Overline,
}

impl Attr {
    /// The word of a [`Style`] that holds this attribute, and its bit there.
    fn place(self) -> (usize, u32) {
        (self as usize / 4, 1 << (COLOR_BITS + self as u32 % 4))
    }
}

/// Foreground, background and underline colour, one to a word, with the attributes in the spare bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Style(pub(crate) [u32; 3]);

impl Style {
    pub const PLAIN: Self = Self([0; 3]);

    pub fn fg(self) -> Color {
        Color::unpack(self.0[0])
    }

    pub fn bg(self) -> Color {
        Color::unpack(self.0[1])
    }

    pub fn underline_color(self) -> Color {
        Color::unpack(self.0[2])
    }

    /// 0 for none, then single, double, curly, dotted and dashed, as in `SGR 4:n`.
    pub fn underline(self) -> u8 {
        (self.0[2] >> COLOR_BITS) as u8
    }

    pub fn has(self, attr: Attr) -> bool {
        let (word, bit) = attr.place();
        self.0[word] & bit != 0
    }

    pub fn with_fg(self, color: Color) -> Self {
        self.with_color(0, color)
    }

    pub fn with_bg(self, color: Color) -> Self {
        self.with_color(1, color)
    }

    pub fn with_underline_color(self, color: Color) -> Self {
        self.with_color(2, color)
    }

    pub fn with_underline(mut self, kind: u8) -> Self {
        self.0[2] = self.0[2] & COLOR_MASK | u32::from(kind.min(5)) << COLOR_BITS;
        self
    }

    pub fn with(mut self, attr: Attr, on: bool) -> Self {
        let (word, bit) = attr.place();
        self.0[word] = if on { self.0[word] | bit } else { self.0[word] & !bit };
        self
    }

    /// What erasing leaves behind: the background colour alone.
    pub fn erased(self) -> Self {
        Self([0, self.0[1] & COLOR_MASK, 0])
    }

    fn with_color(mut self, word: usize, color: Color) -> Self {
        self.0[word] = self.0[word] & !COLOR_MASK | color.pack();
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Narrow,
    /// The left half of a double-width glyph. A `Tail` always follows.
    Wide,
    Tail,
    /// The last column of a row that wrapped early because a wide glyph did not fit.
    Pad,
}

impl Shape {
    /// For a character that is `width` columns wide, and not a mark.
    #[inline]
    pub(crate) fn of_width(width: usize) -> Self {
        if width < 2 { Self::Narrow } else { Self::Wide }
    }
}

/// One column of one row. Clusters and links are indexes into tables of the [`Row`](crate::Row) that holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    /// From the low end: 21 bits of character or cluster index, the cluster flag, 2 bits of shape, 8 of link.
    pub(crate) glyph: u32,
    pub style: Style,
}

pub(crate) const CHAR_MASK: u32 = (1 << 21) - 1;
const CLUSTER: u32 = 1 << 21;
const SHAPE_SHIFT: u32 = 22;
pub(crate) const SHAPE_MASK: u32 = 3 << SHAPE_SHIFT;
const LINK_SHIFT: u32 = 24;

impl Cell {
    pub const BLANK: Self = Self::blank(Style::PLAIN);

    pub const fn blank(style: Style) -> Self {
        Self::new(' ', Shape::Narrow, style)
    }

    pub const fn new(ch: char, shape: Shape, style: Style) -> Self {
        Self { glyph: ch as u32 | (shape as u32) << SHAPE_SHIFT, style }
    }

    pub fn shape(self) -> Shape {
        match self.glyph >> SHAPE_SHIFT & 3 {
            0 => Shape::Narrow,
            1 => Shape::Wide,
            2 => Shape::Tail,
            _ => Shape::Pad,
        }
    }

    /// The cell's one character, or `None` for a cluster of several.
    pub fn char(self) -> Option<char> {
        char::from_u32(self.glyph & (CHAR_MASK | CLUSTER))
    }

    pub(crate) fn cluster(self) -> Option<usize> {
        (self.glyph & CLUSTER != 0).then_some((self.glyph & CHAR_MASK) as usize)
    }

    pub(crate) fn with_cluster(self, index: usize) -> Self {
        Self { glyph: self.glyph & !CHAR_MASK | CLUSTER | index as u32, ..self }
    }

    /// 0 for none, otherwise one more than the index in the row's table.
    pub(crate) fn link(self) -> u8 {
        (self.glyph >> LINK_SHIFT) as u8
    }

    pub(crate) fn with_link(self, link: u8) -> Self {
        Self { glyph: self.glyph & ((1 << LINK_SHIFT) - 1) | u32::from(link) << LINK_SHIFT, ..self }
    }

    pub(crate) fn tail(self) -> Self {
        Self::new(' ', Shape::Tail, self.style).with_link(self.link())
    }
}
