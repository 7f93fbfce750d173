//! A plugin's panel, as a checked tree that keeps what a terminal can draw.

mod fields;
mod read;

pub use read::parse;

use std::rc::Rc;

/// Shared, as a flow offers the same one at each of its steps.
pub type Menu = Rc<[Choice]>;

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Column {
        children: Vec<Node>,
        gap: Gap,
    },
    Row {
        children: Vec<Node>,
        gap: Gap,
    },
    /// Cells side by side, in columns that share the width by these weights.
    Grid {
        children: Vec<Node>,
        shares: Vec<usize>,
        gap: Gap,
    },
    Section {
        title: String,
        children: Vec<Node>,
    },
    /// A card or a popover. With `closes`, it has a button that raises `close` on that id.
    Card {
        title: String,
        subtitle: String,
        tone: Tone,
        closes: Option<String>,
        children: Vec<Node>,
    },
    Tabs {
        id: String,
        tabs: Vec<Tab>,
        value: String,
        add_menu: Menu,
        children: Vec<Node>,
    },
    Text {
        text: String,
        style: TextStyle,
    },
    Badge {
        text: String,
        tone: Tone,
    },
    Spinner {
        text: String,
    },
    Divider,
    Callout {
        title: String,
        text: String,
        tone: Tone,
    },
    Code {
        title: String,
        text: String,
    },
    Stat {
        label: String,
        value: String,
        detail: String,
        tone: Tone,
    },
    Progress {
        fraction: f64,
        label: String,
        detail: String,
        tone: Tone,
    },
    KeyValue {
        items: Vec<(String, String, Tone)>,
    },
    Button {
        id: String,
        label: String,
        variant: Variant,
        disabled: bool,
        menu: Menu,
    },
    Input(Input),
    /// A toggle or a checkbox.
    Switch {
        id: String,
        label: String,
        description: String,
        on: bool,
        disabled: bool,
        checkbox: bool,
    },
    /// All options in a row.
    Choice {
        id: String,
        options: Vec<Choice>,
        value: String,
    },
    /// One option, and the others in a menu.
    Select {
        id: String,
        options: Menu,
        value: String,
        placeholder: String,
        disabled: bool,
    },
    List {
        id: String,
        empty: String,
        items: Vec<Item>,
    },
    Flow {
        id: String,
        steps: Vec<Item>,
        reorderable: bool,
        insert_menu: Menu,
    },
    Table {
        id: String,
        columns: Vec<Column>,
        rows: Vec<TableRow>,
        empty: String,
        selected: String,
    },
    /// Drawn as its description.
    Image {
        id: Option<String>,
        description: String,
    },
    /// Drawn as a list of its nodes, each with the nodes that it leads to as its detail.
    Graph {
        id: String,
        nodes: Vec<Item>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    pub id: String,
    pub placeholder: String,
    pub value: String,
    /// Above 1 it is a text area, where Enter adds a line.
    pub rows: usize,
    pub completions: Vec<Choice>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    pub value: String,
    pub label: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Item {
    pub id: String,
    pub title: String,
    pub subtitle: String,
    pub detail: String,
    pub tag: String,
    pub tag_tone: Tone,
    pub tone: Tone,
    pub state: State,
    pub depth: usize,
    pub selected: bool,
    pub actions: Vec<Choice>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tab {
    pub id: String,
    pub label: String,
    pub badge: String,
    pub closable: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub label: String,
    pub align: Align,
    pub grow: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TableRow {
    pub id: String,
    pub cells: Vec<String>,
    pub tone: Tone,
}

/// An enum read from a lower-case name. Its first variant is the default.
macro_rules! named {
    ($name:ident: $first:ident, $($rest:ident),+) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
        #[serde(rename_all = "lowercase")]
        pub enum $name {
            #[default]
            $first,
            $($rest),+
        }
    };
}

named!(Gap: Medium, None, Small, Large);
named!(Tone: Neutral, Info, Success, Warning, Error);
named!(TextStyle: Body, Title, Muted, Small, Code, Error, Success);
named!(Variant: Secondary, Primary, Ghost, Danger);
named!(Align: Start, Center, End);
named!(State: On, Off, Active, Done, Error);

impl Node {
    pub fn children(&self) -> &[Node] {
        match self {
            Self::Column { children, .. }
            | Self::Row { children, .. }
            | Self::Grid { children, .. }
            | Self::Section { children, .. }
            | Self::Card { children, .. }
            | Self::Tabs { children, .. } => children,
            _ => &[],
        }
    }
}
