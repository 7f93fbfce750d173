//! Printing text that others chose.

use serde_json::Value;

pub fn print_json(value: &impl serde::Serialize) {
    say!("{}", postern_trust::visible_json(&serde_json::to_string(value).expect("our values are all JSON")));
}

/// Columns that line up, with hidden characters made visible.
pub(super) fn print_table(rows: &[Vec<String>]) {
    let rows: Vec<Vec<String>> =
        rows.iter().map(|row| row.iter().map(|cell| postern_trust::visible(cell)).collect()).collect();
    let widths: Vec<usize> = (0..rows[0].len())
        .map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(160))
        .collect();
    let line = |row: &Vec<String>| {
        row.iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell:width$}  "))
            .collect::<String>()
            .trim_end()
            .to_owned()
    };
    say!("{}", rows.iter().map(line).collect::<Vec<_>>().join("\n"));
}

/// A JSON value as a table's cell.
pub(super) fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(values) => values.iter().map(cell).collect::<Vec<_>>().join(" "),
        other => other.to_string(),
    }
}

/// Prints objects as a JSON array, or these of their fields as a table.
pub(super) fn print_list(objects: &[Value], fields: &[&str], json: bool, if_empty: &str) {
    if json {
        print_json(&objects);
    } else if objects.is_empty() {
        say!("{if_empty}");
    } else {
        let heading = fields.iter().map(|field| field.to_uppercase()).collect();
        print_table(
            &[heading]
                .into_iter()
                .chain(objects.iter().map(|object| fields.iter().map(|field| cell(&object[field])).collect()))
                .collect::<Vec<_>>(),
        );
    }
}
