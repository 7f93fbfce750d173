//! Carrying out what the host asks for.

use super::{Server, environment};
use crate::work;
use postern_core::{Effect, Job, Signal, fault_point};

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
            Effect::Spawn(spawn, then) => self.spawn_pane(spawn, then),
            Effect::Write { pane, bytes, writer } => {
                fault_point("effect", &bytes);
                self.write_pane(pane, bytes, writer);
            }
            Effect::Resize { pane, size } => self.panes.resize(pane, size),
            Effect::Close(pane) => self.close_pane(pane),
            Effect::WatchRelays { pane, processes } => self.watch_relays(pane, &processes),
            Effect::Drain(pane) => self.drain_pane(pane),
            Effect::StartPlugin { caller, plugin } => self.start_plugin(caller, *plugin),
            Effect::SignalPlugin { caller, signal } => self.signal_plugin(caller, signal == Signal::Kill),
            Effect::Send { caller, line } if self.plugins.contains_key(&caller) => self.send_to_plugin(caller, line),
            Effect::Send { caller, line } => self.send_to_caller(caller, line),
            Effect::Disconnect(caller) => self.disconnect_caller(caller),
            Effect::Job(Job::SaveLayout(_, then)) if self.keep_layout_file => self.host.complete(then.with(Ok(()))),
            Effect::Job(job) => self.start_job(job),
            Effect::Audit(record) => self.record(record),
            Effect::Copy(text) => self.with_front_client(|ui| ui.copy(&text)),
            Effect::Alert { pane, .. }
                if pane.or(self.host.focused_pane()).is_some_and(|pane| self.host.is_watched(pane)) => {}
            Effect::Alert { text, .. } => self.with_front_client(|ui| ui.alert(&text)),
            Effect::Bell => self.with_front_client(postern_ui::Ui::bell),
            Effect::ShowPlugins(id) => self
                .clients
                .last_mut()
                .into_iter()
                .for_each(|client| client.ui.follow_link_to_page(&mut self.host, id.clone())),
            Effect::Exit => self.exiting = true,
        }
    }

    fn start_job(&mut self, job: Job) {
        let login = if matches!(job, Job::Open(..)) { environment::of_login(&self.login) } else { Default::default() };
        let changes_plugins = matches!(job, Job::Plugins { .. });
        self.offload(
            work::lane(&job),
            move |paths| work::run(job, paths, &login),
            move |server, result| {
                if let Some(completion) = server.report(result).flatten() {
                    server.host.complete(completion);
                }
                if changes_plugins {
                    server.watch_linked_plugins();
                }
            },
        );
    }
}
