//! A project on the Plugins page: what its confined panes may reach, and taking that back.

use super::Entry;
use super::grants::{Button, permissions_button};
use crate::Ui;
use crate::card::bullet;
use crate::dialog::access::{short_path, target, verb};
use crate::text::{Lines, paragraph};
use crate::theme::{BOLD, PLAIN, Theme};
use postern_core::{Host, Invocation};
use postern_plugin::tree::Tone;
use postern_trust::{GrantChange, GrantKey, Permission, visible};
use serde_json::json;

/// Each group of the user's answers, after the words for how long it lasts.
fn answers(project: &str, host: &Host) -> Vec<(String, Vec<Permission>)> {
    let broker = host.consent().broker();
    let mut groups = vec![("Always".to_owned(), broker.saved().of_project(project).iter().collect())];
    for (pane, access) in broker.confined_panes().iter().filter(|(_, access)| access.project() == project) {
        groups.push((format!("Allowed in pane {}", pane.0), access.allowed().to_vec()));
        groups.push((format!("Refused in pane {}", pane.0), access.refused().to_vec()));
    }
    groups.retain(|(_, permissions): &(String, Vec<Permission>)| !permissions.is_empty());
    groups
}

fn in_words(permission: &Permission, host: &Host) -> String {
    format!("{} {}", verb(permission.capability), target(permission, host))
}

pub(super) fn details(project: &str, host: &Host, theme: &Theme, width: usize) -> Lines {
    let mut lines = paragraph(&short_path(project, host), BOLD, width);
    lines.extend(paragraph("What its confined panes may reach beyond the project.", theme.muted(), width));
    let mut groups: Vec<(String, Vec<String>)> = Vec::new();
    for (lasts, permissions) in answers(project, host) {
        groups.push((lasts, permissions.iter().map(|permission| in_words(permission, host)).collect()));
    }
    for pane in host.mux().panes() {
        let Some(held) = pane.confinement().filter(|held| held.project.as_deref() == Some(project)) else { continue };
        let mut given =
            Vec::from_iter(held.agent.iter().map(|agent| format!("use the login and hosts of {}", visible(agent))));
        given.extend(held.extras.read.iter().map(|path| format!("read {}", short_path(path, host))));
        given.extend(held.extras.write.iter().map(|path| format!("read and change {}", short_path(path, host))));
        given.extend(held.extras.hosts.iter().map(|name| format!("connect to {}", visible(name))));
        if !given.is_empty() {
            groups.push((format!("Given to pane {} as it opened, until it closes", pane.id().0), given));
        }
    }
    if groups.is_empty() {
        lines.extend(paragraph("\nNothing has been asked for.", PLAIN, width));
    }
    for (lasts, items) in groups {
        lines.extend(paragraph(&format!("\n{lasts}"), theme.tone(Tone::Info), width));
        lines.extend(items.iter().flat_map(|item| bullet(item, PLAIN, width)));
    }
    lines
}

pub(super) fn buttons(project: &str, host: &Host) -> Vec<Button> {
    let revoke = |permission: Option<&Permission>| {
        let taken = permission.map(|permission| [permission.clone()].into_iter().collect());
        let change = GrantChange::Revoke(GrantKey::of_project(project), taken);
        move |ui: &mut Ui, host: &mut Host| ui.invoke(host, Invocation::of("grants/change", json!({"change": change})))
    };
    let mut entries = Vec::new();
    for (lasts, permissions) in answers(project, host) {
        entries
            .extend(permissions.iter().map(|one| Entry::new(in_words(one, host), lasts.as_str(), revoke(Some(one)))));
    }
    let mut buttons = Vec::from_iter(permissions_button(entries));
    if !buttons.is_empty() {
        buttons.push(('f', "Forget", Box::new(revoke(None))));
    }
    buttons
}
