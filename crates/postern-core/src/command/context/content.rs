//! Reading, typing, waiting and listing.

use super::{Context, PaneFor};
use crate::callers::{Call, Pause};
use crate::command::{self, Outcome, Stop};
use crate::typing::{AfterTyping, Keying, Order, Purpose};
use crate::waits::Condition;
use crate::{Effect, Job, ScreenRequest, describe, ways};
use postern_mux::{Buffer, Error::NoSuchPane};
use postern_plugin::MESSAGE_LIMIT;
use postern_plugin::rpc::Error;
use postern_trust::{Capability, Need, PaneId, Proof, Time, to};
use postern_vt::input::Key;
use postern_vt::{Styles, Terminal};
use serde_json::{Value, json};

/// Escaped as JSON, text at most doubles, and a plugin may refuse a line over the limit.
const TEXT_LIMIT: usize = MESSAGE_LIMIT / 2 - 1024;
/// For one name and one pane. Each such wait looks at all that the pane prints.
const TEXT_WAIT_LIMIT: usize = 64;

impl Context<'_> {
    pub(crate) fn read_screen(&mut self, pane: &PaneFor<'_, to::Read>, styles: Styles) -> Result<String, Stop> {
        Ok(self.terminal_to_read(pane.id())?.text_with(0, styles))
    }

    pub(crate) fn read_history(&mut self, pane: &PaneFor<'_, to::ReadHistory>) -> Result<&Terminal, Stop> {
        self.terminal_to_read(pane.id())
    }

    fn terminal_to_read(&mut self, pane: PaneId) -> Result<&Terminal, Stop> {
        self.show_use("read", pane);
        Ok(self.host.mux().pane(pane)?.terminal())
    }

    fn show_use(&mut self, verb: &str, pane: PaneId) {
        let principal = self.principal().clone();
        self.host.screens.show_use(&principal, verb, pane, &mut self.host.agenda);
    }

    /// The result `{text}`. On a socket, with `postern:raw`, it is the text's length, and the text follows it.
    pub(crate) fn give_text(&mut self, mut text: String) -> Outcome {
        if self.is_on_socket() && self.params["postern:raw"] == true {
            let caller = self.caller()?;
            super::super::dispatch::audit(self.host, self.id, &command::DONE, None);
            command::answer(self.host, self.id, Ok(text.len().into()));
            self.host.agenda.emit(Effect::Send { caller, line: text.into() });
            return Err(Stop::Paused);
        }
        let mut result = json!({});
        if text.len() > TEXT_LIMIT && !self.is_on_socket() {
            let earliest = text.ceil_char_boundary(text.len() - TEXT_LIMIT);
            text.drain(..text[earliest..].find('\n').map_or(earliest, |line_end| earliest + line_end + 1));
            result["truncated"] = true.into();
        }
        result["text"] = text.into();
        Ok(result)
    }

    /// Types the text, presses the keys, and then Enter if asked. The call is answered when all that is done.
    pub fn type_in(&mut self, pane: &PaneFor<'_, to::Type>, text: String, keys: Vec<Key>, submit: bool) -> Outcome {
        let id = pane.id();
        let keying = Keying {
            text: crate::typing::clean(&text),
            keys,
            purpose: if submit { Purpose::Command } else { Purpose::Text },
        };
        let principal = self.principal().clone();
        self.host.look_at_processes(id);
        self.host.typing.check(id, &keying, &principal, self.host.ways.ssh_escape(id), &self.host.desk)?;
        self.show_use("typed in", id);
        let label = self.host.plugins.label(&principal);
        let then = AfterTyping::Reply(self.id, json!({"paneId": id, "submitted": submit}));
        let order = Order { principal, label, need: Need::Type, start_up: Time::ZERO, then };
        let stop = self.pause(Pause::Typing);
        let host = &mut *self.host;
        host.typing.deliver(id, keying, order, &host.desk, &host.consent, &mut host.agenda);
        Err(stop)
    }

    /// It goes wherever the user's own paste would.
    pub(crate) fn paste_by_hand(&mut self, _: &Proof<'_, to::Administer>, text: String) {
        self.host.screens.request(self.view(), ScreenRequest::Paste(text), &mut self.host.agenda);
    }

    pub(crate) fn clear_history(&mut self, pane: &PaneFor<'_, to::Type>) -> Result<(), Stop> {
        self.host.agenda.redraw();
        Ok(self.host.desk.mux.clear_history(pane.id())?)
    }

    /// Waits for a status if `followed` is given, and for a text if `read` is.
    pub(crate) fn wait(
        &mut self,
        followed: Option<&PaneFor<'_, to::Follow>>,
        read: Option<&PaneFor<'_, to::Read>>,
        mut condition: Condition,
    ) -> Outcome {
        let id = followed.map(PaneFor::id).or(read.map(PaneFor::id)).ok_or(NoSuchPane)?;
        condition.statuses.retain(|_| followed.is_some());
        condition.text = condition.text.filter(|_| read.is_some());
        self.check_room_to_stay()?;
        self.host.look_at_processes(id);
        if read.is_some() {
            let who = self.principal().who();
            let is_theirs =
                |call: &Call| call.pause == Pause::Change && call.pane == Some(id) && call.principal.who() == who;
            if self.host.callers.calls_where(is_theirs).len() >= TEXT_WAIT_LIMIT {
                return Err(super::too_many(TEXT_WAIT_LIMIT).into());
            }
            self.show_use("read", id);
        }
        let pane = self.host.desk.pane(id).ok_or(NoSuchPane)?;
        self.host.waits.add(self.id, pane, condition, &mut self.host.agenda);
        self.host.agenda.post(crate::agenda::News::PaneChanged(id));
        Err(self.pause(Pause::Change))
    }

    fn check_room_to_stay(&self) -> Result<(), Error> {
        if self
            .call()
            .caller()
            .and_then(|caller| self.host.callers.get(caller))
            .is_some_and(|caller| caller.must_be_brief())
        {
            return Err(Error::unavailable(
                "the server has no room for another command that waits; let some others end first",
            ));
        }
        Ok(())
    }

    /// The last turns of the agent in a pane.
    pub(crate) fn conversation(&mut self, pane: &PaneFor<'_, to::ReadConversation>, turns: usize) -> Outcome {
        let id = pane.id();
        self.host.look_at_folder(id);
        let query = self
            .host
            .desk
            .agent_query(id, self.host.now())
            .ok_or(Error::invalid("paneId: no agent runs in that pane"))?;
        let agent = query.agent.name();
        self.show_use("read", id);
        let mut session = self.look_up_json(pane.proof(), 16, || Job::Transcript(query, turns))?;
        let shown = describe::pane(self.host.desk.pane(id).ok_or(NoSuchPane)?, self.held());
        session["paneId"] = json!(id);
        session["agent"] = agent.into();
        session["status"] = shown["status"].clone();
        if let Some(title) = shown.get("title") {
            session["title"] = title.clone();
        } else if let Some(fields) = session.as_object_mut() {
            fields.remove("cwd");
        }
        Ok(session)
    }

    /// Brings up to date what the caller may see of the panes that it is likeliest to care about.
    fn look_around(&mut self) {
        for pane in [self.host.mux().active_pane(), self.principal().own_pane()].into_iter().flatten() {
            if self.held().has(Capability::WorkspaceRead) {
                self.host.look_at_folder(pane);
            } else {
                self.host.look_at_processes(pane);
            }
        }
    }

    pub(crate) fn describe_host(&self, _: &Proof<'_, to::Connect>) -> Value {
        describe::host(&self.host.settings)
    }

    pub(crate) fn describe_context(&mut self, _: &Proof<'_, to::Connect>) -> Value {
        self.look_around();
        describe::context(&self.host.desk, self.held())
    }

    pub(crate) fn list_workspaces(&mut self, _: &Proof<'_, to::List>) -> Value {
        self.look_around();
        describe::workspaces(&self.host.desk, self.held())
    }

    pub(crate) fn list_tabs(&mut self, _: &Proof<'_, to::List>) -> Value {
        self.look_around();
        describe::tabs(&self.host.desk)
    }

    pub(crate) fn list_panes(&mut self, _: &Proof<'_, to::List>) -> Value {
        self.look_around();
        let principal = self.principal();
        let may_read =
            |pane| self.host.consent.allows(principal, Need::ReadScreen, self.host.desk.target(pane, principal));
        describe::panes(&self.host.desk, self.held(), may_read)
    }

    pub(crate) fn list_clients(&self, _: &Proof<'_, to::List>) -> Value {
        describe::clients(&self.host.desk, &self.host.screens)
    }

    pub(crate) fn watch_events(&mut self, _: &Proof<'_, to::List>, watches: bool) -> Result<(), Stop> {
        self.check_room_to_stay()?;
        self.host.subscribers.watch_events(self.caller()?, watches);
        Ok(())
    }

    pub(crate) fn watch_workspaces(&mut self, _: &Proof<'_, to::List>, watches: bool) -> Result<(), Stop> {
        let caller = self.caller()?;
        self.host.subscribers.watch_workspaces(caller, watches);
        ways::announce_workspaces(self.host, caller);
        Ok(())
    }

    /// Newest first.
    pub(crate) fn buffers(&self, _: &Proof<'_, to::ReadBuffers>) -> &[Buffer] {
        self.host.mux().buffers()
    }

    /// With no name, the newest.
    pub(crate) fn buffer(&self, _: &Proof<'_, to::ReadBuffers>, name: Option<&str>) -> Result<String, Stop> {
        Ok(self.host.mux().buffer(name)?.text().into())
    }

    pub(crate) fn set_buffer(
        &mut self,
        _: &Proof<'_, to::WriteBuffers>,
        name: Option<&str>,
        text: String,
    ) -> Result<String, Stop> {
        Ok(self.host.desk.mux.set_buffer(name, text)?)
    }

    pub(crate) fn delete_buffer(&mut self, _: &Proof<'_, to::WriteBuffers>, name: Option<&str>) -> Result<(), Stop> {
        Ok(self.host.desk.mux.delete_buffer(name)?)
    }
}
