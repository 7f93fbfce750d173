//! What the user does at a client.

use super::Host;
use crate::agenda::News;
use crate::consent::{Deed, Source, Stake};
use crate::launch::{self, AfterStart, Launch};
use crate::screens::Audience;
use crate::typing::{Entry, Typing};
use crate::ways::installed;
use crate::{
    Client, Confining, DialogId, Effect, FolderFailure, Invocation, Notice, Question, ScreenRequest, UiEvent, Verdict,
    command, panels,
};
use postern_mux::{NewWorkspace, Placement, ViewId};
use postern_plugin::fetch::web_url;
use postern_plugin::rpc::Error;
use postern_plugin::tree::Tone;
use postern_trust::{Extras, PaneId, Principal, Process, ProcessId};
use postern_vt::Size;
use postern_vt::input::Key;
use serde_json::json;
use std::path::PathBuf;

/// What a new client asks for.
#[derive(Clone, Debug)]
pub struct Attach {
    /// It is made if need be. With none, the one used last.
    pub workspace: Option<String>,
    /// To open in a new tab.
    pub command: Vec<String>,
    /// That tab is opened confined, with a shell if there is no command.
    pub confined: Option<Extras>,
    /// The client's own, by the path that it knows it by.
    pub folder: Option<PathBuf>,
    pub process: ProcessId,
    pub client: Client,
    /// The area that it has for panes.
    pub size: Size,
}

impl Host {
    /// [`Effect::Attached`] answers it, once any program that it starts has started.
    pub fn attach(&mut self, ticket: u32, attach: Attach) {
        if let Err(error) = self.try_attach(ticket, attach) {
            self.agenda.emit(Effect::Attached(ticket, Err(error)));
        }
        self.route();
    }

    fn try_attach(&mut self, ticket: u32, attach: Attach) -> Result<(), Error> {
        let Attach { workspace, command, confined, folder, process, client, size } = attach;
        let mux = &self.desk.mux;
        let found = match &workspace {
            Some(name) => mux.workspace_named(name).ok().map(|workspace| mux.current_pane(workspace)),
            None => mux.active_pane(),
        };
        if found.is_some() && command.is_empty() && confined.is_none() {
            let view = self.desk.mux.attach(size, found).map_err(command::mux_error)?;
            self.screens.set_client(view, Some(client));
            self.agenda.emit(Effect::Attached(ticket, Ok(view)));
            return Ok(());
        }
        let placement = match found.and_then(|pane| mux.workspace_of(pane).ok()) {
            Some(workspace) => Placement::Tab(workspace.id()),
            None => Placement::Workspace(NewWorkspace { name: workspace, claim: None, size: Some(size) }),
        };
        let mut launch = Launch { command, confining: confined.map(Confining::with), ..Launch::default() };
        launch.folder = folder.or_else(|| self.desk.programs.probe().working_folder(process.pid)).unwrap_or_default();
        if launch.command.is_empty() && launch.confining.is_none() {
            launch.if_folder_fails = FolderFailure::StartAtHome;
        } else {
            launch.environment_of = Some(process);
        }
        let pane = self.desk.mux.open(placement, launch.folder.clone(), "").map_err(command::mux_error)?;
        let view = self.desk.mux.attach(size, Some(pane)).map_err(command::mux_error)?;
        self.screens.set_client(view, Some(client));
        launch::start(self, pane, launch, AfterStart::Attach { ticket, view });
        Ok(())
    }

    pub fn detach(&mut self, view: ViewId) {
        let _ = self.desk.mux.detach(view);
        self.route();
    }

    /// `size` is the area that the client has for panes.
    pub fn resize_view(&mut self, view: ViewId, size: Size) {
        let _ = self.desk.mux.resize_view(view, size);
        self.route();
    }

    /// The user has pressed a key or a button there.
    pub fn use_view(&mut self, view: ViewId) {
        let _ = self.desk.mux.use_view(view);
        self.route();
    }

    /// Whether the user's keyboard is in that client's window.
    pub fn set_has_keyboard(&mut self, view: ViewId, has_keyboard: bool) {
        let _ = self.desk.mux.set_has_keyboard(view, has_keyboard);
        self.route();
    }

    /// Runs a command as the user. What it prints, or why it failed, is shown in that view.
    pub fn invoke(&mut self, view: ViewId, invocation: Invocation) {
        command::invoke(self, view, invocation);
        self.route();
    }

    pub fn user_key(&mut self, pane: PaneId, key: &Key) {
        self.user_enters(pane, Entry::Key(key));
    }

    pub fn user_paste(&mut self, pane: PaneId, text: &str) {
        self.user_enters(pane, Entry::Paste(text));
    }

    fn user_enters(&mut self, id: PaneId, entry: Entry<'_>) {
        let ends_line = self.mux().pane(id).is_ok_and(|pane| entry.ends_line(pane.terminal()));
        if ends_line {
            self.look_at_processes(id);
        }
        let Some(pane) = self.desk.pane(id) else { return };
        self.typing.user_enters(pane, entry, &mut self.agenda);
        // A shell has no dialog, so if it takes Enter, a report of one was only text that it printed.
        let is_shell = || pane.tool() == "shell" && pane.foreground().processes.foreground().all(Process::is_shell);
        if ends_line && pane.is_blocked() && is_shell() {
            self.desk.agents.forget_foreground(id);
            self.agenda.redraw();
        }
        self.desk.mux.forget_seen_losses(self.agenda.now());
        self.route();
    }

    /// Input that is already encoded for the pane, such as the mouse's.
    pub fn user_bytes(&mut self, pane: PaneId, bytes: Vec<u8>) {
        Typing::user_sends(pane, bytes, &mut self.agenda);
        self.route();
    }

    /// The user has pressed a key that acts on the focused pane without reaching its program, as in scroll mode.
    pub fn note_user_busy(&mut self) {
        self.typing.note_user_busy(self.agenda.now());
    }

    /// The user has finished with a prompt or a list of ours.
    pub fn note_user_paused(&mut self) {
        self.typing.note_user_paused();
    }

    /// The user's answer to a dialog. Nothing else gives one.
    pub fn answer(&mut self, dialog: DialogId, verdict: Verdict) {
        self.consent.answer(dialog, verdict, &mut self.agenda);
        self.route();
    }

    pub fn dialog_seen(&mut self, dialog: DialogId) {
        self.consent.note_seen(dialog);
    }

    /// Shows the card of a plugin that is on disk, for the user to accept.
    pub fn offer_card(&mut self, plugin: &str) {
        installed::offer_card(self, plugin, Source::User);
        self.route();
    }

    /// The user did something in that view's panel.
    pub fn panel_event(&mut self, view: ViewId, event: UiEvent) {
        panels::act_on(self, view, event);
        self.route();
    }

    /// The user clicked a link in a pane. Its text may differ from where it leads, so a web address is confirmed.
    pub fn follow_link(&mut self, view: ViewId, link: &str) {
        let Some(url) = web_url(link).map(String::from) else {
            return self.invoke(view, Invocation::of("link/open", json!({"link": link})));
        };
        let asker = "The link that you clicked".into();
        let question =
            Question::Confirm { asker, wants: "open a web address".into(), detail: url.clone(), button: "Open" };
        let stake = Stake::Desktop("", Deed::Open(url));
        let _ = self.consent.ask(Source::User, Principal::Owner, question, stake, &mut self.agenda);
        self.route();
    }

    /// A notice from Postern for this view alone.
    pub fn tell(&mut self, view: ViewId, text: &str, tone: Tone) {
        self.agenda.post(News::Notice(Audience::One(view), Notice::new("", text, tone)));
        self.route();
    }

    pub fn dismiss_notice(&mut self, view: ViewId) {
        self.screens.dismiss_notice(view, &mut self.agenda);
    }

    /// What commands have asked this view's client to do.
    pub fn take_requests(&mut self, view: ViewId) -> Vec<ScreenRequest> {
        self.screens.take_requests(view)
    }
}
