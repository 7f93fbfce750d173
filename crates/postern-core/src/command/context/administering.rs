//! What is the user's alone: the server, grants, plugins and links.

use super::{Context, Wanted};
use crate::callers::Pause;
use crate::command::{Outcome, Stop};
use crate::consent::Source;
use crate::ways::installed::{self, StartedBy};
use crate::{AuditRecord, Found, Job, Plugin, PluginKey, Prompt, ScreenRequest, Verdict, panels, prompts, ways};
use postern_mux::ViewId;
use postern_plugin::registry::{Consent, PluginChange};
use postern_plugin::rpc::Error;
use postern_plugin::tree::Tone;
use postern_trust::{GrantChange, LiveGrant, PaneAccess, PaneId, Proof, Time, Who, to};
use serde_json::{Value, json};
use std::path::PathBuf;

type Owner<'turn> = Proof<'turn, to::Administer>;

impl<'turn> Context<'turn> {
    /// The call is answered once all is saved.
    pub(crate) fn stop_server(&mut self, _: &Owner<'_>) -> Outcome {
        let stop = self.pause(Pause::Work);
        self.host.desk.mux.forget_expected_losses();
        self.host.stop(Some(self.id));
        Err(stop)
    }

    pub(crate) fn send_prefix(&mut self, _: &Owner<'_>, view: ViewId) -> Result<(), Stop> {
        Ok(self.request(view, ScreenRequest::SendPrefix)?)
    }

    pub(crate) fn live_grants(&self, _: &Owner<'_>) -> &[LiveGrant] {
        self.host.consent.broker().live()
    }

    pub(crate) fn confined_panes(&self, _: &Owner<'_>) -> impl Iterator<Item = (&PaneId, &PaneAccess)> {
        self.host.consent.broker().confined_panes().iter()
    }

    /// The changes that are in force but not on disk.
    pub(crate) fn unsaved_grant_changes(&self, _: &Owner<'_>) -> &[GrantChange] {
        self.host.saving.unsaved_grant_changes()
    }

    pub(crate) fn unsaved_plugin_changes(&self, _: &Owner<'_>) -> Vec<&PluginChange> {
        self.host.saving.unsaved_plugin_changes().collect()
    }

    /// It applies at once, and the call is answered once it is saved.
    pub(crate) fn change_grants(&mut self, _: &Owner<'_>, change: GrantChange) -> Outcome {
        // The user is told in any case if it cannot be saved.
        let call = self.call().caller().map(|_| self.id);
        let host = &mut *self.host;
        host.agenda.emit(AuditRecord::of_grant_change(&change, host.consent.broker().saved()).into());
        host.consent.change_grants(&change, &mut host.agenda);
        host.saving.save_grant_change(change, call, &mut host.agenda);
        if call.is_some() { Err(self.pause(Pause::Work)) } else { Ok(Value::Null) }
    }

    pub(crate) fn plugins(&self, _: &Owner<'_>) -> impl Iterator<Item = &Plugin> {
        self.host.plugins.installed()
    }

    pub(crate) fn plugin(&self, _: &Owner<'_>, id: &str) -> Result<&Plugin, Error> {
        self.host.plugins.get(id).map_err(Error::invalid)
    }

    /// The call is answered once it is saved.
    pub(crate) fn change_plugin(&mut self, _: &Owner<'_>, change: PluginChange) -> Outcome {
        if self.is_by_hand() {
            installed::change(self.host, change, None);
            return Ok(Value::Null);
        }
        let stop = self.pause(Pause::Work);
        installed::change(self.host, change, Some(self.id));
        Err(stop)
    }

    /// For a command in a pane that would install a plugin. The card and the consent come from the plugin's files, not
    /// from what the request says of them.
    pub(crate) fn install_by_card(&mut self, id: &str, staged: Option<PathBuf>, linked: Option<PathBuf>) -> Outcome {
        self.check_not_confined()?;
        if !self.is_on_socket() {
            self.as_owner_on_socket()?;
        }
        let Some(folder) = staged.clone().or(linked.clone()) else {
            installed::offer_card(self.host, id, Source::Outside);
            return Err(Error::forbidden("the plugin needs the user's leave; its card is now open").into());
        };
        let Found::Manifest(manifest) = self.look_up(16, || Job::ReadManifest(folder))? else { return Ok(Value::Null) };
        let card = installed::card(self.host, &manifest, self.principal().asker().cloned());
        let Verdict::Install { full_access } = self.ask("install a plugin", card)? else {
            return Err(Error::forbidden("cancelled by the user").into());
        };
        let consent = Consent { linked: linked.filter(|_| staged.is_none()), ..Consent::new(&manifest, full_access) };
        let owner = self.as_owner_on_socket()?;
        self.change_plugin(&owner, PluginChange::Accept { id: manifest.id, staged, consent })
    }

    pub(crate) fn run_plugin_command(&mut self, _: &Owner<'_>, plugin: &PluginKey, command: &str) -> Result<(), Stop> {
        if let Some(known) = self.host.plugins.commands_of(plugin).filter(|known| !known.contains(&command)) {
            return Err(Error::invalid(format!("the plugin has no such command; it has {known:?}")).into());
        }
        let caller = self.running(plugin).map_err(Error::invalid)?;
        self.host.plugins.note_gesture(caller, self.host.agenda.now());
        ways::send_event(self.host, caller, "command/execute", json!({"command": command, "args": {}}));
        Ok(())
    }

    pub(crate) fn open_panel(&mut self, _: &Owner<'_>, plugin: &PluginKey) -> Result<(), Stop> {
        let (view, caller) = (self.view(), self.running(plugin).map_err(Error::invalid)?);
        panels::show(self.host, view, caller);
        Ok(())
    }

    pub(crate) fn restart_plugin(&mut self, _: &Owner<'_>, id: &str) -> Result<(), Stop> {
        Ok(installed::restart(self.host, id).map_err(Error::invalid)?)
    }

    /// `None` if no such plugin is installed.
    pub(crate) fn may_run(&self, plugin: &str) -> Option<bool> {
        Some(self.host.plugins.get(plugin).ok()?.installed().runnable().is_ok())
    }

    /// A link is distrusted wherever it comes from, so a command in a pane may hand one over unless the user said Never.
    pub(crate) fn may_hand_over_link(&mut self, wanted: Wanted) -> Result<Owner<'turn>, Stop> {
        let saved = self.host.consent.broker().saved();
        let is_blocked = self.principal().asker().is_some_and(|asker| saved.blocks(&asker.origin, &asker.name));
        if is_blocked { self.administer(wanted) } else { self.administer_or_be_in_pane(wanted) }
    }

    pub(crate) fn show_plugins_page(&mut self, _: &Owner<'_>, plugin: Option<String>) -> Result<(), Stop> {
        Ok(self.request(self.view(), ScreenRequest::ShowPlugin(plugin))?)
    }

    /// The guard is on disk before the plugin hears of the link, so that no restart of the server can lift it.
    pub(crate) fn give_link_to_plugin(&mut self, _: &Owner<'_>, id: &str, event: Value) -> Result<(), Stop> {
        self.look_up(256, || Job::NoteLink(id.into()))?;
        self.host.plugins.arm_link_guard(id, Time::ZERO, self.host.agenda.now());
        self.host.agenda.emit(AuditRecord::allowed(Who::new(id, "link"), "link reached the plugin").into());
        let caller = installed::start(self.host, id, StartedBy::User).map_err(Error::invalid)?;
        ways::send_event(self.host, caller, "url/open", event);
        Ok(())
    }

    pub(crate) fn read_linked_file(&mut self, _: &Owner<'_>, file: PathBuf) -> Result<String, Stop> {
        Ok(if let Found::Text(text) = self.look_up(256, || Job::ReadLinkedFile(file))? { text } else { String::new() })
    }

    /// Opens Send to… for a link's text.
    pub(crate) fn offer_linked_prompt(&mut self, _: &Owner<'_>, mut prompt: Prompt) -> Result<(), Stop> {
        let found = self.resolve(Vec::from_iter(prompt.folder.clone()))?.pop().flatten();
        prompt.settle_folder(found);
        Ok(prompts::ask_to_send(self.host, prompt, None)?)
    }

    /// A link from the desktop has no terminal to print to.
    pub(crate) fn tell_of_bad_link(&mut self, problem: &str) {
        self.host.agenda.notify("link", problem, Tone::Error);
    }
}
