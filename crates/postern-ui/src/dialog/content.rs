//! What each dialog says, and its buttons.

use super::access::access;
use super::approval::{approval, program_name};
use crate::card::card;
use crate::text::{Lines, labelled, paragraph, wrap};
use crate::theme::{BOLD, PLAIN, Theme};
use postern_core::{Host, Prompt, Question, Verdict};
use postern_plugin::manifest::Runtime;
use postern_plugin::tree::Tone;
use postern_trust::{Answer, Caps, Origin, counted, cut, visible};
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
            request.answers().iter().map(|answer| (label(*answer), Verdict::Answer(*answer, Caps::NONE))).collect()
        }
        Question::Access(_) => [("Deny", Answer::Deny), ("Allow once", Answer::Once), ("Always", Answer::Always)]
            .map(|(label, answer)| (label, Verdict::Answer(answer, Caps::NONE)))
            .into(),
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
        Question::Approval { request, kind, .. } => {
            let (title, color) = match request.asker.origin {
                Origin::Local => ("Plugin request", theme.accent),
                Origin::Remote(_) => ("REMOTE plugin request", theme.warning),
                Origin::Unidentified { .. } => ("UNIDENTIFIED plugin request", theme.danger),
            };
            return Content { title, color, lines: approval(request, *kind, host, theme, width) };
        }
        Question::Access(question) => {
            let color = if question.want.caution.is_some() { theme.danger } else { theme.warning };
            return Content { title: "Confined pane", color, lines: access(question, host, theme, width) };
        }
        Question::Install { manifest, asker, update } => {
            let mut lines = card(manifest, None, host.settings().sandbox_problem.as_deref(), theme, width);
            if let Some(asker) = asker {
                lines.extend(field(
                    "Asked by",
                    &asker
                        .program
                        .as_ref()
                        .map_or("an unidentified program".into(), |program| program_name(program, host)),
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

pub(super) fn field(label: &str, value: &str, style: Style, theme: &Theme, width: usize) -> Lines {
    labelled(Span::styled(format!("{label:9}"), theme.muted()), value, style, width)
}

/// The asker's own text, behind a bar so that no line of it can pass for ours.
fn quoted(text: &str, theme: &Theme, width: usize) -> Lines {
    let line = |text: String| Line::from(vec![Span::styled("▌ ", theme.muted()), text.into()]);
    wrap(text, width.saturating_sub(2).max(1)).into_iter().map(line).collect()
}

fn send_to(sender: &str, prompt: &Prompt, theme: &Theme, width: usize) -> Lines {
    let mut lines = field("From", &visible(sender), BOLD, theme, width);
    let folder = prompt.folder.as_ref().map(|folder| folder.to_string_lossy().into_owned());
    for (label, value) in [("Title", &prompt.title), ("Folder", &folder), ("Model", &prompt.model)] {
        lines.extend(value.iter().flat_map(|value| field(label, &visible(value), PLAIN, theme, width)));
    }
    if let Some(missing) = &prompt.missing_folder {
        let warning = format!("{} is not a folder. A new agent would start in the focused pane's.", missing.display());
        lines.extend(field("Folder", &visible(&warning), theme.tone(Tone::Warning).bold(), theme, width));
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
