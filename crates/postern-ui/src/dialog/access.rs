//! What the dialog says when a confined pane wants a file, a host or a socket.

use super::content::field;
use crate::text::{Lines, paragraph};
use crate::theme::{BOLD, PLAIN, Theme};
use postern_core::{AccessQuestion, Host};
use postern_plugin::tree::Tone;
use postern_trust::{Capability, Permission, Scope, cut, visible};
use ratatui::text::Line;
use std::path::Path;

const PROGRAM_CHARS: usize = 240;

/// Safe to show, with `~` for the home folder.
pub(crate) fn short_path(path: &str, host: &Host) -> String {
    let home = &host.settings().home;
    match Path::new(path).strip_prefix(home) {
        Ok(below) if below.as_os_str().is_empty() && home.parent().is_some() => "~ (your whole home folder)".into(),
        Ok(below) if home.parent().is_some() => visible(&format!("~/{}", below.display())),
        _ => visible(path),
    }
}

/// What a permission is for, safe to show.
pub(crate) fn target(permission: &Permission, host: &Host) -> String {
    match &permission.scope {
        Scope::Path(path) => short_path(path, host),
        other => visible(&other.to_string()),
    }
}

/// What a confined pane does with a capability.
pub(crate) fn verb(capability: Capability) -> &'static str {
    match capability {
        Capability::FilesRead => "read",
        Capability::SecretsRead => "read the secret",
        Capability::FilesWrite => "read and change",
        Capability::GuardedWrite => "change the guarded path",
        Capability::NetRequest => "connect to",
        Capability::SocketConnect => "connect to the socket",
        Capability::AgentUse => "start the agent",
        other => other.name(),
    }
}

pub(super) fn access(question: &AccessQuestion, host: &Host, theme: &Theme, width: usize) -> Lines {
    let AccessQuestion { pane, project, program, want, example } = question;
    let name = visible(cut(program.rsplit('/').next().unwrap_or_default(), 40));
    let mut lines = paragraph(&format!("{name} wants to {}", verb(want.permission.capability)), PLAIN, width);
    lines.extend(paragraph(&target(&want.permission, host), BOLD, width));
    if let Some(example) = example {
        lines.extend(paragraph(
            &format!("and all that is in it, for several files such as {}", target(example, host)),
            PLAIN,
            width,
        ));
    }
    if let Some(caution) = &want.caution {
        lines.push(Line::default());
        lines.extend(paragraph(&visible(caution), theme.tone(Tone::Error).bold(), width));
    }
    lines.push(Line::default());
    let agent = host.desk().pane(*pane).and_then(|pane| pane.agent());
    let runs = agent.map(|agent| format!(" ({})", agent.title())).unwrap_or_default();
    lines.extend(field("Program", &short_path(cut(program, PROGRAM_CHARS), host), PLAIN, theme, width));
    lines.extend(field(
        "From",
        &format!("Pane {}{runs}, confined to {}", pane.0, short_path(project, host)),
        PLAIN,
        theme,
        width,
    ));
    lines.push(Line::default());
    let covers = "Deny and Allow once last while this pane is confined. Always is saved for this project.";
    lines.extend(paragraph(covers, theme.muted(), width));
    lines
}
