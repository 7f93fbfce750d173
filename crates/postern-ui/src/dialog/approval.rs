//! What the approval popup says: who asks, for what, and what each answer would cover.

use super::content::field;
use crate::card::capability;
use crate::text::{Lines, paragraph};
use crate::theme::{BOLD, PLAIN, Theme};
use postern_core::Host;
use postern_plugin::tree::Tone;
use postern_trust::{Asker, Capability, HostIdentity, Origin, Permission, Program, Request, Unnamed, cut, visible};
use ratatui::text::{Line, Span};
use std::path::Path;

const PROGRAM_CHARS: usize = 240;

/// Safe to show.
pub(crate) fn program_name(program: &Program, host: &Host) -> String {
    let home = &host.settings().home;
    let name = match program {
        Program::Agent { title, project, .. } => match Path::new(project).strip_prefix(home) {
            Ok(below) if home.parent().is_some() => format!("{title} in {}", Path::new("~").join(below).display()),
            _ => program.to_string(),
        },
        _ => program.to_string(),
    };
    let shown = cut(&name, PROGRAM_CHARS);
    format!("{}{}", visible(shown), if shown.len() < name.len() { "…" } else { "" })
}

pub(super) fn approval(request: &Request, kind: Option<&str>, host: &Host, theme: &Theme, width: usize) -> Lines {
    let Asker { name, origin, program, place, .. } = &request.asker;
    let wants = kind.map_or("wants to use Postern".into(), |kind| format!("wants to be a plugin ({kind})"));
    let mut lines = if format!("{name} {wants}").len() <= width {
        vec![Line::from(vec![Span::styled(name.clone(), BOLD), format!(" {wants}").into()])]
    } else {
        paragraph(&format!("{name} {wants}"), BOLD, width)
    };
    lines.push(Line::default());
    let pane = place.map_or(String::new(), |place| format!(", in pane {}", place.pane.0));
    let mut add = |label, value: &str, style| lines.extend(field(label, &visible(value), style, theme, width));
    match origin {
        Origin::Local => {
            add("From", &format!("This computer{pane}"), PLAIN);
            if let Some(program) = program {
                add("Who", &program_name(program, host), BOLD);
            }
            if let Some(Program::Agent { command, .. }) = program {
                add("Program", cut(command, PROGRAM_CHARS), PLAIN);
            }
        }
        Origin::Remote(remote) => {
            add("From", &format!("REMOTE {}{pane}", remote.address), theme.tone(Tone::Warning).bold());
            for (index, line) in host_keys(remote).iter().enumerate() {
                add(if index == 0 { "Host key" } else { "" }, line, PLAIN);
            }
        }
        Origin::Unidentified { via, .. } => {
            add("From", &format!("Unidentified: {via}{pane}"), theme.tone(Tone::Error).bold());
        }
    }
    if let Some(project) = request.asker.confined_to() {
        add("Confined", &format!("to {}", super::access::short_path(project, host)), PLAIN);
    }
    lines.push(Line::default());
    lines.extend(permissions(request, kind.is_none(), theme, width));
    lines.push(Line::default());
    lines.extend(paragraph(&what_answers_cover(request), theme.muted(), width));
    lines
}

fn host_keys(host: &HostIdentity) -> Vec<String> {
    let heading = match host.keys.first() {
        None => Some("none is known for this host"),
        Some(key) if key.is_authority => Some("any that this certificate authority has signed:"),
        Some(_) => None,
    };
    let keys = host.keys.iter().map(|key| format!("{} {}", key.fingerprint, key.kind));
    heading.map(String::from).into_iter().chain(keys).collect()
}

fn what_answers_cover(request: &Request) -> String {
    let always = match (&request.asker.origin, &request.asker.program) {
        (Origin::Local, Some(program)) if request.asker.confined.is_some() && program.can_be_saved() => {
            "Always is saved only for when it is confined to this project."
        }
        (Origin::Unidentified { .. }, _) => {
            return "Postern cannot tell who is behind this; it may be another host. Nothing is saved for it.".into();
        }
        (Origin::Remote(host), _) => match host.keys.len() {
            0 => "Allow always is saved for this address, whichever host answers there.",
            1 => "Allow always is saved for this host and key alone.",
            _ => "Allow always is saved for this host while it has just these keys.",
        },
        (Origin::Local, Some(Program::Unnamed(unnamed))) if request.wants_power => {
            let once = match unnamed {
                Unnamed::Code { .. } | Unnamed::Pipeline(_) => "only this run of it",
                Unnamed::Indirect { .. } => "what this line runs",
                Unnamed::Typed { .. } => "what it types at this prompt",
                Unnamed::Nobody => "only this request",
            };
            return format!("This is neither you nor a program, so nothing is saved for it. Allow once covers {once}.");
        }
        (Origin::Local, Some(Program::Unnamed(_)) | None) => {
            "Always is saved for this name, but lets it make no calls."
        }
        (Origin::Local, Some(Program::User)) => {
            "Always covers the commands that you type at any prompt, and no script, agent or piped code."
        }
        (Origin::Local, Some(Program::Agent { .. })) => "Always is saved for this agent in this project alone.",
        (Origin::Local, Some(Program::Command(_))) => "Always is saved for this name and program.",
    };
    format!("Allow once lasts until this tab closes. {always}")
}

fn permissions(request: &Request, on_socket: bool, theme: &Theme, width: usize) -> Lines {
    let local = request.asker.origin == Origin::Local;
    let meaning = |permission: &Permission| match permission.capability {
        Capability::McpTools if on_socket => "Use the tools that your plugins offer".into(),
        Capability::Run if request.asker.confined.is_some() => {
            "Open panes that are confined as it is, and use them".into()
        }
        _ if local => permission.meaning(),
        _ => permission.meaning().replace("this tab", "this pane"),
    };
    let (enforced, own): (Vec<_>, Vec<_>) =
        request.caps.iter().partition(|permission| permission.capability.is_enforced());
    let caps = request.caps.capabilities();
    let mut lines = Vec::new();
    // Behind a local tmux, the pane that a host types in may be this computer's own shell a moment later.
    let types_blind = matches!(request.asker.origin, Origin::Unidentified { .. }) && caps.has(Capability::ShellType);
    if types_blind || !local && caps.iter().any(Capability::acts_on_this_computer) {
        lines.extend(paragraph("This lets another host act on this computer.", theme.tone(Tone::Error).bold(), width));
    }
    let is_confined = request.asker.confined.is_some();
    if is_confined && caps.iter().any(Capability::ends_confinement) {
        let warning = "This ENDS THE CONFINEMENT: it could have unconfined programs do all that you can.";
        lines.extend(paragraph(warning, theme.tone(Tone::Error).bold(), width));
    } else if is_confined && caps.iter().any(Capability::reaches_past_confinement) {
        let warning = "This ENDS THE CONFINEMENT for what is listed: it reaches freer panes or other hosts.";
        lines.extend(paragraph(warning, theme.tone(Tone::Error).bold(), width));
    } else if !is_confined && local && caps.iter().any(Capability::amounts_to_everything) {
        lines.extend(paragraph("With this it can do all that you can.", theme.tone(Tone::Warning).bold(), width));
    }
    let own_heading = if is_confined {
        "It would do this itself, and you are asked for each path or host:"
    } else {
        "It would do this itself, which Postern enforces only in a confined pane:"
    };
    for (heading, capabilities) in [("It would be able to:", &enforced), (own_heading, &own)] {
        lines.extend(if capabilities.is_empty() { Vec::new() } else { paragraph(heading, PLAIN, width) });
        lines.extend(capabilities.iter().flat_map(|one| capability(one.capability, &meaning(one), theme, width)));
    }
    if request.caps.is_empty() {
        lines.extend(paragraph(
            "It asks for no capability, and could see only which pane is in focus and its status.",
            PLAIN,
            width,
        ));
    }
    lines
}
