//! The commands that are the user's own. From a pane, each that changes or reveals anything needs a dialog.

use crate::caller::{Holder, Responder};
use crate::{Effect, Host, Job, PluginKey, Question, Then, Verdict};
use postern_plugin::registry::{Consent, PluginChange};
use postern_plugin::rpc::Error;
use postern_trust::{Asker, Caps, GrantChange, Origin, PaneId};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// In bytes, of what a dialog shows of a request.
const DETAIL_LIMIT: usize = 8192;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum OwnerRequest {
    Stop,
    LiveGrants,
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
            Self::LiveGrants => ("list your grants", String::new()),
            Self::PluginStates => ("list your plugins", String::new()),
            Self::Open { link } => ("open a link", postern_trust::cut(link, 2000).into()),
            Self::Focus(pane) => ("give the keyboard to a pane", format!("pane {}", pane.0)),
            Self::RenameTab { name, .. } => ("rename a tab", name.clone()),
            Self::Stop => ("stop Postern and every program in it", String::new()),
            Self::ChangeGrants(GrantChange::Never(key)) => ("refuse a name for good", key.to_string()),
            Self::ChangeGrants(GrantChange::Revoke(key, None)) => ("forget a grant or a Never", key.to_string()),
            Self::ChangeGrants(GrantChange::Revoke(key, Some(caps))) => {
                ("take permissions away", format!("{key}: {caps:?}"))
            }
            Self::ChangeGrants(GrantChange::Always(key, given)) => ("save a grant", format!("{key}: {:?}", given.caps)),
            Self::ChangePlugin(change) => match change {
                PluginChange::Accept { id, .. } => ("install a plugin", id.clone()),
                PluginChange::Enable { id, enabled: true } => ("enable a plugin", id.clone()),
                PluginChange::Enable { id, enabled: false } => ("disable a plugin", id.clone()),
                PluginChange::Uninstall { id } => ("uninstall a plugin", id.clone()),
                PluginChange::SetRevoked { id, caps } => {
                    ("set which permissions a plugin is denied", format!("{id}: {caps:?}"))
                }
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
                OwnerRequest::LiveGrants | OwnerRequest::PluginStates => true,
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
        if let Err(error) = self.ask(holder.source(), Some(refused.caller), question, decided) {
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
                self.respond(&to, Ok(Value::Null));
                return self.shut_down();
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
            OwnerRequest::Open { link } => self.open_link(&link).map(done),
            OwnerRequest::Focus(pane) => self.existing(Some(pane)).map(|pane| self.focus(pane)).map(done),
            OwnerRequest::RenameTab { pane, name } => {
                let own = self.callers.get(&to.caller).and_then(|caller| caller.holder.own_pane());
                self.existing(pane.or(own).or(self.focused_pane())).map(|pane| self.rename_tab(pane, &name)).map(done)
            }
        };
        self.respond(&to, outcome.map_err(Error::invalid));
    }

    fn existing(&self, pane: Option<PaneId>) -> Result<PaneId, String> {
        pane.filter(|pane| self.pane(*pane).is_some()).ok_or("no such pane; see `postern pane list`".into())
    }

    fn live_grants(&self) -> Value {
        let describe = |grant: &postern_trust::LiveGrant| {
            let via = matches!(grant.origin, Origin::Unidentified { .. }).then(|| grant.origin.to_string());
            let (caps, program) = (grant.allowance.caps, &grant.allowance.program);
            json!({"key": grant.key(), "decision": "tab", "tab": grant.tab, "caps": caps, "program": program, "via": via})
        };
        self.broker.live().iter().map(describe).collect()
    }

    /// Saves what should outlive the server, and asks it to exit.
    pub fn shut_down(&mut self) {
        for pane in self.panes.keys().copied().collect::<Vec<_>>() {
            self.look_at_folder(pane);
        }
        if !self.panes.is_empty() {
            self.save_layout_at_end();
        }
        self.effects.push(Effect::Exit);
    }
}
