//! What each dialog says, and its buttons.

use crate::card::{capability, card};
use crate::text::{Lines, labelled, paragraph, wrap};
use crate::theme::{BOLD, PLAIN, Theme};
use postern_core::{Host, Prompt, Question, Verdict};
use postern_plugin::manifest::Runtime;
use postern_plugin::tree::Tone;
use postern_trust::{Answer, Asker, Capability, Caps, Origin, Request, counted, cut, visible};
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};

pub(super) struct Content {
    pub title: &'static str,
    pub color: Color,
    pub lines: Lines,
}

pub(super) fn buttons(question: &Question, host: &Host) -> Vec<(&'static str, Verdict)> {
    let cancel = ("Cancel", Verdict::Refuse);
    let install = |label, full_access| (label, Verdict::Install { full_access });
    match question {
        Question::Approval { request, .. } => {
            let label = |answer| match answer {
                Answer::Never => "Never",
                Answer::Deny => "Deny",
                Answer::Once => "Allow once",
                Answer::Always if request.asker.origin == Origin::Local => "Always",
                Answer::Always => "Allow always",
            };
            Answer::offered(&request.asker.origin)
                .iter()
                .map(|answer| (label(*answer), Verdict::Answer(*answer)))
                .collect()
        }
        Question::Install { manifest, .. } if manifest.runtime == Runtime::Wasm => {
            vec![cancel, install("Install confined", false)]
        }
        Question::Install { .. } if host.settings().sandbox_problem.is_some() => {
            vec![cancel, install("Install with full access", true)]
        }
        Question::Install { .. } => {
            vec![cancel, install("Install confined", false), install("Install with full access", true)]
        }
        Question::SendTo { .. } => vec![cancel, ("Send", Verdict::Confirm)],
        Question::Confirm { button, .. } => vec![cancel, (button, Verdict::Confirm)],
    }
}

pub(super) fn content(question: &Question, host: &Host, theme: &Theme, width: usize) -> Content {
    let (title, lines) = match question {
        Question::Approval { request, kind } => {
            let (title, color) = match request.asker.origin {
                Origin::Local => ("Plugin request", theme.accent),
                Origin::Remote(_) => ("REMOTE plugin request", theme.warning),
                Origin::Unidentified { .. } => ("UNIDENTIFIED plugin request", theme.danger),
            };
            return Content { title, color, lines: approval(request, *kind, theme, width) };
        }
        Question::Install { manifest, asker, update } => {
            let mut lines = card(manifest, None, host.settings().sandbox_problem.as_deref(), theme, width);
            if let Some(asker) = asker {
                lines.extend(field(
                    "Asked by",
                    &visible(cut(asker.program.as_deref().unwrap_or("an unidentified program"), 200)),
                    PLAIN,
                    theme,
                    width,
                ));
            }
            (if *update { "Update plugin" } else { "Install plugin" }, lines)
        }
        Question::SendTo { sender, prompt } => ("Send to…", send_to(sender, prompt, theme, width)),
        Question::Confirm { asker, wants, detail, .. } => {
            let mut lines = paragraph(&format!("{} wants to {wants}.", visible(cut(asker, 300))), BOLD, width);
            if !detail.is_empty() {
                lines.push(Line::default());
                lines.extend(quoted(detail, theme, width));
            }
            ("Confirm", lines)
        }
    };
    Content { title, color: theme.accent, lines }
}

fn field(label: &str, value: &str, style: Style, theme: &Theme, width: usize) -> Lines {
    labelled(Span::styled(format!("{label:9}"), theme.muted()), value, style, width)
}

/// The asker's own text, behind a bar so that no line of it can pass for ours.
fn quoted(text: &str, theme: &Theme, width: usize) -> Lines {
    let line = |text: String| Line::from(vec![Span::styled("▌ ", theme.muted()), text.into()]);
    wrap(text, width.saturating_sub(2).max(1)).into_iter().map(line).collect()
}

fn approval(request: &Request, kind: Option<&str>, theme: &Theme, width: usize) -> Lines {
    let Asker { name, origin, program, place } = &request.asker;
    let wants = kind.map_or("wants to use Postern".into(), |kind| format!("wants to be a plugin ({kind})"));
    let mut lines = match format!("{name} {wants}").len() <= width {
        true => vec![Line::from(vec![Span::styled(name.clone(), BOLD), format!(" {wants}").into()])],
        false => paragraph(&format!("{name} {wants}"), BOLD, width),
    };
    lines.push(Line::default());
    let pane = place.map_or(String::new(), |place| format!(", in pane {}", place.pane.0));
    let mut add = |label, value: &str, style| lines.extend(field(label, &visible(value), style, theme, width));
    let lasts = match origin {
        Origin::Local => {
            add("From", &format!("This computer{pane}"), PLAIN);
            add("Program", cut(program.as_deref().unwrap_or_default(), 240), PLAIN);
            "Allow once lasts until this tab closes. Always is saved for this name and program."
        }
        Origin::Remote(host) => {
            add("From", &format!("REMOTE {}{pane}", host.address), theme.tone(Tone::Warning).bold());
            add("Host key", host.fingerprint.as_deref().unwrap_or("none is known for this host"), PLAIN);
            "Allow once lasts until this tab closes. Allow always is saved for this host and key alone."
        }
        Origin::Unidentified { via, .. } => {
            add("From", &format!("Unidentified: {via}{pane}"), theme.tone(Tone::Error).bold());
            "Postern cannot tell who is behind this; it may be another host. Nothing is saved for it."
        }
    };
    lines.push(Line::default());
    lines.extend(permissions(request, kind.is_none(), theme, width));
    lines.push(Line::default());
    lines.extend(paragraph(lasts, theme.muted(), width));
    lines
}

fn permissions(request: &Request, on_socket: bool, theme: &Theme, width: usize) -> Lines {
    let local = request.asker.origin == Origin::Local;
    let meaning = |capability: Capability| match capability {
        Capability::McpTools if on_socket => "Use the tools that your plugins offer".into(),
        _ if local => capability.meaning().into(),
        _ => capability.meaning().replace("this tab", "this pane"),
    };
    let (enforced, own): (Vec<_>, Vec<_>) = request.caps.iter().partition(|capability| capability.is_enforced());
    let mut lines = Vec::new();
    // Behind a local tmux, the pane that a host types in may be this computer's own shell a moment later.
    let types_blind =
        matches!(request.asker.origin, Origin::Unidentified { .. }) && request.caps.has(Capability::ShellType);
    if types_blind || !local && request.caps.iter().any(Capability::acts_on_this_computer) {
        lines.extend(paragraph("This lets another host act on this computer.", theme.tone(Tone::Error).bold(), width));
    }
    let own_heading = "It would do this itself, which Postern cannot enforce:";
    for (heading, capabilities) in [("It would be able to:", &enforced), (own_heading, &own)] {
        lines.extend(if capabilities.is_empty() { Vec::new() } else { paragraph(heading, PLAIN, width) });
        lines.extend(capabilities.iter().flat_map(|one| capability(*one, &meaning(*one), theme, width)));
    }
    if request.caps == Caps::NONE {
        lines.extend(paragraph(
            "It asks for no capability, and could see only which pane is in focus and its status.",
            PLAIN,
            width,
        ));
    }
    lines
}

fn send_to(sender: &str, prompt: &Prompt, theme: &Theme, width: usize) -> Lines {
    let mut lines = field("From", &visible(sender), BOLD, theme, width);
    let folder = prompt.folder.as_ref().map(|folder| folder.to_string_lossy().into_owned());
    for (label, value) in [("Title", &prompt.title), ("Folder", &folder), ("Model", &prompt.model)] {
        lines.extend(value.iter().flat_map(|value| field(label, &visible(value), PLAIN, theme, width)));
    }
    let (count, characters) = (prompt.text.lines().count(), prompt.text.chars().count());
    lines.extend(field(
        "Text",
        &format!("{}, {}", counted(count, "line"), counted(characters, "character")),
        PLAIN,
        theme,
        width,
    ));
    if prompt.is_command() {
        lines.extend(paragraph(
            "It starts with ! or /, so an agent will run it as a command.",
            theme.tone(Tone::Error).bold(),
            width,
        ));
    }
    lines.push(Line::default());
    lines.extend(quoted(&prompt.text, theme, width));
    lines
}
