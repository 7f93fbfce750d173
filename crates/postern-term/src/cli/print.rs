//! Printing text that others chose.

use serde_json::Value;

pub fn print_json(value: &impl serde::Serialize) {
    say!("{}", postern_trust::visible_json(&serde_json::to_string(value).expect("our values are all JSON")));
}

/// Columns that line up, with hidden characters made visible.
pub(super) fn print_table(rows: &[Vec<String>]) {
    let shown = |row: &Vec<String>| row.iter().map(|cell| postern_trust::visible(cell)).collect();
    say!("{}", postern_core::aligned(&rows.iter().map(shown).collect::<Vec<_>>()));
}

/// Prints objects as a JSON array, or these of their fields as a table.
pub(super) fn print_list(objects: &[Value], fields: &[&str], json: bool, if_empty: &str) {
    if json {
        print_json(&objects);
    } else {
        say!("{}", postern_core::table_text(objects, fields, if_empty));
    }
}
