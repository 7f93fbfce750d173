//! What a pane's output may and may not make happen, beyond its own screen.

use crate::agenda::News;
use crate::agents::TitleSource;
use crate::ways::inband;
use crate::{Effect, Host, Status, Writer};
use postern_plugin::inband::{parse, parse_overlong};
use postern_plugin::tree::Tone;
use postern_trust::{PaneId, counted, cut};
use postern_vt::Event;
use serde_json::json;

pub(crate) fn heed(host: &mut Host, pane: PaneId, event: Event) {
    let now = host.now();
    match event {
        Event::Reply(bytes) => host.agenda.write(pane, bytes, Writer::Reply),
        Event::Fuzzball(body) => inband::request(host, pane, parse(&body)),
        Event::OverlongFuzzball(head) => inband::request(host, pane, parse_overlong(&head)),
        Event::StatusProbe if host.desk.programs.admits_probe(pane, now) => {
            host.agenda.write(pane, b"\x1b]7501;?\x1b\\".to_vec(), Writer::Reply);
        }
        Event::Status(report) => track_status(host, pane, Some(&report)),
        Event::TitleChanged => track_status(host, pane, None),
        Event::Bell if host.desk.programs.admits_bell(pane, now) => {
            host.agenda.emit(Effect::Bell);
            host.agenda.post(News::Event(json!({"event": "pane.bell", "paneId": pane})));
            let _ = host.desk.mux.mark_news(pane);
        }
        Event::Notice(text) if host.agenda.admits(format!("pane {}", pane.0)) => {
            let source = source(host, pane);
            give_notice(host, &source, Some(pane), &text, Tone::Info);
        }
        Event::Copy(data) => copy(host, pane, data),
        Event::StatusProbe | Event::Bell | Event::Notice(_) => {}
    }
}

/// Shows a program's notice, and marks the pane that it comes from.
pub(crate) fn give_notice(host: &mut Host, source: &str, pane: Option<PaneId>, text: &str, tone: Tone) {
    host.agenda.notify(source, text, tone);
    let text = cut(text, crate::screens::NOTICE_CHARS);
    host.agenda.post(News::Alert(pane, format!("{source}: {text}")));
    if let Some(pane) = pane {
        host.agenda.post(News::Event(json!({"event": "pane.notice", "paneId": pane, "text": text})));
        let _ = host.desk.mux.mark_news(pane);
    }
}

fn source(host: &mut Host, pane: PaneId) -> String {
    host.look_at_processes(pane);
    format!("pane {} ({})", pane.0, host.desk.pane(pane).map_or("", |pane| pane.program_name()))
}

fn copy(host: &mut Host, pane: PaneId, base64: Vec<u8>) {
    let is_base64 = base64.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte));
    if host.mux().active_pane() != Some(pane) || !is_base64 {
        return;
    }
    if host.agenda.admits(format!("copy {}", pane.0)) {
        let length = base64.iter().filter(|byte| **byte != b'=').count() * 3 / 4;
        let source = source(host, pane);
        host.agenda.notify(&source, &format!("copied {} to the clipboard", counted(length, "byte")), Tone::Info);
    }
    // Its next notice would hide that one, but cannot hide this.
    host.screens.show_activity(format!("pane {} set the clipboard", pane.0), &mut host.agenda);
    host.agenda.emit(Effect::Copy(base64));
}

/// With no `report`, the title has changed.
fn track_status(host: &mut Host, id: PaneId, report: Option<&str>) {
    host.look_at_processes(id);
    let now = host.now();
    let Some(pane) = host.desk.pane(id) else { return };
    let name = pane.program_name().to_owned();
    let title = pane.terminal().title().to_owned();
    let title_source = match pane.foreground().tool {
        Some(tool) => TitleSource::Tool(tool),
        None if pane.foreground().processes.relay_has_input() => TitleSource::Relay,
        None => TitleSource::OtherProgram,
    };
    let before = host.desk.agents.status(id);
    match report {
        Some(report) => host.desk.agents.report(id, report, now),
        None => host.desk.agents.title(id, &title, title_source, now),
    }
    let status = host.desk.agents.status(id);
    let may_have_new_session = status != before || report.is_some() && host.desk.agents.session_id(id).is_none();
    if may_have_new_session
        && host.agenda.admits(format!("session {} {status:?}", id.0))
        && let Some(query) = host.desk.agent_query(id, now)
    {
        host.desk.agents.search_for_session(id, query, &mut host.agenda);
    }
    if status == before {
        return;
    }
    host.typing.note_reaction(id);
    host.agenda.post(News::PaneChanged(id));
    host.agenda.redraw();
    let news = match status {
        Status::Finished => "has finished",
        Status::Permission => "needs your permission",
        Status::Question => "has a question",
        _ => return,
    };
    let _ = host.desk.mux.mark_news(id);
    if host.agenda.admits(format!("status {} {status:?}", id.0)) {
        host.agenda.post(News::Alert(Some(id), format!("{name} in pane {} {news}", id.0)));
    }
}
