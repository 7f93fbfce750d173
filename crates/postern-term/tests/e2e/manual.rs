//! The parts of the manual that are made from the program's own tables. `UPDATE=1 cargo test manual` rewrites them.

use crate::in_repository;
use postern_core::{EVENTS, Parameter, Row, actions, rows};
use postern_trust::{Capability, Need};

#[track_caller]
pub fn keep_current(file: &str, expected: &[u8]) {
    let path = format!("{}/{file}", in_repository("."));
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(&path, expected).unwrap();
    }
    assert!(std::fs::read(path).unwrap() == expected, "{file} is out of date; run the tests with UPDATE=1");
}

/// Replaces what stands between a page's two markers.
#[track_caller]
fn keep_table_current(page: &str, heading: &str, rows: impl Iterator<Item = String>) {
    let text = std::fs::read_to_string(in_repository(page)).unwrap();
    let (before, rest) = text.split_once("<!-- generated -->\n").unwrap();
    let after = rest.split_once("<!-- end -->").unwrap().1;
    let rule = "|---".repeat(heading.matches('|').count() + 1);
    let rows: String = rows.map(|row| format!("| {row} |\n")).collect();
    keep_current(
        page,
        format!("{before}<!-- generated -->\n| {heading} |\n{rule}|\n{rows}<!-- end -->{after}").as_bytes(),
    );
}

fn code(words: impl IntoIterator<Item = &'static str>, separator: &str) -> String {
    words
        .into_iter()
        .filter(|word| !word.is_empty())
        .map(|word| format!("`{word}`"))
        .collect::<Vec<_>>()
        .join(separator)
}

fn needs(row: &Row) -> String {
    let reach = row.need().reach();
    let own = if reach.opened.names().is_empty() { "" } else { ", or `run`" };
    match row.need() {
        Need::Nothing => "nothing".into(),
        Need::Installation => "being installed".into(),
        Need::Ownership => "being the user".into(),
        _ => code(reach.own_tab.names().into_iter().chain(reach.anywhere.names()), " or ") + own,
    }
}

#[test]
fn the_method_reference_is_current() {
    let row = |row: &Row| {
        let may_be_left_out =
            |one: &Parameter| !one.is_required || one.name == "paneId" && !row.name().ends_with("/close");
        let names: Vec<String> =
            row.parameters().iter().map(|one| one.name.clone() + if may_be_left_out(one) { "?" } else { "" }).collect();
        let params = if names.is_empty() { String::new() } else { format!("`{{{}}}` ", names.join(", ")) };
        let guard = if row.is_link_guarded() { " Refused for a minute after a link." } else { "" };
        format!("`{}` | {} | {params}→ `{}` | {}{guard}", row.name(), needs(row), row.result(), row.summary())
    };
    keep_table_current(
        "docs/methods.md",
        "Method | Needs | Parameters → result | What it does",
        rows().iter().map(row),
    );
}

#[test]
fn the_command_reference_is_current() {
    let row = |row: &Row| {
        let command = row.command();
        let spelling = |argument: &clap::Arg| {
            let value = argument.get_value_names().map_or(String::new(), |names| names[0].replace('|', "\\|"));
            let word = match argument.get_long() {
                Some(long) if argument.get_action().takes_values() => format!("--{long} {value}"),
                Some(long) => format!("--{long}"),
                None if argument.is_last_set() => format!("-- {value}…"),
                None => value,
            };
            if argument.is_required_set() { format!(" {word}") } else { format!(" [{word}]") }
        };
        let arguments: String =
            command.get_arguments().filter(|argument| !argument.is_hide_set()).map(spelling).collect();
        Some(format!("`{}{arguments}` | {} | {} | `{}`", row.words()?, command.get_about()?, needs(row), row.name()))
    };
    keep_table_current(
        "docs/commands.md",
        "Command | What it does | In a pane it needs | Method",
        rows().iter().filter_map(row),
    );
}

#[test]
fn the_list_of_events_is_current() {
    let row = |(name, fields, meaning): &(&str, &'static str, &str)| {
        format!("`{name}` | {} | {meaning}", code([*fields], ""))
    };
    keep_table_current("docs/events.md", "Event | Fields | When", EVENTS.iter().map(row));
}

#[test]
fn the_list_of_capabilities_is_current() {
    let row = |capability: Capability| {
        format!(
            "`{}` | {}{}",
            capability.name(),
            capability.meaning(),
            if capability.is_enforced() { "" } else { " (not enforced)" }
        )
    };
    keep_table_current("docs/plugins.md", "Capability | Lets the holder", Capability::all().map(row));
}

#[test]
fn the_list_of_keys_is_current() {
    let row = |action: &postern_core::Action| {
        let keys = code(action.keys.iter().copied(), " ");
        let line = action.line.replace("{pane}", "ID").replace("{workspace}", "NAME").replace("{answer}", "…");
        format!(
            "{keys} | {} | `{}` | `{line}` | {}",
            action.title,
            action.name,
            code(action.in_tmux.first().copied(), "")
        )
    };
    keep_table_current("docs/keys.md", "After the prefix | Does | Action | Command | In tmux", actions().map(row));
}

#[test]
fn the_manuals_config_is_valid() {
    let page = std::fs::read_to_string(in_repository("docs/config.md")).unwrap();
    let example = page.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    let mut settings = postern_core::Settings::default();
    postern_ui::Config::parse(example).unwrap().apply_to(&mut settings);
    assert_eq!((settings.mux.history_rows, settings.mux.first_tab, settings.mux.renumber_tabs), (50_000, 1, true));
}

#[test]
fn the_guide_to_adding_a_command_shows_real_code() {
    let read = |path| std::fs::read_to_string(in_repository(path)).unwrap();
    let guide = read("CONTRIBUTING.md");
    let blocks: Vec<&str> = guide.split("```rust\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert_eq!(blocks[0], read("crates/postern-core/src/commands/pane/title.rs"));
    let table = read("crates/postern-core/src/commands/mod.rs");
    assert!(blocks[1].lines().all(|line| table.contains(line)), "{}", blocks[1]);
}
