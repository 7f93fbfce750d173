//! How a command's result is shown to a person.

use postern_trust::visible;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Nothing,
    /// This field of the result.
    Field(&'static str),
    /// A list of objects, as these of their fields, or as JSON if asked.
    Table {
        columns: &'static [&'static str],
        if_empty: &'static str,
    },
    /// The result's `text`, and then this. With no ending it is data, so on a terminal its controls are made visible.
    Text {
        ending: &'static str,
    },
    /// How a wait ended, and failure if that is not what was waited for.
    Wait,
    /// Each event that follows, as a line of JSON.
    Events,
}

/// A JSON value as a table's cell.
pub fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(values) => values.iter().map(cell).collect::<Vec<_>>().join(" "),
        other => other.to_string(),
    }
}

/// These fields of each object, in columns that line up, with hidden characters made visible.
pub fn table_text(objects: &[Value], columns: &[&str], if_empty: &str) -> String {
    if objects.is_empty() {
        return if_empty.into();
    }
    let mut rows: Vec<Vec<String>> = vec![columns.iter().map(|column| column.to_uppercase()).collect()];
    rows.extend(objects.iter().map(|object| columns.iter().map(|column| visible(&cell(&object[column]))).collect()));
    aligned(&rows)
}

/// Rows of as many cells each, which are safe to show.
pub fn aligned(rows: &[Vec<String>]) -> String {
    let width_of = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(160);
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width_of).collect();
    let line = |row: &Vec<String>| {
        let cells: String = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        cells.trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
