//! What a plugin may do, in plain words: the same card before install and after.

use crate::text::{Lines, labelled, pad, paragraph};
use crate::theme::{BOLD, PLAIN, Theme};
use postern_plugin::manifest::{Manifest, Runtime};
use postern_plugin::registry::Consent;
use postern_plugin::tree::Tone;
use postern_trust::{Capability, cut};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

pub(crate) fn bullet(text: &str, style: Style, width: usize) -> Lines {
    labelled(" • ".into(), text, style, width)
}

/// What a capability allows, with its name at the right where there is room.
pub(crate) fn capability(capability: Capability, meaning: &str, theme: &Theme, width: usize) -> Lines {
    let name = capability.name();
    match width.checked_sub(name.len() + 4).filter(|room| *room >= meaning.chars().count()) {
        Some(room) => {
            vec![Line::from(vec![" • ".into(), pad(meaning, room + 1).into(), Span::styled(name, theme.muted())])]
        }
        None => bullet(&format!("{meaning} ({name})"), PLAIN, width),
    }
}

/// `consent` is what the user has accepted, for a plugin that is installed.
pub(crate) fn card(
    manifest: &Manifest,
    consent: Option<&Consent>,
    sandbox_problem: Option<&str>,
    theme: &Theme,
    width: usize,
) -> Lines {
    let one_line = |text: &str, limit| cut(text, limit).replace('\n', " ");
    let publisher = manifest.publisher.as_ref().filter(|publisher| !publisher.trim().is_empty());
    let by = publisher.map_or(String::new(), |publisher| format!(", by {}", one_line(publisher, 40)));
    let heading = format!("{} {} ({}){by}", one_line(&manifest.name, 40), one_line(&manifest.version, 20), manifest.id);
    let mut lines = paragraph(&heading, BOLD, width);
    lines.extend(manifest.description.iter().flat_map(|text| paragraph(&one_line(text, 300), theme.muted(), width)));
    lines.extend([Line::default(), "It can show notices and a panel, and:".into()]);
    for permission in manifest.caps().iter() {
        let revoked = consent.is_some_and(|consent| consent.revoked.has(permission));
        let meaning = format!("{}{}", if revoked { "REVOKED: " } else { "" }, permission.meaning());
        lines.extend(capability(permission, &meaning, theme, width));
    }
    if manifest.caps().iter().next().is_none() {
        lines.extend(bullet("Nothing more: it asks for no permission", PLAIN, width));
    }
    lines.push(Line::default());
    lines.extend(reach(manifest, consent, sandbox_problem, theme, width));
    let mut notes = Vec::new();
    let mut note = |label: &str, text: &str, style| {
        notes.extend(labelled(Span::styled(format!("{label} "), theme.muted()), text, style, width))
    };
    if !manifest.will_not_work().is_empty() {
        note("Will not work in Postern:", &manifest.will_not_work().join("; "), theme.tone(Tone::Warning));
    }
    if let Some(requires) = &manifest.requires {
        let parts: Vec<String> = [Some(&requires.name), requires.note.as_ref(), requires.url.as_ref()]
            .iter()
            .flatten()
            .map(|part| one_line(part, 300))
            .collect();
        note("Needs:", &parts.join(" · "), PLAIN);
    }
    manifest.homepage.iter().for_each(|url| note("Homepage:", url, PLAIN));
    manifest.links.iter().for_each(|link| note("Link:", &format!("{} {}", one_line(&link.label, 40), link.url), PLAIN));
    lines.extend((!notes.is_empty()).then(Line::default));
    lines.extend(notes);
    lines
}

fn reach(
    manifest: &Manifest,
    consent: Option<&Consent>,
    sandbox_problem: Option<&str>,
    theme: &Theme,
    width: usize,
) -> Lines {
    const FULL: &str =
        "runs as you: it can read and change all your files and use the network, whatever is listed above.";
    let warning = theme.tone(Tone::Warning);
    match (consent, sandbox_problem) {
        _ if manifest.runtime == Runtime::Wasm => {
            return paragraph("It is WebAssembly, and can reach nothing else.", PLAIN, width);
        }
        (Some(consent), _) if consent.full_access => {
            return paragraph(&format!("It has full access, and {FULL}"), warning, width);
        }
        (_, Some(problem)) => {
            return paragraph(&format!("It cannot be confined: {problem}. With full access it {FULL}"), warning, width);
        }
        _ => {}
    }
    let access = consent.map_or(manifest.sandbox.clone(), |consent| consent.access(manifest));
    let mut lines = paragraph("Confined, it can reach only:", PLAIN, width);
    lines.extend(bullet("Its own folder, its data folder and the system's programs", PLAIN, width));
    lines.extend(access.describe().iter().flat_map(|line| bullet(&line.replace('\n', "\\n"), warning, width)));
    if access.describe().is_empty() {
        lines.extend(paragraph(
            "If it needs your files or the network, see `postern plugin allow`.",
            theme.muted(),
            width,
        ));
    }
    if consent.is_none() {
        lines.extend(paragraph(&format!("With full access it {FULL}"), theme.muted(), width));
    }
    lines
}

/// The card for a command line.
pub fn card_text(manifest: &Manifest, sandbox_problem: Option<&str>) -> String {
    let theme = Theme::new(&crate::config::Colors::default(), false);
    card(manifest, None, sandbox_problem, &theme, 72).iter().map(|line| format!("{line}\n")).collect()
}
