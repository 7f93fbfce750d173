//! The parts of the manual that are made from the program's own tables. `UPDATE=1 cargo test manual` rewrites them.

use crate::in_repository;
use postern_core::METHODS;
use postern_trust::{Capability, Need};
use serde_json::json;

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

#[test]
fn the_method_reference_is_current() {
    let row = |method: &postern_core::Method| {
        let need = method.need(&json!({}));
        let (anywhere, nearby) = need.met_by();
        let needs = match need {
            Need::Nothing => "nothing".into(),
            Need::Installation => "being installed".into(),
            _ => code(nearby.names().into_iter().chain(anywhere.names()), " or "),
        };
        let guard = if method.link_guarded { " Refused for a minute after a link." } else { "" };
        format!(
            "`{}` | {needs} | {} → `{}` | {}{guard}",
            method.name,
            code([method.params], ""),
            method.result,
            method.summary
        )
    };
    keep_table_current(
        "docs/methods.md",
        "Method | Needs | Parameters → result | What it does",
        METHODS.iter().map(row),
    );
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
    let rows = postern_ui::ACTIONS.iter().map(|row| {
        format!(
            "{} | {} | `{}` | {}",
            code(row.keys.iter().copied(), " "),
            row.title,
            row.name,
            code([row.in_tmux], "")
        )
    });
    keep_table_current("docs/keys.md", "After the prefix | Does | Action | In tmux", rows);
}

#[test]
fn the_manuals_config_is_valid() {
    let page = std::fs::read_to_string(in_repository("docs/config.md")).unwrap();
    let example = page.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    let mut settings = postern_core::Settings::default();
    postern_ui::Config::parse(example).unwrap().apply_to(&mut settings);
    assert_eq!((settings.history_rows, settings.first_tab, settings.renumber_tabs), (50_000, 1, true));
}
