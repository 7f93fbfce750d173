//! Methods on panes. Each takes its pane from the proof, never from the parameters.

use super::{Call, DONE, Handled};
use crate::caller::Holder;
use crate::context::pane_json;
use crate::typing::{Delivery, Enter};
use crate::workspace::{Launch, Placement};
use crate::{Effect, Host, Job};
use postern_plugin::MESSAGE_LIMIT;
use postern_plugin::rpc::Error;
use postern_trust::{Capability, Need, PaneId, Proof, Time};
use postern_vt::input::{Chord, Key};
use serde::Deserialize;
use serde_json::{Value, json};
use std::path::PathBuf;

const KEY_LIMIT: usize = 1000;

pub(super) fn pane_of(proof: &Proof<'_>) -> Result<PaneId, Error> {
    proof.pane().ok_or(Error::invalid("paneId: no such pane"))
}

pub(super) fn list(host: &mut Host, proof: &Proof<'_>, _: &Call<'_>) -> Handled {
    host.focused_pane().into_iter().for_each(|pane| host.look_at_for(pane, proof));
    let describe = |workspace: &crate::Workspace| {
        let mut value = host.workspace_json(workspace, proof.held());
        value["panes"] =
            workspace.panes().filter_map(|pane| host.pane(pane)).map(|pane| pane_json(pane, proof.held())).collect();
        let tab = |tab: &crate::Tab| {
            let active = tab.id == workspace.tab().id;
            json!({"number": host.tab_number(tab), "name": host.tab_name(tab), "active": active, "paneIds": tab.panes()})
        };
        value["tabs"] = workspace.tabs.iter().map(tab).collect();
        value
    };
    Ok(Some(host.workspaces().iter().map(describe).collect()))
}

pub(super) fn read(host: &mut Host, proof: &Proof<'_>, call: &Call<'_>) -> Handled {
    #[derive(Deserialize)]
    struct Params {
        #[serde(rename = "history")]
        _history: Option<bool>,
        /// On a socket, the result gives the text's length and the text follows it, so a command can stream it.
        #[serde(rename = "postern:raw", default)]
        raw: bool,
    }
    let (Params { raw, .. }, id) = (call.params()?, pane_of(proof)?);
    let rows = if call.to.need == Need::ReadHistory { usize::MAX } else { 0 };
    let mut text = host.pane(id).map(|pane| pane.terminal.text(rows)).unwrap_or_default();
    // Escaped as JSON, text at most doubles, and a plugin may refuse a line over the limit.
    if !matches!(call.holder, Holder::Owner) {
        text.drain(..text.ceil_char_boundary(text.len().saturating_sub(MESSAGE_LIMIT / 2 - 1024)));
    }
    host.show_use(call.holder, "read", id);
    if raw && host.is_on_socket(call.to.caller) {
        host.respond(call.to, Ok(text.len().into()));
        host.effects.push(Effect::Send { caller: call.to.caller, line: text.into() });
        return Ok(None);
    }
    Ok(Some(Value::Object([("text".into(), text.into())].into_iter().collect())))
}

pub(super) fn send(host: &mut Host, proof: &Proof<'_>, call: &Call<'_>) -> Handled {
    #[derive(Deserialize)]
    struct Params {
        text: Option<String>,
        keys: Option<Vec<Chord>>,
        submit: Option<bool>,
        wait: Option<bool>,
    }
    let (Params { text, keys, submit, wait }, id) = (call.params()?, pane_of(proof)?);
    let (text, keys, submit) = (text.unwrap_or_default(), keys.unwrap_or_default(), submit.unwrap_or(false));
    let bare_keys = text.is_empty() && (!keys.is_empty() || submit && matches!(call.holder, Holder::Owner));
    if !bare_keys && !text.contains(|ch: char| !ch.is_control() || matches!(ch, '\n' | '\r' | '\t')) {
        return Err(Error::invalid("text: expected something to type; control characters go by name, as keys"));
    }
    if keys.len() > KEY_LIMIT {
        return Err(Error::invalid("keys: expected at most 1000"));
    }
    let (result, waits) = (json!({"paneId": id, "submitted": submit}), wait == Some(true));
    let delivery = Delivery {
        text,
        keys: keys.into_iter().map(Key::from).collect(),
        enter: if submit { Enter::Anywhere } else { Enter::Never },
        holder: call.holder.clone(),
        need: call.to.need,
        start_up: Time::ZERO,
        waiting: waits.then(|| (call.to.clone(), result.clone())),
    };
    host.deliver(id, delivery)?;
    host.show_use(call.holder, "typed in", id);
    Ok((!waits).then_some(result))
}

pub(super) fn open(host: &mut Host, proof: &Proof<'_>, call: &Call<'_>) -> Handled {
    #[derive(Deserialize)]
    #[serde(rename_all = "lowercase")]
    enum Split {
        Right,
        Down,
    }
    #[derive(Deserialize)]
    struct Params {
        command: Option<Vec<String>>,
        cwd: Option<PathBuf>,
        split: Option<Split>,
        background: Option<bool>,
        keep: Option<bool>,
        name: Option<String>,
        workspace: Option<String>,
    }
    let params: Params = call.params()?;
    let placement = match (params.split, params.workspace) {
        (Some(split), _) => Placement::Split { of: pane_of(proof)?, across: matches!(split, Split::Right) },
        (None, Some(name)) => {
            host.workspace_named(&name).map_or(Placement::Workspace { name: Some(name), size: None }, Placement::Tab)
        }
        (None, None) => {
            proof.pane().and_then(|pane| host.workspace_of(pane)).map_or(host.tab_placement(), Placement::Tab)
        }
    };
    let launch = Launch {
        command: params.command.unwrap_or_default(),
        folder: params.cwd,
        tab_name: params.name.filter(|name| !name.trim().is_empty()),
        keep: params.keep.unwrap_or(false),
        background: params.background.unwrap_or(false),
        opened_by: Some(call.holder.clone()),
    };
    let (to, who) = (call.to.clone(), call.holder.who());
    host.open_pane(placement, launch, move |host, opened| {
        if let Ok(pane) = opened {
            host.audit(who, "pane opened", Capability::Run.into(), Some(pane), true);
        }
        host.respond_later(&to, opened.map(|pane| json!({"paneId": pane})).map_err(Error::unavailable));
    });
    Ok(None)
}

pub(super) fn close(host: &mut Host, proof: &Proof<'_>, call: &Call<'_>) -> Handled {
    let id = proof.pane().filter(|_| !call.params["paneId"].is_null()).ok_or(Error::invalid("paneId: no such pane"))?;
    let opener = host.pane(id).and_then(|pane| pane.opened_by.as_ref());
    if !matches!(call.holder, Holder::Owner) && !opener.is_some_and(|opener| opener.is_same_as(call.holder)) {
        return Err(Error::forbidden("only a pane that this caller opened may be closed"));
    }
    host.close_pane(id);
    DONE
}

pub(super) fn session(host: &mut Host, proof: &Proof<'_>, call: &Call<'_>) -> Handled {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Params {
        max_turns: Option<f64>,
    }
    let (Params { max_turns }, id) = (call.params()?, pane_of(proof)?);
    host.look_at_folder(id);
    let query = host.agent_query(id).ok_or(Error::invalid("paneId: no agent runs in that pane"))?;
    let (caller, agent) = (call.to.caller, query.agent.name());
    let then = call.job(16, host, move |host, mut session| {
        let shown = pane_json(host.pane(id).ok_or(Error::invalid("paneId: no such pane"))?, host.caps(caller));
        (session["paneId"], session["agent"], session["status"]) = (json!(id), agent.into(), shown["status"].clone());
        match shown.get("title") {
            Some(title) => session["title"] = title.clone(),
            None => _ = session.as_object_mut().map(|fields| fields.remove("cwd")),
        }
        Ok(session)
    })?;
    host.start(Job::Transcript(query, max_turns.unwrap_or(200.0).clamp(1.0, 2000.0) as usize, then));
    host.show_use(call.holder, "read", id);
    Ok(None)
}

impl Host {
    /// Brings up to date the fields of a pane that the caller may see.
    pub(super) fn look_at_for(&mut self, pane: PaneId, proof: &Proof<'_>) {
        if proof.held().has(Capability::WorkspaceRead) {
            self.look_at_folder(pane)
        } else {
            self.look_at_processes(pane)
        }
    }

    pub(super) fn show_use(&mut self, holder: &Holder, verb: &str, pane: PaneId) {
        if !matches!(holder, Holder::Owner) {
            self.show_activity(format!("{} {verb} pane {}", holder.who().0, pane.0));
        }
    }
}
