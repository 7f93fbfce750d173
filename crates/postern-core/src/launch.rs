//! Starting a pane's program, and what follows once it has started or failed to.

use crate::callers::CallId;
use crate::keyboard::{self, Mover};
use crate::prompts::{self, Sending};
use crate::{AuditRecord, Confining, Effect, FolderFailure, Host, StartError, Started, command, covering};
use postern_mux::{Loss, Placement, ViewId};
use postern_plugin::rpc::Error;
use postern_plugin::tree::Tone;
use postern_trust::{Capability, PaneId, Principal, ProcessId};
use serde_json::json;
use std::path::PathBuf;

/// As shells report a command that cannot be run.
const NOT_STARTED: i32 = 127;

#[derive(Clone, Debug, Default)]
pub(crate) struct Launch {
    /// Empty for the user's shell.
    pub command: Vec<String>,
    pub folder: PathBuf,
    pub if_folder_fails: FolderFailure,
    pub environment_of: Option<ProcessId>,
    /// The pane stays, with its text, when its program ends.
    pub keep: bool,
    pub opened_by: Option<Principal>,
    pub confining: Option<Confining>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Focus {
    Wanted,
    LeftAlone,
}

pub(crate) enum AfterStart {
    Open(CallId, Focus),
    Respawn(CallId),
    Attach {
        ticket: u32,
        view: ViewId,
    },
    Restore,
    /// It has taken the place of a program that is still there.
    Cover,
    Prompt(Box<Sending>),
}

impl AfterStart {
    /// The call that the pane was opened for. If that is cancelled before the program has started, it never does.
    pub fn opening_call(&self) -> Option<CallId> {
        match self {
            Self::Open(call, _) => Some(*call),
            Self::Prompt(sending) => sending.call(),
            Self::Respawn(_) | Self::Attach { .. } | Self::Restore | Self::Cover => None,
        }
    }
}

/// A new tab in the workspace of this pane, or with none the first workspace.
pub(crate) fn tab_beside(host: &Host, pane: Option<PaneId>) -> Placement {
    match pane.and_then(|pane| host.mux().workspace_of(pane).ok()) {
        Some(workspace) => Placement::Tab(workspace.id()),
        None => Placement::Workspace(Default::default()),
    }
}

/// Where a pane that is opened from this one starts.
///
/// A confined program can go to its own folders, where nothing is guarded, and the user's prompt might run git there. So
/// it is never followed out of its project.
pub(crate) fn folder_of(host: &mut Host, pane: PaneId) -> Option<PathBuf> {
    host.look_at_folder(pane);
    let pane = host.mux().pane(pane).ok()?;
    match pane.confinement().and_then(|confinement| confinement.project.as_ref()) {
        Some(project) if !pane.folder().starts_with(project) => Some(project.into()),
        _ => Some(pane.folder().into()),
    }
}

/// The folder of the pane that a new one would open beside.
pub(crate) fn folder_beside(host: &mut Host, placement: &Placement) -> PathBuf {
    let mux = host.mux();
    let beside = match placement {
        Placement::Split(split) => Some(split.of),
        Placement::Tab(id) => mux.workspace(*id).ok().map(|workspace| mux.current_pane(workspace)),
        Placement::Workspace(_) => mux.active_pane(),
    };
    beside.and_then(|pane| folder_of(host, pane)).unwrap_or_else(|| host.settings.home.clone())
}

impl Launch {
    /// What the pane, and a new workspace, have as their folder until the program has been looked at. It is not a confined
    /// caller's to choose.
    pub fn first_known_folder(&self) -> PathBuf {
        let inherited = self.confining.as_ref().filter(|confining| confining.inherited_from.is_some());
        inherited
            .and_then(|confining| confining.confinement.project.as_ref())
            .map_or(self.folder.clone(), PathBuf::from)
    }
}

/// For a pane that the mux has just opened or emptied.
pub(crate) fn start(host: &mut Host, pane: PaneId, launch: Launch, then: AfterStart) {
    let _ =
        host.desk.mux.set_confinement(pane, launch.confining.as_ref().map(|confining| confining.confinement.clone()));
    if let Ok(size) = host.mux().pane(pane).map(|pane| pane.terminal().size()) {
        host.desk.programs.start(pane, launch, size, then, &mut host.agenda);
    }
}

pub(crate) fn started(host: &mut Host, pane: PaneId, started: Result<Started, StartError>) {
    let Some(then) = host.desk.programs.end_start(pane) else { return };
    match started {
        Ok(started) => {
            tracing::info!(pane = pane.0, "a pane's program started");
            if let Started::Elsewhere(folder, problem) = started {
                note_other_folder(host, pane, folder, &problem, &then);
            }
            host.look_at_processes(pane);
            host.desk.programs.expect_new_program(pane, &mut host.agenda);
            succeed(host, pane, then);
        }
        Err(problem) if matches!(then, AfterStart::Cover) => drop(covering::uncover(host, pane, Err(problem.into()))),
        Err(problem) => {
            tracing::warn!(pane = pane.0, %problem, "a pane's program did not start");
            let now = host.now();
            let _ = match then {
                AfterStart::Restore => host.desk.mux.lose(pane, Loss::NotRestored, now),
                AfterStart::Respawn(_) => host.desk.mux.mark_exited(pane, NOT_STARTED),
                _ => host.desk.mux.close(pane),
            };
            fail(host, then, problem.into());
        }
    }
}

/// For a pane that closes, or is given another program, while it may still be starting one.
pub(crate) fn abandon(host: &mut Host, pane: PaneId) {
    match host.desk.programs.end_start(pane) {
        None | Some(AfterStart::Restore) => {}
        Some(then) => fail(host, then, Error::unavailable("the pane was closed before its program started")),
    }
}

fn note_other_folder(host: &mut Host, pane: PaneId, folder: PathBuf, problem: &str, then: &AfterStart) {
    let Ok(asked) = host.mux().pane(pane).map(|pane| pane.folder()) else { return };
    let lost = if asked.as_os_str().is_empty() { "its folder".into() } else { asked.to_string_lossy() };
    let news = format!("pane {} started in {}, as it cannot enter {lost}: {problem}", pane.0, folder.display());
    host.agenda.notify("", &news, Tone::Error);
    let _ = match then {
        AfterStart::Restore => host.desk.mux.set_stand_in_folder(pane, folder),
        _ => host.desk.mux.set_folder(pane, folder),
    };
}

fn succeed(host: &mut Host, pane: PaneId, then: AfterStart) {
    let mut result = json!({"paneId": pane});
    match then {
        AfterStart::Open(id, focus) => {
            let Some(call) = host.callers.call(id) else { return };
            let mover = Mover::of(call);
            if call.caller().is_some() {
                let record = AuditRecord::allowed(call.principal.who(), "pane opened");
                host.agenda.emit(record.using(Capability::Run).on(Some(pane)).into());
            }
            if focus == Focus::Wanted && !keyboard::offer(host, pane, &mover) {
                result["note"] = "it is in the background, as the user is busy elsewhere".into();
            }
            host.agenda.reply(id, Ok(result));
        }
        AfterStart::Respawn(call) => host.agenda.reply(call, Ok(result)),
        AfterStart::Attach { ticket, view } => host.agenda.emit(Effect::Attached(ticket, Ok(view))),
        AfterStart::Restore | AfterStart::Cover => {}
        AfterStart::Prompt(sending) => prompts::pane_opened(host, *sending, pane),
    }
}

fn fail(host: &mut Host, then: AfterStart, error: Error) {
    match then {
        AfterStart::Open(call, _) | AfterStart::Respawn(call) => command::answer(host, call, Err(error)),
        AfterStart::Attach { ticket, view } => {
            let _ = host.desk.mux.detach(view);
            host.agenda.emit(Effect::Attached(ticket, Err(error)));
        }
        AfterStart::Restore => {
            let news = format!("a pane could not be restored, and stays in the saved layout: {error}");
            host.agenda.notify("", &news, Tone::Error);
        }
        // Its call is answered when the pane is given back.
        AfterStart::Cover => {}
        AfterStart::Prompt(sending) => prompts::finish(host, *sending, Err(error)),
    }
}
