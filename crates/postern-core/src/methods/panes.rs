//! Methods on panes. Each takes its pane from the proof, never from the parameters.

use super::{Call, DONE, Handled};
use crate::caller::Holder;
use crate::context::pane_json;
use crate::typing::{self, Purpose, Typing, Typist};
use crate::workspace::{Launch, Placement, check_name};
use crate::{Effect, Host, Job};
use postern_plugin::MESSAGE_LIMIT;
use postern_plugin::rpc::Error;
use postern_trust::{Capability, Need, PaneId, Proof, Time};
use postern_vt::Terminal;
use postern_vt::input::{Chord, Key};
use serde::Deserialize;
use serde_json::json;
use std::num::NonZeroUsize;
use std::path::PathBuf;

const KEY_LIMIT: usize = 1000;
/// Escaped as JSON, text at most doubles, and a plugin may refuse a line over the limit.
const TEXT_LIMIT: usize = MESSAGE_LIMIT / 2 - 1024;

pub(super) fn pane_of(proof: &Proof<'_>) -> Result<PaneId, Error> {
    proof.pane().ok_or(Error::invalid("paneId: no such pane"))
}

pub(super) fn list(host: &mut Host, proof: &Proof<'_>, _: &Call<'_>) -> Handled {
    host.focused_pane().into_iter().for_each(|pane| host.look_at_for(pane, proof));
    Ok(Some(host.workspaces_json(proof.held())))
}

/// The last `count` lines of a pane's text, which takes in its history only if `with_history`.
fn last_lines(terminal: &Terminal, with_history: bool, count: usize) -> String {
    // A line may take many rows, so more are read until there are enough whole lines.
    let mut rows = if with_history { count } else { 0 };
    let mut earlier_length = None;
    loop {
        let text = terminal.text(rows);
        if let Some(start) = memchr::memrchr_iter(b'\n', text.as_bytes()).nth(count - 1) {
            return text[start + 1..].into();
        }
        if rows == 0 || rows == usize::MAX {
            return text;
        }
        let has_stopped_growing = earlier_length.replace(text.len()) == Some(text.len());
        rows = if has_stopped_growing { usize::MAX } else { rows.saturating_mul(4) };
    }
}

pub(super) fn read(host: &mut Host, proof: &Proof<'_>, call: &Call<'_>) -> Handled {
    #[derive(Deserialize)]
    struct Params {
        #[serde(rename = "history")]
        _history: Option<bool>,
        lines: Option<NonZeroUsize>,
        /// On a socket, the result gives the text's length and the text follows it, so a command can stream it.
        #[serde(rename = "postern:raw", default)]
        raw: bool,
    }
    let Params { raw, lines, .. } = call.params()?;
    let id = pane_of(proof)?;
    let terminal = &host.pane(id).ok_or(Error::invalid("paneId: no such pane"))?.terminal;
    let with_history = call.to.need == Need::ReadHistory;
    let mut text = match lines {
        Some(count) => last_lines(terminal, with_history, count.get()),
        None => terminal.text(if with_history { usize::MAX } else { 0 }),
    };
    let is_cut = text.len() > TEXT_LIMIT && !host.is_on_socket(call.to.caller);
    if is_cut {
        let earliest = text.ceil_char_boundary(text.len() - TEXT_LIMIT);
        let line_start = text[earliest..].find('\n').map_or(earliest, |line_end| earliest + line_end + 1);
        text.drain(..line_start);
    }
    host.show_use(call.holder, "read", id);
    if raw && host.is_on_socket(call.to.caller) {
        host.respond(call.to, Ok(text.len().into()));
        host.effects.push(Effect::Send { caller: call.to.caller, line: text.into() });
        return Ok(None);
    }
    let mut result = json!({});
    result["text"] = text.into();
    if is_cut {
        result["truncated"] = true.into();
    }
    Ok(Some(result))
}

pub(super) fn send(host: &mut Host, proof: &Proof<'_>, call: &Call<'_>) -> Handled {
    #[derive(Deserialize)]
    struct Params {
        text: Option<String>,
        keys: Option<Vec<Chord>>,
        submit: Option<bool>,
    }
    let Params { text, keys, submit } = call.params()?;
    let id = pane_of(proof)?;
    let given = text.unwrap_or_default();
    let keys: Vec<Key> = keys.unwrap_or_default().into_iter().map(Key::from).collect();
    let submit = submit.unwrap_or(false);
    let text = typing::clean(&given);
    let has_only_keys = given.is_empty() && (submit || !keys.is_empty());
    if text.is_empty() && !has_only_keys {
        return Err(Error::invalid("text: expected something to type; control characters go by name, as keys"));
    }
    if keys.len() > KEY_LIMIT {
        return Err(Error::invalid("keys: expected at most 1000"));
    }
    let typing = Typing { text, keys, purpose: if submit { Purpose::Command } else { Purpose::Text } };
    host.check_typing(id, &typing, call.holder)?;
    host.show_use(call.holder, "typed in", id);
    let to = call.to.clone();
    let holder = call.holder.clone();
    let typist = Typist { holder: holder.clone(), need: to.need, call: to.cancellable_call() };
    host.deliver(id, typing, typist, Time::ZERO, move |host, outcome| {
        let result = outcome.into_result().map(|()| json!({"paneId": id, "submitted": submit}));
        host.respond_or_notify(&to, &holder, result);
    });
    Ok(None)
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
    let name = params.name.filter(|name| !name.trim().is_empty());
    for name in name.iter().chain(&params.workspace) {
        check_name(name).map_err(Error::invalid)?;
    }
    if !call.params["paneId"].is_null() {
        pane_of(proof)?;
    }
    let placement = match (params.split, params.workspace) {
        (Some(split), None) if name.is_none() => {
            Placement::Split { of: pane_of(proof)?, across: matches!(split, Split::Right) }
        }
        (Some(_), _) => {
            return Err(Error::invalid("split: expected no name or workspace with it, as those are for a tab"));
        }
        (None, Some(name)) => {
            host.workspace_named(&name).map_or(Placement::Workspace { name: Some(name), size: None }, Placement::Tab)
        }
        (None, None) => host.tab_placement_beside(proof.pane()),
    };
    let folder = match params.cwd {
        Some(named) => Some(host.folder_named_by(call.to.caller, call.holder, &named)?),
        None => host.callers_folder(call.to.caller, call.holder)?,
    };
    let command = params.command.unwrap_or_default();
    let surroundings = host.callers.get(&call.to.caller).map(|caller| caller.surroundings).unwrap_or_default();
    let launch = Launch {
        folder: folder.unwrap_or_else(|| host.folder_beside(&placement)),
        // A shell is the user's to work in, whatever opened it.
        environment_of: if command.is_empty() { None } else { surroundings.environment_of },
        command,
        tab_name: name,
        keep: params.keep.unwrap_or(false),
        opened_by: Some(call.holder.clone()),
        call: call.to.cancellable_call(),
        ..Launch::default()
    };
    let wants_focus = params.background != Some(true);
    let to = call.to.clone();
    let holder = call.holder.clone();
    host.open_pane(placement, launch, move |host, opened| {
        let result = opened.map_err(Error::from).map(|pane| {
            host.audit(holder.who(), "pane opened", Capability::Run.into(), Some(pane), true);
            let mut result = json!({"paneId": pane});
            if wants_focus && !host.offer_focus(pane, &holder, Some(to.caller)) {
                result["note"] = "it is in the background, as the user is busy elsewhere".into();
            }
            result
        });
        host.respond_later(&to, result);
    });
    Ok(None)
}

pub(super) fn close(host: &mut Host, proof: &Proof<'_>, call: &Call<'_>) -> Handled {
    let id = proof.pane().filter(|_| !call.params["paneId"].is_null()).ok_or(Error::invalid("paneId: no such pane"))?;
    if !matches!(call.holder, Holder::Owner) && !host.pane(id).is_some_and(|pane| pane.was_opened_by(call.holder)) {
        return Err(Error::forbidden("only a pane that this caller opened may be closed"));
    }
    // The rest of their line would go to whichever pane came next.
    if host.focused_pane() == Some(id) && host.user_is_typing() {
        return Err(Error::unavailable("the user is typing in that pane; try again in a moment"));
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

    pub(crate) fn show_use(&mut self, holder: &Holder, verb: &str, pane: PaneId) {
        if !matches!(holder, Holder::Owner) {
            self.show_activity(format!("{} {verb} pane {}", holder.who().0, pane.0));
        }
    }
}
