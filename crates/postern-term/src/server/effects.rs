//! Carrying out what the host asks for.

use super::{Server, environment};
use crate::work;
use postern_core::{Effect, Found, Job, JobId, Signal, fault_point};

impl Server {
    /// One effect may lead to more, so this runs until the host has none.
    pub(super) fn carry_out_effects(&mut self) {
        loop {
            let effects = self.host.take_effects();
            if effects.is_empty() {
                return;
            }
            for effect in effects {
                self.survive(|server| server.carry_out(effect));
            }
        }
    }

    fn carry_out(&mut self, effect: Effect) {
        match effect {
            Effect::Spawn(spawn) => self.spawn_pane(spawn),
            Effect::Write { pane, bytes, writer } => {
                fault_point("effect", &bytes);
                self.write_pane(pane, bytes, writer);
            }
            Effect::Resize { pane, size } => self.panes.resize(pane, size),
            Effect::Close(pane) => self.close_pane(pane),
            Effect::Cover(pane) => self.cover_pane(pane),
            Effect::Uncover(pane) => self.uncover_pane(pane),
            Effect::SetRights(pane, rights) => self.set_rights(pane, rights),
            Effect::WatchRelays { pane, processes } => self.watch_relays(pane, &processes),
            Effect::Drain(pane) => self.drain_pane(pane),
            Effect::StartPlugin { caller, plugin } => self.start_plugin(caller, *plugin),
            Effect::SignalPlugin { caller, signal } => self.signal_plugin(caller, signal == Signal::Kill),
            Effect::Send { caller, line } if self.plugins.contains_key(&caller) => self.send_to_plugin(caller, line),
            Effect::Send { caller, line } => self.send_to_caller(caller, line),
            Effect::Disconnect(caller) => self.disconnect_caller(caller),
            Effect::Job(id, Job::SaveLayout(_)) if self.keep_layout_file => self.host.job_ended(id, Ok(Found::Nothing)),
            Effect::Job(id, job) => self.start_job(id, job),
            Effect::Attached(id, view) => self.welcome(id, view),
            Effect::Audit(record) => self.record(record),
            Effect::Copy(text) => self.with_front_client(|ui| ui.copy(&text)),
            Effect::Alert(text) => self.with_front_client(|ui| ui.alert(&text)),
            Effect::Bell => self.with_front_client(postern_ui::Ui::bell),
            Effect::Exit => self.exiting = true,
        }
    }

    fn start_job(&mut self, id: JobId, job: Job) {
        let login = if matches!(job, Job::Open(..)) { environment::of_login(&self.login) } else { Default::default() };
        let changes_plugins = matches!(job, Job::Plugins { .. });
        self.offload(
            work::lane(&job),
            move |paths| Ok(work::run(job, paths, &login)),
            move |server, result| {
                server.host.job_ended(id, result.unwrap_or_else(|panic| Err(work::failure(panic))));
                if changes_plugins {
                    server.watch_linked_plugins();
                }
            },
        );
    }
}
