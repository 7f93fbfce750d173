//! `workspace/watch`: telling a plugin of the workspaces as they change, so that it need not keep asking.

use super::{Call, DONE, Handled};
use crate::{CallerId, Host};
use postern_plugin::rpc::{Error, Message};
use postern_trust::{Capability, Proof, Time};
use serde::Deserialize;
use serde_json::{Value, json};

/// A spinner in a title changes the list many times a second.
const INTERVAL: Time = Time::from_millis(200);

#[derive(Default)]
pub(crate) struct WorkspaceWatch {
    told: Value,
    is_due: bool,
}

pub(super) fn watch(host: &mut Host, _: &Proof<'_>, call: &Call<'_>) -> Handled {
    #[derive(Deserialize)]
    struct Params {
        stop: Option<bool>,
    }
    let Params { stop } = call.params()?;
    if host.is_on_socket(call.to.caller) {
        return Err(Error::unavailable("a caller on the socket is sent no events"));
    }
    if let Some(caller) = host.callers.get_mut(&call.to.caller) {
        caller.workspace_watch = (stop != Some(true)).then(WorkspaceWatch::default);
    }
    host.announce_workspaces(call.to.caller);
    DONE
}

impl Host {
    fn workspace_watch(&mut self, caller: CallerId) -> Option<&mut WorkspaceWatch> {
        self.callers.get_mut(&caller)?.workspace_watch.as_mut()
    }

    pub(crate) fn announce_workspaces_soon(&mut self, caller: CallerId) {
        if let Some(watch) = self.workspace_watch(caller)
            && !watch.is_due
        {
            watch.is_due = true;
            self.after(INTERVAL, move |host| host.announce_workspaces(caller));
        }
    }

    fn announce_workspaces(&mut self, caller: CallerId) {
        let held = self.caps(caller);
        let workspaces = self.workspaces_json(held);
        let Some(watch) = self.workspace_watch(caller) else { return };
        watch.is_due = false;
        if held.has(Capability::WorkspaceRead) && watch.told != workspaces {
            watch.told = workspaces.clone();
            self.send(caller, Message::notification("workspace/changed", json!({"workspaces": workspaces})));
        }
    }
}
