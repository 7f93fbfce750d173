//! A pane's output, and what it may and may not make happen.

use crate::agents::TitleSource;
use crate::{Effect, Host, Status, Writer, fault_point};
use postern_plugin::inband;
use postern_plugin::tree::Tone;
use postern_trust::{PaneId, Time};
use postern_vt::{Event, Terminal};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// A synchronized update that lasts longer is shown as it stands.
const SYNCHRONIZE_LIMIT: Time = Time::from_millis(500);

impl Host {
    pub fn pane_output(&mut self, id: PaneId, bytes: &[u8]) {
        let Some(pane) = self.panes.get_mut(&id) else { return };
        let feed = || {
            fault_point("emulator", bytes);
            pane.terminal.feed(bytes);
        };
        if catch_unwind(AssertUnwindSafe(feed)).is_err() {
            pane.terminal = Terminal::new(pane.terminal.size(), self.settings.history_rows);
            return self.notify("", &format!("pane {}'s screen was reset after an internal error", id.0), Tone::Error);
        }
        let (events, update) = (pane.terminal.take_events(), pane.terminal.synchronized_update());
        if update != pane.synchronizing.map(|(update, _)| update) {
            self.time_synchronized_update(id, update);
        }
        self.note_activity(id, false);
        events.into_iter().for_each(|event| self.pane_event(id, event));
    }

    fn time_synchronized_update(&mut self, id: PaneId, update: Option<u64>) {
        let end = move |host: &mut Host| {
            host.panes.get_mut(&id).into_iter().for_each(|pane| pane.terminal.end_synchronized_update())
        };
        let timed = update.map(|update| (update, self.after(SYNCHRONIZE_LIMIT, end)));
        let old = self.panes.get_mut(&id).and_then(|pane| std::mem::replace(&mut pane.synchronizing, timed));
        self.timers.cancel(old.map(|(_, timer)| timer));
    }

    fn pane_event(&mut self, id: PaneId, event: Event) {
        if matches!(event, Event::Notice(_) | Event::Copy(_)) {
            self.look_at_processes(id);
        }
        let (now, focused) = (self.now, self.focused_pane() == Some(id));
        let Some(pane) = self.panes.get_mut(&id) else { return };
        match event {
            Event::Reply(bytes) => self.write(id, bytes, Writer::Reply),
            Event::Fuzzball(body) => self.fuzzball(id, inband::parse(&body)),
            Event::OverlongFuzzball(head) => self.fuzzball(id, inband::parse_overlong(&head)),
            // The answer is the same as the probe, so on a tty that echoes only this pause ends the exchange.
            Event::StatusProbe if pane.probe_answers.admit(now, Time::from_millis(100)) => {
                self.write(id, b"\x1b]7501;?\x1b\\".to_vec(), Writer::Reply);
            }
            Event::Status(report) => self.track_status(id, Some(&report)),
            Event::TitleChanged => self.track_status(id, None),
            Event::Bell if pane.bells.admit(now, Time::from_millis(250)) => {
                self.effects.push(Effect::Bell);
                self.mark_unseen(id);
            }
            Event::Notice(text) => {
                let source = format!("pane {} ({})", id.0, pane.program_name());
                if self.admits(format!("pane {}", id.0)) {
                    self.notify(&source, &text, Tone::Info);
                    self.effects.push(Effect::Alert { pane: Some(id), text: format!("{source}: {text}") });
                    self.mark_unseen(id);
                }
            }
            Event::Copy(data)
                if focused && data.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte)) =>
            {
                let source = format!("pane {} ({})", id.0, pane.program_name());
                let len = data.iter().filter(|byte| **byte != b'=').count() * 3 / 4;
                if self.admits(format!("copy {}", id.0)) {
                    self.notify(
                        &source,
                        &format!("copied {} to the clipboard", postern_trust::counted(len, "byte")),
                        Tone::Info,
                    );
                }
                // Its next notice would hide that one, but cannot hide this.
                self.show_activity(format!("pane {} set the clipboard", id.0));
                self.effects.push(Effect::Copy(data));
            }
            Event::StatusProbe | Event::Bell | Event::Copy(_) => {}
        }
    }

    /// With no `report`, the title has changed.
    fn track_status(&mut self, id: PaneId, report: Option<&str>) {
        self.look_at_processes(id);
        let Some(pane) = self.panes.get_mut(&id) else { return };
        let before = pane.tracker.status();
        match report {
            Some(report) => pane.tracker.report(report, self.now),
            None => {
                let source = match pane.foreground.tool {
                    Some(tool) => TitleSource::Tool(tool),
                    None if pane.foreground.processes.relay_has_input() => TitleSource::Relay,
                    None => TitleSource::OtherProgram,
                };
                pane.tracker.title(pane.terminal.title(), source, self.now);
            }
        }
        if pane.tracker.status() != before {
            pane.input.note_reaction();
        }
        let (status, name, unknown_session) =
            (pane.tracker.status(), pane.program_name().to_owned(), pane.session_id.is_none());
        self.changed();
        if (status != before || unknown_session && report.is_some())
            && self.admits(format!("session {} {status:?}", id.0))
        {
            self.refresh_session_id(id);
        }
        let news = match status {
            _ if status == before => return,
            Status::Finished => "has finished",
            Status::Permission => "needs your permission",
            Status::Question => "has a question",
            _ => return,
        };
        self.mark_unseen(id);
        if self.admits(format!("status {} {status:?}", id.0)) {
            self.effects.push(Effect::Alert { pane: Some(id), text: format!("{name} in pane {} {news}", id.0) });
        }
    }

    pub(crate) fn write(&mut self, pane: PaneId, bytes: Vec<u8>, writer: Writer) {
        if !bytes.is_empty() {
            self.effects.push(Effect::Write { pane, bytes, writer });
        }
    }
}
