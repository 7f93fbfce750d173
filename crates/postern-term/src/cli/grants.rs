//! `postern grants` and `postern audit`. They work with no server running.

use crate::connection::Connection;
use crate::paths::Paths;
use crate::store;
use crate::wire::Role;
use anyhow::{Result, ensure};
use clap::Subcommand;
use postern_core::AuditRecord;
use postern_trust::{Allowance, GrantChange, GrantKey, Permissions, SavedGrant, is_valid_name};
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::path::Path;

#[derive(Subcommand)]
pub enum GrantsCommand {
    /// List what is saved, and what lasts until a tab or a confined pane closes
    List {
        #[arg(long)]
        json: bool,
    },
    /// Refuse every request under a name, from every host
    Never {
        /// A key from the list, or a bare NAME for fuzzball:NAME
        #[arg(value_parser = parse_key)]
        key: GrantKey,
    },
    /// Take back a grant, or a Never
    Revoke {
        /// A key from the list, a project's folder, or a bare NAME for fuzzball:NAME or else the only key with that name
        #[arg(value_parser = |text: &str| parse_key(text).map(|key| (key, is_valid_name(text))))]
        key: (GrantKey, bool),
        /// Take back only these
        #[arg(value_name = "CAP")]
        capabilities: Vec<String>,
    },
}

fn parse_key(text: &str) -> Result<GrantKey, String> {
    if text.starts_with(['/', '.', '~']) {
        let text = &with_home(text);
        let project =
            std::fs::canonicalize(text).or_else(|_| std::path::absolute(text)).map_err(|error| error.to_string())?;
        return Ok(GrantKey::of_project(&project.to_string_lossy()));
    }
    if is_valid_name(text) { Ok(GrantKey::local(text)) } else { GrantKey::try_from(text.to_owned()) }
}

/// What is on disk, with the changes that the server has not managed to save yet, and then what is live.
fn list(paths: &Paths, server: Option<&mut Connection>, params: Value) -> Result<Vec<Value>> {
    let in_force = server.map(|server| server.call("grants/list", params)).transpose()?.unwrap_or_default();
    let mut saved = store::grants(paths, &[])?;
    for change in Option::<Vec<GrantChange>>::deserialize(&in_force["unsaved"])?.unwrap_or_default() {
        saved.apply(&change);
    }
    let mut rows = Vec::new();
    for (key, grant) in saved.grants {
        match grant {
            SavedGrant::Never => rows.push(json!({"key": key, "decision": "never", "caps": []})),
            SavedGrant::Always(allowances) => {
                for allowance in allowances {
                    let program = allowance.holder();
                    let Allowance { host_keys, caps, .. } = allowance;
                    let mut row = json!({"key": key, "decision": "always", "caps": caps, "program": program});
                    if !host_keys.is_empty() {
                        row["hostKeys"] = host_keys.into();
                    }
                    rows.push(row);
                }
            }
        }
    }
    // A tab's copy of a saved grant says nothing new.
    let is_copy = |live: &Value| {
        rows.iter().any(|saved| ["key", "caps", "program"].iter().all(|field| saved[field] == live[field]))
    };
    let live: Vec<Value> = in_force["live"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|live| !is_copy(live) || !live["via"].is_null())
        .cloned()
        .collect();
    Ok([rows, live].concat())
}

/// A project's permissions are too long to share a row, and are shown with `~` for the home folder.
fn one_row_for_each_place(row: Value) -> Vec<Value> {
    let Some(project) = row["key"].as_str().and_then(|key| key.strip_prefix("project:")) else { return vec![row] };
    let short = |path: &str| match Path::new(path).strip_prefix(crate::paths::home()) {
        Ok(below) => Path::new("~").join(below).to_string_lossy().into_owned(),
        Err(_) => path.to_owned(),
    };
    let each =
        row["caps"].as_array().into_iter().flatten().filter_map(|permission| permission.as_str()?.split_once('@'));
    each.map(|(name, scope)| json!({"key": short(project), "decision": row["decision"], "caps": [format!("{name}@{}", short(scope))]})).collect()
}

/// For a path as the list shows it.
fn with_home(text: &str) -> String {
    match Path::new(text).strip_prefix("~") {
        Ok(below) => crate::paths::home().join(below).components().as_path().to_string_lossy().into_owned(),
        Err(_) => text.into(),
    }
}

/// `local` if it is listed, and otherwise the one other key that has its name.
fn key_with_name(local: GrantKey, rows: &[Value]) -> Result<GrantKey> {
    let listed = rows.iter().filter_map(|row| GrantKey::deserialize(&row["key"]).ok());
    let mut named: BTreeSet<GrantKey> = listed.filter(|key| key.name() == local.name()).collect();
    let quoted: String = named.iter().map(|key| format!("\n'{key}'")).collect();
    ensure!(named.len() < 2 || named.contains(&local), "several hosts have that name; give one of these keys:{quoted}");
    Ok(named.take(&local).or(named.pop_first()).unwrap_or(local))
}

impl GrantsCommand {
    pub fn run(self, paths: &Paths) -> Result<()> {
        let mut server = Connection::open(paths, &Role::Command, None)?;
        let change = match self {
            Self::List { json } => {
                let rows = list(paths, server.as_mut(), json!({}))?;
                super::print_list(
                    &if json { rows } else { rows.into_iter().flat_map(one_row_for_each_place).collect() },
                    &["key", "decision", "caps", "program"],
                    json,
                    "Nothing is granted.",
                );
                return Ok(());
            }
            Self::Never { key } => {
                ensure!(
                    key.project().is_none(),
                    "a project has no Never; take back what it has with `postern grants revoke`"
                );
                GrantChange::Never(key)
            }
            Self::Revoke { key: (mut key, is_bare), capabilities } => {
                let in_full = |text: String| {
                    text.split_once('@').map_or(text.clone(), |(name, scope)| format!("{name}@{}", with_home(scope)))
                };
                let capabilities: Vec<String> = capabilities.into_iter().map(in_full).collect();
                // With a damaged file there is no list, but the tabs' grants must still go.
                let caps = Permissions::try_from(capabilities).map_err(anyhow::Error::msg)?;
                // A guest that is in no pane goes without it too, or the user would be asked twice.
                if let Ok(mut rows) = list(paths, server.as_mut(), json!({"quiet": true})) {
                    if is_bare {
                        key = key_with_name(key, &rows)?;
                    }
                    rows.retain(|row| row["key"] == json!(key));
                    ensure!(!rows.is_empty(), "nothing is granted or refused under {key}; see `postern grants list`");
                    let holds_some = |row: &Value| {
                        Permissions::deserialize(&row["caps"]).is_ok_and(|held| held.without(&caps) != held)
                    };
                    ensure!(
                        caps.is_empty() || rows.iter().any(holds_some),
                        "{key} does not hold that; see `postern grants list`"
                    );
                }
                GrantChange::Revoke(key, Some(caps).filter(|caps| !caps.is_empty()))
            }
        };
        match server {
            Some(mut server) => server.call("grants/change", json!({"change": change})).map(drop),
            None => {
                let change_record = AuditRecord::of_grant_change(&change, &store::grants(paths, &[])?);
                store::grants(paths, &[change])?;
                record(paths, change_record);
                Ok(())
            }
        }
    }
}

/// For a change made with no server running, which stands whether or not it can be recorded.
pub fn record(paths: &Paths, record: AuditRecord) {
    if let Err(error) = store::audit::append(paths, &[store::audit::Line::new(record, 1)]) {
        eprintln!("postern: the change is saved, but {}", postern_trust::visible(&format!("{error:#}")));
    }
}

pub fn audit(paths: &Paths, json: bool) -> Result<()> {
    ensure!(!crate::paths::is_confined(), "that cannot be done from a confined pane");
    let lines = store::audit::read(paths, usize::MAX)?;
    if json {
        super::print_json(&lines);
    } else if lines.is_empty() {
        say!("Nothing has been recorded yet.");
    } else {
        let entries = lines.into_iter().map(store::audit::Line::into_entry);
        say!("{}", entries.map(|entry| format!("{} {entry}", entry.when)).collect::<Vec<_>>().join("\n"));
    }
    Ok(())
}
