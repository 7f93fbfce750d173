//! Installed plugins: when they start and stop, and the lines that they write.

use crate::agenda::{Awaiting, News, Timer};
use crate::callers::{CallId, Surroundings, Way};
use crate::consent::{Source, Stake};
use crate::{AuditRecord, CallerId, Effect, Host, Job, Question, Signal, Verdict, command, describe, panels};
use postern_mux::ViewId;
use postern_plugin::manifest::{Manifest, Runtime};
use postern_plugin::registry::{Consent, Installed, PluginChange};
use postern_plugin::rpc::Message;
use postern_plugin::tree::Tone;
use postern_trust::{Asker, Principal, Time};
use serde_json::{Value, json};
use std::path::Path;

/// Between `shutdown` and SIGTERM, and again before SIGKILL.
const GRACE: Time = Time::from_millis(1500);

/// Whether a plugin that starts is told what the user is looking at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StartedBy {
    User,
    Host,
}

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

/// Adopts what is on disk. A plugin whose files or sandbox have changed is stopped.
pub(crate) fn load(host: &mut Host, found: Result<Vec<Installed>, String>, just_installed: Option<String>) {
    let found = found.inspect_err(|problem| host.agenda.notify("plugins", problem, Tone::Error)).unwrap_or_default();
    for id in host.plugins.ids().into_iter().filter(|id| found.iter().all(|plugin| plugin.id != *id)) {
        stop(host, &id, None);
        host.plugins.remove(&id);
        host.consent.set_accepted(&id, None, &mut host.agenda);
    }
    for installed in found {
        // An update is a change, even with the same manifest.
        let is_new = just_installed.as_ref() == Some(&installed.id);
        adopt(host, installed, is_new);
    }
    host.agenda.post(News::ToolsChanged);
    host.agenda.post(News::GrantsChanged);
}

fn adopt(host: &mut Host, mut installed: Installed, is_new: bool) {
    let id = installed.id.clone();
    for change in host.saving.unsaved_plugin_changes().filter(|change| change.id() == id) {
        installed.consent = change.applied_to(installed.consent);
    }
    let how_it_runs = |plugin: &Installed| {
        let (manifest, consent) = plugin.runnable().ok()?;
        Some((plugin.dir.clone(), manifest.clone(), consent.full_access, consent.access(manifest)))
    };
    let old = host.plugins.get(&id).ok();
    let has_changed = is_new || old.and_then(|old| how_it_runs(old.installed())) != how_it_runs(&installed);
    let views = old.and_then(|old| old.run()).map(|run| host.screens.views_with_panel_of(run)).unwrap_or_default();
    let runnable = installed.runnable().ok();
    let accepted = runnable.map(|(manifest, consent)| consent.caps(manifest));
    let should_run = runnable.is_some_and(|(manifest, _)| !views.is_empty() || manifest.starts_with_host());
    if has_changed {
        stop(host, &id, None);
    }
    host.consent.set_accepted(&id, accepted, &mut host.agenda);
    host.plugins.insert(installed);
    if has_changed && should_run {
        let _ = start_with_panel(host, &id, &views);
    }
}

/// The user's own change. What it takes away is gone at once, and the rest follows once it is saved.
pub(crate) fn change(host: &mut Host, change: PluginChange, call: Option<CallId>) {
    host.agenda.emit(AuditRecord::of_plugin_change(&change).into());
    let limited = host.plugins.get(change.id()).ok().filter(|_| change.takes_away());
    let limited = limited.map(|plugin| plugin.installed().clone());
    host.saving.queue_plugins_job(Some(change), call, &mut host.agenda);
    if let Some(installed) = limited {
        adopt(host, installed, false);
        host.agenda.post(News::GrantsChanged);
    }
}

pub(crate) fn card(host: &Host, manifest: &Manifest, asker: Option<Asker>) -> Question {
    let old = host.plugins.get(&manifest.id).ok().and_then(|plugin| plugin.installed().consent.as_ref());
    Question::Install { manifest: Box::new(Consent::as_updated(old, manifest)), asker, update: old.is_some() }
}

/// Shows the card of a plugin that is on disk, for the user to accept.
pub(crate) fn offer_card(host: &mut Host, id: &str, source: Source) {
    let Ok(Ok(manifest)) = host.plugins.get(id).map(|plugin| &plugin.installed().manifest) else { return };
    let question = card(host, manifest, None);
    let stake = Stake::Card(Box::new(manifest.clone()));
    let _ = host.consent.ask(source, Principal::Owner, question, stake, &mut host.agenda);
}

pub(crate) fn card_answered(host: &mut Host, manifest: Manifest, verdict: Verdict) {
    let Verdict::Install { full_access } = verdict else { return };
    let old = host.plugins.get(&manifest.id).ok().and_then(|plugin| plugin.installed().consent.as_ref());
    let consent = Consent { linked: old.and_then(|old| old.linked.clone()), ..Consent::new(&manifest, full_access) };
    change(host, PluginChange::Accept { id: manifest.id, staged: None, consent }, None);
}

/// The plugin's running instance, started if need be.
pub(crate) fn start(host: &mut Host, id: &str, by: StartedBy) -> Result<CallerId, String> {
    let plugin = host.plugins.get(id)?;
    if let Some(caller) = plugin.run() {
        return Ok(caller);
    }
    let installed = plugin.installed().clone();
    let (manifest, consent) = installed.runnable().map_err(|why| format!("{id} is {why}; see the Plugins page"))?;
    let needs_sandbox = !consent.full_access && manifest.runtime != Runtime::Wasm;
    if let Some(problem) = host.settings.sandbox_problem.as_ref().filter(|_| needs_sandbox) {
        let why = format!("it cannot be confined ({problem}); only installing it with full access runs it");
        record_stop(host, id, Some(why.clone()));
        return Err(format!("{id}: {why}"));
    }
    tracing::info!(plugin = id, "a plugin starts");
    let principal = Principal::Plugin(id.into());
    let caller = host.callers.add(principal.clone(), Way::Installed, Surroundings::default(), &mut host.agenda);
    let context = describe::context(&host.desk, host.consent.caps(&principal));
    let told = if by == StartedBy::User { context.clone() } else { describe::empty_context() };
    let params =
        initialize_params(manifest, &installed.dir, &installed.data_dir, &describe::host(&host.settings), told);
    host.subscribers.watch_context(caller, context);
    host.plugins.arrive(caller, principal);
    host.plugins.get_mut(id)?.begin_run(caller);
    host.agenda.emit(Effect::StartPlugin { caller, plugin: Box::new(installed) });
    super::send(host, caller, Message::request(0, "initialize", params));
    host.agenda.redraw();
    Ok(caller)
}

fn start_with_panel(host: &mut Host, id: &str, views: &[ViewId]) -> Result<(), String> {
    let caller = start(host, id, StartedBy::Host)?;
    for view in views {
        panels::show(host, *view, caller);
    }
    Ok(())
}

/// A panel that was open when it stopped opens again. The link guard stays armed.
pub(crate) fn restart(host: &mut Host, id: &str) -> Result<(), String> {
    stop(host, id, None);
    let views = host.plugins.get(id)?.panel_views().to_vec();
    start_with_panel(host, id, &views)
}

pub(crate) fn reload(host: &mut Host, id: &str, found: Result<Vec<Installed>, String>) {
    let is_in_use = host.plugins.get(id).is_ok_and(|plugin| plugin.is_in_use());
    stop(host, id, None);
    load(host, found, None);
    let Ok(plugin) = host.plugins.get(id) else { return };
    let views = plugin.panel_views().to_vec();
    let started = match plugin.installed().manifest.clone() {
        Err(problem) => Err(problem),
        Ok(_) if is_in_use => start_with_panel(host, id, &views),
        Ok(_) => Ok(()),
    };
    let Err(problem) = started else { return host.agenda.notify(id, "reloaded", Tone::Success) };
    host.agenda.notify(id, &problem, Tone::Error);
    if is_in_use && let Ok(plugin) = host.plugins.get_mut(id) {
        plugin.note_failure(problem);
    }
}

/// From this moment nothing that the run writes is heard.
pub(crate) fn stop(host: &mut Host, id: &str, failure: Option<String>) {
    let Some(caller) = host.plugins.get(id).ok().and_then(|plugin| plugin.run()) else { return };
    super::send(host, caller, Message::notification("shutdown", json!({})));
    host.agenda.after(GRACE, Timer::SignalPlugin(caller, Signal::Terminate));
    host.agenda.after(2 * GRACE, Timer::SignalPlugin(caller, Signal::Kill));
    record_stop(host, id, failure);
}

fn record_stop(host: &mut Host, id: &str, failure: Option<String>) {
    let Ok(plugin) = host.plugins.get_mut(id) else { return };
    tracing::info!(plugin = id, has_failed = failure.is_some(), "a plugin has stopped");
    let run = plugin.run();
    plugin.end_run(failure.clone(), run.map(|run| host.screens.views_with_panel_of(run)).unwrap_or_default());
    host.agenda.start(Job::SaveLog { plugin: id.into(), text: plugin.log().text() }, Awaiting::Success);
    if let Some(why) = failure {
        host.agenda.notify(plugin.installed().name(), &format!("stopped: {why}"), Tone::Error);
    }
    if let Some(caller) = run {
        super::end_caller(host, caller);
    }
    host.agenda.redraw();
}

fn plugin_of(host: &Host, caller: CallerId) -> Option<String> {
    if let Principal::Plugin(id) = host.callers.principal(caller)? { Some(id.clone()) } else { None }
}

pub(crate) fn exited(host: &mut Host, caller: CallerId, failure: Option<String>) {
    if let Some(id) = plugin_of(host, caller) {
        record_stop(host, &id, failure);
    }
}

pub(crate) fn misbehaved(host: &mut Host, caller: CallerId, why: &str) {
    if let Some(id) = plugin_of(host, caller) {
        stop(host, &id, Some(why.into()));
    }
}

pub(crate) fn line(host: &mut Host, caller: CallerId, stream: Stream, line: &[u8]) {
    let now = host.now();
    let Some(plugin) = plugin_of(host, caller).and_then(|id| host.plugins.get_mut(&id).ok()) else { return };
    let is_blank = stream == Stream::Output && line.trim_ascii().is_empty();
    if plugin.is_flooding(now) || !is_blank && !host.callers.is_within_rate(caller, now) {
        return misbehaved(host, caller, "it sent more than 240 messages in a second");
    }
    match stream {
        _ if is_blank => {}
        Stream::Errors => plugin.log_line("", line),
        Stream::Output => match Message::parse(line) {
            Some(message) => command::receive(host, caller, message, None),
            None => plugin.log_line("stdout: ", line),
        },
    }
}
