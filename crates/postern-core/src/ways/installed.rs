//! Installed plugins: when they start and stop, and the lines that they write.

use crate::caller::{Holder, Link};
use crate::dialog::Source;
use crate::{CallerId, Effect, Host, Job, Plugin, Question, Signal, Verdict};
use postern_plugin::manifest::{Manifest, Runtime};
use postern_plugin::registry::{Consent, Installed, PluginChange};
use postern_plugin::rpc::Message;
use postern_plugin::tree::Tone;
use postern_trust::{Asker, MessageWindow, Time};
use serde_json::{Value, json};
use std::path::Path;

/// Between `shutdown` and SIGTERM, and again before SIGKILL.
const GRACE: Time = Time::from_millis(1500);
/// How runtimes word a refusal by the sandbox.
const ACCESS_ERRORS: [&str; 7] = [
    "EACCES",
    "EPERM",
    "Permission denied",
    "Operation not permitted",
    "PermissionError",
    "EAI_AGAIN",
    "name resolution",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Output,
    Errors,
}

/// `info` is the result of `host/info`.
pub fn initialize_params(manifest: &Manifest, dir: &Path, data_dir: &Path, info: &Value, context: Value) -> Value {
    json!({
        "apiVersion": info["apiVersion"],
        "agentty": {"version": info["version"]},
        "plugin": {
            "id": manifest.id, "name": manifest.name, "version": manifest.version,
            "dir": dir.to_string_lossy(), "dataDir": data_dir.to_string_lossy(),
        },
        "language": info["language"],
        "utcOffsetMinutes": info["utcOffsetMinutes"],
        "context": context,
    })
}

impl Host {
    pub fn plugins(&self) -> impl Iterator<Item = &Plugin> {
        self.plugins.values()
    }

    pub(crate) fn installed(&self, id: &str) -> Result<&Plugin, String> {
        self.plugins.get(id).ok_or_else(|| format!("no plugin {id:?} is installed; see `postern plugin list`"))
    }

    /// Adopts what is on disk. A plugin whose files or sandbox have changed is stopped.
    pub fn load_plugins(&mut self, found: Result<Vec<Installed>, String>) {
        let found = found.inspect_err(|problem| self.notify("plugins", problem, Tone::Error)).unwrap_or_default();
        let removed = self.plugins.keys().filter(|id| found.iter().all(|plugin| plugin.id != **id));
        for id in removed.cloned().collect::<Vec<_>>() {
            self.stop_plugin(&id, None);
            self.plugins.remove(&id);
        }
        found.into_iter().for_each(|installed| self.adopt(installed));
        self.tools_changed();
        self.grants_changed();
    }

    pub(crate) fn adopt(&mut self, mut installed: Installed) {
        let id = installed.id.clone();
        for change in self.unsaved_plugin_changes().filter(|change| change.id() == id) {
            installed.consent = change.applied_to(installed.consent);
        }
        let how_it_runs = |plugin: &Installed| {
            let runnable = plugin.runnable().ok();
            runnable.map(|(manifest, consent)| {
                (plugin.dir.clone(), manifest.clone(), consent.full_access, consent.access(manifest))
            })
        };
        let (before, after) =
            (self.plugins.get(&id).and_then(|old| how_it_runs(&old.installed)), how_it_runs(&installed));
        let has_panel = self.plugins.get(&id).is_some_and(|old| old.has_panel(self.panel));
        if before != after {
            self.stop_plugin(&id, None);
        }
        match self.plugins.get_mut(&id) {
            Some(plugin) => plugin.installed = installed,
            None => drop(self.plugins.insert(id.clone(), Plugin::new(installed))),
        }
        if before != after && after.is_some_and(|(_, manifest, ..)| has_panel || manifest.starts_with_host()) {
            self.start_plugin(&id, false).into_iter().filter(|_| has_panel).for_each(|caller| self.show_panel(caller));
        }
    }

    pub(super) fn install_question(&self, manifest: &Manifest, asker: Option<Asker>) -> Question {
        let old = self.plugins.get(&manifest.id).and_then(|plugin| plugin.installed.consent.as_ref());
        Question::Install { manifest: Box::new(Consent::as_updated(old, manifest)), asker, update: old.is_some() }
    }

    /// Shows the card of a plugin that is on disk, for the user to accept.
    pub fn offer_card(&mut self, id: &str, by_user: bool) {
        let Some(Installed { manifest: Ok(manifest), consent, .. }) =
            self.plugins.get(id).map(|plugin| plugin.installed.clone())
        else {
            return;
        };
        let question = self.install_question(&manifest, None);
        let decided = move |host: &mut Host, verdict| {
            if let Verdict::Install { full_access } = verdict {
                let consent =
                    Consent { linked: consent.and_then(|old| old.linked), ..Consent::new(&manifest, full_access) };
                host.change_plugin(PluginChange::Accept { id: manifest.id, staged: None, consent }, |_, _| {});
            }
        };
        drop(self.ask(if by_user { Source::User } else { Source::Outside }, None, question, decided));
    }

    /// The plugin's running instance, started if need be. A start that the user caused is told their context.
    pub(crate) fn start_plugin(&mut self, id: &str, with_context: bool) -> Result<CallerId, String> {
        let plugin = self.installed(id)?;
        if let Some(caller) = plugin.run {
            return Ok(caller);
        }
        let installed = plugin.installed.clone();
        let (manifest, consent) = installed.runnable().map_err(|why| format!("{id} is {why}; see the Plugins page"))?;
        if let Some(problem) =
            self.settings.sandbox_problem.as_ref().filter(|_| !consent.full_access && manifest.runtime != Runtime::Wasm)
        {
            let why = format!("it cannot be confined ({problem}); only installing it with full access runs it");
            self.record_stop(id, Some(why.clone()));
            return Err(format!("{id}: {why}"));
        }
        let caller = self.add_caller(Holder::Plugin(id.into()), Link::Stdio);
        let context = self.context(self.caps(caller));
        let told = if with_context { context.clone() } else { Self::empty_context() };
        let params = initialize_params(manifest, &installed.dir, &installed.data_dir, &self.info(), told);
        self.callers.entry(caller).and_modify(|caller| caller.context = context);
        self.plugins.entry(id.into()).and_modify(|plugin| plugin.begin_run(caller));
        self.effects.push(Effect::StartPlugin { caller, plugin: Box::new(installed) });
        self.send(caller, Message::request(0, "initialize", params));
        self.changed();
        Ok(caller)
    }

    /// A panel that was open when it stopped opens again. The link guard stays armed.
    pub fn restart_plugin(&mut self, id: &str) -> Result<(), String> {
        self.stop_plugin(id, None);
        let caller = self.start_plugin(id, false)?;
        if self.installed(id)?.had_panel {
            self.show_panel(caller);
        }
        Ok(())
    }

    /// The files of a plugin that is being written have changed. If it was in use, it starts again.
    pub fn reload_plugin(&mut self, id: &str, found: Result<Vec<Installed>, String>) {
        let in_use = self.plugins.get(id).is_some_and(|plugin| plugin.run.is_some() || plugin.failure.is_some());
        self.stop_plugin(id, None);
        self.load_plugins(found);
        let Some(plugin) = self.plugins.get(id) else { return };
        let (had_panel, broken) = (plugin.had_panel, plugin.installed.manifest.clone().err());
        let started = broken.map_or_else(|| in_use.then(|| self.start_plugin(id, false)).transpose(), Err);
        match started {
            Ok(caller) => {
                caller.into_iter().filter(|_| had_panel).for_each(|caller| self.show_panel(caller));
                self.notify(id, "reloaded", Tone::Success);
            }
            Err(problem) => {
                self.plugins.entry(id.into()).and_modify(|plugin| plugin.failure = in_use.then(|| problem.clone()));
                self.notify(id, &problem, Tone::Error);
            }
        }
    }

    pub fn stop_all_plugins(&mut self) {
        self.plugins.keys().cloned().collect::<Vec<_>>().iter().for_each(|id| self.stop_plugin(id, None));
    }

    /// From this moment nothing that the run writes is heard.
    fn stop_plugin(&mut self, id: &str, failure: Option<String>) {
        let Some(caller) = self.plugins.get(id).and_then(|plugin| plugin.run) else { return };
        self.send(caller, Message::notification("shutdown", json!({})));
        for (delay, signal) in [(GRACE, Signal::Terminate), (2 * GRACE, Signal::Kill)] {
            self.after(delay, move |host| host.effects.push(Effect::SignalPlugin { caller, signal }));
        }
        self.record_stop(id, failure);
    }

    fn record_stop(&mut self, id: &str, failure: Option<String>) {
        let Some(plugin) = self.plugins.get_mut(id) else { return };
        plugin.log.note(&failure.as_ref().map_or("stopped".into(), |why| format!("stopped: {why}")));
        (plugin.failure, plugin.had_panel) = (failure.clone(), plugin.has_panel(self.panel));
        let (run, name, text) = (plugin.run.take(), plugin.installed.name().to_owned(), plugin.log.text());
        self.start(Job::SaveLog { plugin: id.into(), text });
        run.into_iter().for_each(|caller| self.end_caller(caller));
        failure.into_iter().for_each(|why| self.notify(&name, &format!("stopped: {why}"), Tone::Error));
        self.changed();
    }

    fn plugin_of(&self, caller: CallerId) -> Option<String> {
        if let Holder::Plugin(id) = &self.callers.get(&caller)?.holder { Some(id.clone()) } else { None }
    }

    /// The process has ended, or never started. `failure` says why unless it ended well.
    pub fn plugin_exited(&mut self, caller: CallerId, failure: Option<String>) {
        self.plugin_of(caller).into_iter().for_each(|id| self.record_stop(&id, failure.clone()));
    }

    /// The plugin broke a limit that only the transport can see.
    pub fn plugin_misbehaved(&mut self, caller: CallerId, why: &str) {
        self.plugin_of(caller).into_iter().for_each(|id| self.stop_plugin(&id, Some(why.into())));
    }

    pub fn is_live(&self, caller: CallerId) -> bool {
        self.callers.contains_key(&caller)
    }

    pub fn plugin_line(&mut self, caller: CallerId, stream: Stream, line: &[u8]) {
        let Some(plugin) = self.plugin_of(caller).and_then(|id| self.plugins.get_mut(&id)) else { return };
        let blank = stream == Stream::Output && line.trim_ascii().is_empty();
        if plugin.lines.count(self.now) > 2 * MessageWindow::LIMIT || !blank && !self.within_rate(caller) {
            return self.plugin_misbehaved(caller, "it sent more than 240 messages in a second");
        }
        match (stream == Stream::Output).then(|| Message::parse(line)) {
            _ if blank => {}
            Some(Some(message)) => self.receive(caller, message, None),
            Some(None) => self.log_line(caller, "stdout: ", line),
            None => self.log_line(caller, "", line),
        }
    }

    fn log_line(&mut self, caller: CallerId, prefix: &str, line: &[u8]) {
        let Some(plugin) = self.plugin_of(caller).and_then(|id| self.plugins.get_mut(&id)) else { return };
        let line = String::from_utf8_lossy(&line[..line.len().min(8000)]);
        plugin.log.push(&format!("{prefix}{line}"));
        if ACCESS_ERRORS.iter().any(|error| line.contains(error))
            && !std::mem::replace(&mut plugin.told_of_sandbox, true)
        {
            plugin.tell_of_sandbox();
        }
    }
}
