//! The commands that are the user's own. From a pane, each that changes or reveals anything needs a dialog.

use crate::caller::{Holder, Responder};
use crate::workspace::check_name;
use crate::{Host, Job, PluginKey, Question, Then, Verdict};
use postern_plugin::registry::{Consent, PluginChange};
use postern_plugin::rpc::Error;
use postern_plugin::tree::Tone;
use postern_trust::{Asker, Caps, GrantChange, Origin, PaneId, Time};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// In bytes, of what a dialog shows of a request.
const DETAIL_LIMIT: usize = 8192;
/// How long a change of focus waits for the user to pause in typing, and how often it looks.
const TYPING_PATIENCE: Time = Time::from_secs(10);
const TYPING_RETRY: Time = Time::from_millis(50);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum OwnerRequest {
    Stop,
    LiveGrants,
    /// The changes that are in force but not on disk.
    Unsaved,
    ChangeGrants(GrantChange),
    PluginStates,
    ChangePlugin(PluginChange),
    RunCommand {
        plugin: String,
        command: String,
    },
    ShowPanel {
        plugin: String,
    },
    Restart {
        plugin: String,
    },
    Logs {
        plugin: String,
    },
    Open {
        link: String,
    },
    Focus(PaneId),
    SwitchWorkspace(String),
    /// The tab of this pane; by default, of the caller's or else the focused one.
    RenameTab {
        pane: Option<PaneId>,
        name: String,
    },
}

impl OwnerRequest {
    /// What the user is asked to confirm, and on what.
    fn in_words(&self) -> (&'static str, String) {
        match self {
            Self::LiveGrants | Self::Unsaved => ("list your grants", String::new()),
            Self::PluginStates => ("list your plugins", String::new()),
            Self::Open { link } => ("open a link", postern_trust::cut(link, 2000).into()),
            Self::Focus(pane) => ("give the keyboard to a pane", format!("pane {}", pane.0)),
            Self::SwitchWorkspace(name) => ("show another workspace", name.clone()),
            Self::RenameTab { name, .. } => ("rename a tab", name.clone()),
            Self::Stop => ("stop Postern and every program in it", String::new()),
            Self::ChangeGrants(GrantChange::Never(key)) => ("refuse a name for good", key.to_string()),
            Self::ChangeGrants(GrantChange::Revoke(key, None)) => ("forget a grant or a Never", key.to_string()),
            Self::ChangeGrants(GrantChange::Revoke(key, Some(caps))) => {
                ("take permissions away", format!("{key}: {caps:?}"))
            }
            Self::ChangeGrants(GrantChange::Always(key, given)) => ("save a grant", format!("{key}: {:?}", given.caps)),
            Self::ChangeGrants(GrantChange::Bind(key, _)) => ("tie a grant to other host keys", key.to_string()),
            Self::ChangePlugin(change) => match change {
                PluginChange::Accept { id, .. } => ("install a plugin", id.clone()),
                PluginChange::Enable { id, enabled: true } => ("enable a plugin", id.clone()),
                PluginChange::Enable { id, enabled: false } => ("disable a plugin", id.clone()),
                PluginChange::Uninstall { id } => ("uninstall a plugin", id.clone()),
                PluginChange::Revoke { id, caps } => ("take permissions from a plugin", format!("{id}: {caps:?}")),
                PluginChange::GiveBack { id, caps } => ("give a plugin permissions back", format!("{id}: {caps:?}")),
                PluginChange::Allow { id, access: None } => {
                    ("take back what a plugin was allowed to reach", id.clone())
                }
                PluginChange::Allow { id, access: Some(access) } => (
                    "let a plugin reach more",
                    [id.clone()].into_iter().chain(access.describe()).collect::<Vec<_>>().join("\n"),
                ),
            },
            Self::RunCommand { plugin, command } => ("run a plugin's command", format!("{plugin}: {command}")),
            Self::ShowPanel { plugin } => ("open a plugin's panel", plugin.clone()),
            Self::Restart { plugin } => ("restart a plugin", plugin.clone()),
            Self::Logs { plugin } => ("read a plugin's log", plugin.clone()),
        }
    }
}

impl Host {
    pub(super) fn owner_request(&mut self, holder: &Holder, to: Responder, request: OwnerRequest) {
        let Some(asker) = holder.asker().filter(|asker| !self.is_harmless(asker, &request)).cloned() else {
            return self.carry_out(to, request);
        };
        let (wants, detail) = request.in_words();
        if detail.len() > DETAIL_LIMIT {
            return self.respond(&to, Err(Error::invalid("the request is too long to show to the user")));
        }
        let OwnerRequest::ChangePlugin(PluginChange::Accept { id, staged, consent }) = request else {
            let who =
                asker.program.iter().fold(self.label(holder), |label, program| format!("{label}, run by {program},"));
            let question = Question::Confirm { asker: who, wants: wants.into(), detail, button: "Confirm" };
            return self
                .confirm(holder, to, wants, question, |verdict| (verdict == Verdict::Confirm).then_some(request));
        };
        let Some(folder) = staged.clone().or(consent.linked.clone()) else {
            self.offer_card(&id, false);
            return self.respond(&to, Err(Error::forbidden("the plugin needs the user's leave; its card is now open")));
        };
        // The card and the consent come from the files, not from what the request says of them.
        let holder = holder.clone();
        let then = Then::new(move |host, manifest| {
            let manifest: postern_plugin::manifest::Manifest = match manifest {
                Ok(manifest) => manifest,
                Err(problem) => return host.respond(&to, Err(Error::invalid(problem))),
            };
            if host.is_cancelled(&to) {
                return;
            }
            let question = host.install_question(&manifest, Some(asker));
            host.confirm(&holder, to, wants, question, move |verdict| {
                let Verdict::Install { full_access } = verdict else { return None };
                let consent = Consent {
                    linked: consent.linked.filter(|_| staged.is_none()),
                    ..Consent::new(&manifest, full_access)
                };
                Some(OwnerRequest::ChangePlugin(PluginChange::Accept { id: manifest.id, staged, consent }))
            });
        });
        self.start(Job::ReadManifest(folder, then));
    }

    /// A program in a pane can read the same lists from the files, and a link is distrusted wherever it comes from.
    fn is_harmless(&self, asker: &Asker, request: &OwnerRequest) -> bool {
        asker.place.is_some()
            && match request {
                OwnerRequest::LiveGrants | OwnerRequest::Unsaved | OwnerRequest::PluginStates => true,
                OwnerRequest::Open { link } => {
                    !self.link_takes_screen(link) && !self.broker.saved().blocks(&asker.origin, &asker.name)
                }
                _ => false,
            }
    }

    fn confirm(
        &mut self,
        holder: &Holder,
        to: Responder,
        action: &'static str,
        question: Question,
        accepted: impl FnOnce(Verdict) -> Option<OwnerRequest> + 'static,
    ) {
        let (who, pane, refused) = (holder.who(), holder.own_pane(), to.clone());
        let decided = move |host: &mut Host, verdict| {
            let request = accepted(verdict);
            host.audit(who, action, Caps::NONE, pane, request.is_some());
            match request {
                Some(request) => host.carry_out(to, request),
                None => host.respond(&to, Err(Error::forbidden("cancelled by the user"))),
            }
        };
        if let Err(error) = self.ask(holder.source(), Some(&refused), question, decided) {
            self.respond(&refused, Err(error));
        }
    }

    fn carry_out(&mut self, to: Responder, request: OwnerRequest) {
        let saved = |to: Responder| {
            move |host: &mut Host, result: Result<(), String>| {
                host.respond(&to, result.map(|()| Value::Null).map_err(Error::internal))
            }
        };
        let done = |()| Value::Null;
        let outcome = match request {
            OwnerRequest::ChangeGrants(change) => return self.change_grants(change, saved(to)),
            OwnerRequest::ChangePlugin(change) => return self.change_plugin(change, saved(to)),
            OwnerRequest::Stop => {
                self.forget_expected_losses();
                return self.shut_down(saved(to));
            }
            OwnerRequest::Open { link } => {
                let followed = move |host: &mut Host, result: Result<(), String>| {
                    // A link from the desktop has no terminal to print to.
                    if let Err(problem) = &result {
                        host.notify("link", problem, Tone::Error);
                    }
                    host.respond(&to, result.map(done).map_err(Error::invalid))
                };
                return self.open_link(&link, followed);
            }
            OwnerRequest::Focus(_) | OwnerRequest::SwitchWorkspace(_) => {
                return self.move_focus(to, request, self.now + TYPING_PATIENCE);
            }
            OwnerRequest::Unsaved => {
                let plugins: Vec<&PluginChange> = self.unsaved_plugin_changes().collect();
                Ok(json!({"grants": self.unsaved_grant_changes(), "plugins": plugins}))
            }
            OwnerRequest::LiveGrants => Ok(self.live_grants()),
            OwnerRequest::PluginStates => {
                Ok(self.plugins.iter().map(|(id, plugin)| (id.clone(), plugin.state())).collect())
            }
            OwnerRequest::RunCommand { plugin, command } => {
                self.run_command(&PluginKey::Installed(plugin), &command).map(done)
            }
            OwnerRequest::ShowPanel { plugin } => self.open_panel(&PluginKey::Installed(plugin)).map(done),
            OwnerRequest::Restart { plugin } => self.restart_plugin(&plugin).map(done),
            OwnerRequest::Logs { plugin } => self.installed(&plugin).map(|plugin| plugin.log.text().into()),
            OwnerRequest::RenameTab { pane, name } => {
                let own = self.callers.get(&to.caller).and_then(|caller| caller.holder.own_pane());
                let pane = check_name(&name).and(self.existing(pane.or(own).or(self.focused_pane())));
                pane.map(|pane| self.rename_tab(pane, &name)).map(done)
            }
        };
        self.respond(&to, outcome.map_err(Error::invalid));
    }

    /// Waits for a pause in the user's typing. A request from a pane has been confirmed, so is the user's own choice.
    fn move_focus(&mut self, to: Responder, request: OwnerRequest, gives_up: Time) {
        let is_from_outside = self.callers.get(&to.caller).is_some_and(|caller| matches!(caller.holder, Holder::Owner));
        let (pane, moves_client) = match &request {
            OwnerRequest::SwitchWorkspace(name) => {
                let workspace = self.workspace_named(name).and_then(|id| self.workspace(id));
                let pane = workspace.map(|workspace| workspace.tab().focus());
                (pane.ok_or("no such workspace; see `postern tab list`".into()), true)
            }
            OwnerRequest::Focus(pane) => (self.existing(Some(*pane)), !is_from_outside),
            _ => return,
        };
        let pane = match pane {
            _ if self.is_cancelled(&to) => return,
            Ok(pane) => pane,
            Err(problem) => return self.respond(&to, Err(Error::invalid(problem))),
        };
        let changes_pane = moves_client && self.focused_pane() != Some(pane);
        if is_from_outside && (self.would_interrupt(pane) || changes_pane && self.user_is_typing()) {
            if self.now >= gives_up {
                return self.respond(&to, Err(Error::unavailable("the user is typing, so the focus has not moved")));
            }
            self.after(TYPING_RETRY, move |host| host.move_focus(to, request, gives_up));
            return;
        }
        if moves_client {
            self.focus(pane);
        } else {
            self.focus_from_outside(pane);
        }
        self.respond(&to, Ok(Value::Null));
    }

    fn existing(&self, pane: Option<PaneId>) -> Result<PaneId, String> {
        pane.filter(|pane| self.pane(*pane).is_some()).ok_or("no such pane; see `postern pane list`".into())
    }

    fn live_grants(&self) -> Value {
        let describe = |grant: &postern_trust::LiveGrant| {
            let via = matches!(grant.origin, Origin::Unidentified { .. }).then(|| grant.origin.to_string());
            let caps = grant.allowance.caps;
            let program = grant.allowance.program.as_ref().map(ToString::to_string);
            json!({"key": grant.key(), "decision": "tab", "tab": grant.tab, "caps": caps, "program": program, "via": via})
        };
        self.broker.live().iter().map(describe).collect()
    }
}
