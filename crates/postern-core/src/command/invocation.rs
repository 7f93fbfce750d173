//! From a line of words, as a key or the palette has it, to a row and its parameters.

use super::{Row, find_row, rows};
use serde_json::Value;

/// The first words that several commands share.
const GROUPS: [(&str, &str); 5] = [
    ("pane", "Open, arrange, read, type in and close panes"),
    ("tab", "Open, arrange, name and close tabs"),
    ("workspace", "Open, switch, name and close workspaces"),
    ("buffer", "Keep texts, and paste them"),
    ("client", "List and act on the terminals that are attached"),
];

/// One use of a command.
#[derive(Clone)]
pub struct Invocation {
    pub(super) row: &'static Row,
    pub(super) params: Value,
}

impl std::fmt::Debug for Invocation {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} {}", self.method(), self.params)
    }
}

/// Adds each row that has words to a command line. `adapt` may add to each what only that command line has.
pub fn command_line(mut root: clap::Command, adapt: impl Fn(&Row, clap::Command) -> clap::Command) -> clap::Command {
    let spelt = || rows().iter().filter_map(|row| Some((row, row.words()?)));
    for (name, about) in GROUPS {
        let members = spelt().filter(|(_, words)| words.split_once(' ').is_some_and(|(group, _)| group == name));
        let group = clap::Command::new(name).about(about).subcommand_required(true).arg_required_else_help(true);
        root = root.subcommand(group.display_order(0).subcommands(members.map(|(row, _)| adapt(row, row.command()))));
    }
    root.subcommands(spelt().filter(|(_, words)| !words.contains(' ')).map(|(row, _)| adapt(row, row.command())))
}

impl Invocation {
    /// For a method that is known to be in the table.
    pub fn of(method: &str, params: Value) -> Self {
        Self { row: find_row(method).expect("the method is in the table"), params }
    }

    pub fn method(&self) -> &'static str {
        self.row.name()
    }

    /// The row that a command line begins with, and how many of its words name it.
    pub fn row_of(words: &[impl AsRef<str>]) -> Option<(&'static Row, usize)> {
        rows().iter().find_map(|row| {
            let own: Vec<&str> = row.words()?.split(' ').collect();
            let given = words.get(..own.len())?.iter().map(AsRef::as_ref);
            given.eq(own.iter().copied()).then_some((row, own.len()))
        })
    }

    /// Splits a line as a shell would, with no expansion.
    pub fn words(line: &str) -> Result<Vec<String>, String> {
        shlex::split(line).ok_or("a quotation mark is not closed".into())
    }

    /// The word as a line has to spell it.
    pub fn quoted(word: &str) -> String {
        shlex::try_quote(word).unwrap_or_default().into()
    }

    pub fn parse(words: &[String]) -> Result<Self, String> {
        let (row, length) = Self::row_of(words).ok_or("that is not a command; the palette lists them")?;
        let command = row.command().no_binary_name(true).disable_help_flag(true);
        let matches = command.try_get_matches_from(&words[length..]).map_err(|error| {
            let text = error.to_string();
            let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            cause.split_whitespace().collect::<Vec<_>>().join(" ")
        })?;
        Ok(Self { row, params: row.read_arguments(&matches)? })
    }
}
