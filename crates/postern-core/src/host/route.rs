//! Who hears of what: each of the mux's events, each part's news, each timer and each job's end.

use super::Host;
use crate::agenda::{AfterProject, Awaiting, News, Timer};
use crate::consent::{Settled, Stake};
use crate::screens::Audience;
use crate::subscribers::public_event;
use crate::typing::AfterTyping;
use crate::ways::{self, inband, installed, socket, token};
use crate::{Effect, Found, JobId, JobResult, Question, Writer, command, desktop, launch, panels, prompts};
use postern_mux::Event;
use postern_plugin::rpc::Message;
use postern_plugin::tree::Tone;
use postern_trust::PaneId;
use serde_json::json;

impl Host {
    /// Goes on until the parts have nothing more to tell each other.
    pub(crate) fn route(&mut self) {
        loop {
            self.route_mux_events();
            let Some(news) = self.agenda.take_news() else { return };
            self.route_news(news);
        }
    }

    pub(super) fn route_mux_events(&mut self) {
        loop {
            let events = self.desk.mux.take_events();
            if events.is_empty() {
                return;
            }
            self.agenda.redraw();
            let is_followed = !self.subscribers.of_events().is_empty();
            for event in events {
                if is_followed && let Some(public) = public_event(&event, &self.desk) {
                    ways::broadcast(self, public);
                }
                if event.bears_on_saved_layout() {
                    self.saving.layout_changed(&mut self.agenda);
                }
                self.route_mux_event(event);
            }
        }
    }

    fn route_mux_event(&mut self, event: Event) {
        match event {
            Event::PaneResized(pane, size) => self.agenda.emit(Effect::Resize { pane, size }),
            Event::PaneExited(pane, _) => {
                self.release_program(pane);
                self.pane_changed(pane);
            }
            Event::PaneClosed(pane) => self.pane_closed(pane),
            Event::PaneMoved(pane, _) => ways::pane_moved(self, pane),
            Event::TabClosed(tab) => self.consent.close_tab(tab),
            Event::KeyboardMoved { from, to } => {
                self.report_focus(from, b"\x1b[O");
                self.report_focus(to, b"\x1b[I");
            }
            Event::ViewDetached(view) if self.mux().view(view).is_ok() => self.screens.set_client(view, None),
            Event::ViewDetached(view) => {
                panels::close(self, view);
                self.screens.remove(view, &mut self.agenda);
            }
            _ => {}
        }
    }

    fn pane_closed(&mut self, pane: PaneId) {
        launch::abandon(self, pane);
        self.release_program(pane);
        self.desk.programs.remove(pane, &mut self.agenda);
        self.waits.pane_closed(pane, &mut self.agenda);
        self.pane_changed(pane);
        self.plan_decision();
        if self.mux().panes().len() == 0 {
            self.saving.save_layout(&self.desk.mux, &mut self.agenda);
        }
    }

    fn plan_decision(&mut self) {
        if let Some(due) = self.mux().next_decision() {
            self.agenda.after(due.saturating_sub(self.agenda.now()), Timer::DecideLosses);
        }
    }

    fn report_focus(&mut self, pane: Option<PaneId>, report: &[u8]) {
        if let Some(pane) = pane.and_then(|pane| self.desk.mux.pane(pane).ok())
            && pane.terminal().modes().focus_events
        {
            self.agenda.write(pane.id(), report.into(), Writer::Reply);
        }
    }

    fn pane_changed(&mut self, id: PaneId) {
        if let Some(event) = self.subscribers.status_event(id, &self.desk) {
            self.agenda.redraw();
            ways::broadcast(self, event);
        }
        // A pane with a prompt still on its way in has not reached the status that follows it.
        if let Some(pane) = self.desk.pane(id).filter(|_| !self.typing.is_delivering(id)) {
            self.waits.look_at_status(pane, &mut self.agenda);
        }
    }

    fn route_news(&mut self, news: News) {
        match news {
            News::Reply(call, outcome) => command::answer(self, call, outcome),
            News::Notice(Audience::One(view), notice) if self.mux().view(view).is_ok() => {
                self.screens.notify(view, notice, &mut self.agenda);
            }
            News::Notice(_, notice) => {
                for view in self.desk.mux.views() {
                    self.screens.notify(view.id(), notice.clone(), &mut self.agenda);
                }
            }
            News::Alert(pane, text) => {
                if !pane.or(self.mux().active_pane()).is_some_and(|pane| self.mux().is_watched(pane)) {
                    self.agenda.emit(Effect::Alert(text));
                }
            }
            News::Event(event) => ways::broadcast(self, event),
            News::Settled(settled) => self.route_answer(*settled),
            News::SaveGrant(change) => self.saving.save_grant_change(change, None, &mut self.agenda),
            News::GrantsChanged => {
                self.consent.close_settled(&mut self.agenda);
                self.confined.tell_wardens(&self.consent, &mut self.agenda);
                ways::take_back_what_is_not_granted(self);
                self.agenda.redraw();
            }
            News::GrantsLoaded(loaded) => {
                if let Err(problem) = &loaded {
                    self.agenda.notify("grants", problem, Tone::Error);
                }
                self.consent.load_grants(loaded.ok(), self.saving.unsaved_grant_changes(), &mut self.agenda);
            }
            News::PluginsLoaded(found, just_installed) => installed::load(self, found, just_installed),
            News::ToolsChanged => {
                for caller in self.subscribers.of_tools() {
                    ways::send(self, caller, Message::notification("tools/changed", json!({})));
                }
            }
            News::Input { pane, may_start_program: true } => {
                self.desk.programs.expect_new_program(pane, &mut self.agenda)
            }
            News::Input { pane, .. } => self.desk.programs.note_activity(pane, &mut self.agenda),
            News::Submitted(pane) => self.desk.agents.prompt_submitted(pane),
            News::TypingEnded(pane, then, outcome) => {
                match then {
                    AfterTyping::Reply(call, result) => {
                        command::answer(self, call, outcome.into_result().map(|()| result))
                    }
                    AfterTyping::Prompt(sending) => prompts::typed(self, *sending, pane, outcome),
                }
                self.agenda.post(News::PaneChanged(pane));
            }
            News::PaneChanged(pane) => self.pane_changed(pane),
        }
    }

    fn route_answer(&mut self, settled: Settled) {
        let Settled { question, principal, stake, verdict } = settled;
        match stake {
            Stake::Permission(call) => command::run_again(self, call),
            Stake::Confirmation(call, words) => command::confirmed(self, call, words, verdict),
            Stake::Access => {
                if let Question::Access(question) = question {
                    self.confined.answered(*question, verdict, &mut self.consent, &mut self.agenda);
                }
            }
            Stake::Name(call) => socket::name_decided(self, call, principal, &question, verdict),
            Stake::Hello(greeting) => inband::hello_decided(self, *greeting, verdict),
            Stake::Card(manifest) => installed::card_answered(self, *manifest, verdict),
            Stake::SendTo(caller) => prompts::send_as_chosen(self, question, principal, caller, verdict),
            Stake::Desktop(method, deed) => desktop::decided(self, &principal, method, deed, verdict),
        }
    }

    pub(super) fn route_timer(&mut self, timer: Timer) {
        match timer {
            Timer::Upkeep(pane) => self.keep_up_with(pane),
            Timer::EndSynchronizedUpdate(pane) => drop(self.desk.mux.end_synchronized_update(pane)),
            Timer::TypeNext(pane) => {
                self.look_at_processes(pane);
                self.typing.type_next(pane, &self.desk, &self.consent, &mut self.agenda);
            }
            Timer::AskForConfined(pane) => self.confined.ask(pane, &mut self.consent, &mut self.agenda),
            Timer::DecideLosses => self.desk.mux.decide_losses(self.agenda.now()),
            Timer::DismissNotice(view) => self.screens.dismiss_notice(view, &mut self.agenda),
            Timer::EndActivity => self.screens.end_activity(&mut self.agenda),
            Timer::RedrawPanel(caller) => {
                if let Some(tree) = self.plugins.take_next_tree(caller) {
                    panels::set_tree(self, caller, tree);
                }
            }
            Timer::AnnounceWorkspaces(caller) => ways::announce_workspaces(self, caller),
            Timer::RetryCall(call) => command::run_again(self, call),
            Timer::TimeOutWait(call) => self.waits.time_out(call, &self.desk, &mut self.agenda),
            Timer::TimeOutTool(call) => self.plugins.give_up_tool_call(call, &mut self.agenda),
            Timer::EndTokenWait(caller) => token::end_wait(self, caller),
            Timer::TokenAbsent(caller) => token::absent(self, caller),
            Timer::DropUnfinishedMessage(pane, id) => token::drop_unfinished(self, pane, id),
            Timer::SignalPlugin(caller, signal) => self.agenda.emit(Effect::SignalPlugin { caller, signal }),
            Timer::EndGrant(asker) => self.consent.bye(&asker, &mut self.agenda),
            Timer::SaveLayout => self.saving.save_layout(&self.desk.mux, &mut self.agenda),
            Timer::RetrySaving => self.saving.save_everything(&self.desk.mux, &mut self.agenda),
            Timer::GiveUpSaving => self.saving.give_up(&mut self.agenda),
        }
    }

    /// For the job that an [`Effect::Job`] asked for.
    pub fn job_ended(&mut self, job: JobId, result: JobResult) {
        let Some(awaiting) = self.agenda.take_job(job) else { return };
        let problem = result.as_ref().err().map(|error| error.message.clone()).unwrap_or_default();
        match (awaiting, result) {
            (Awaiting::Call(call, ..), result) => command::found(self, call, result),
            (Awaiting::Grants, Ok(Found::Grants(grants))) => self.saving.grants_job_ended(Ok(grants), &mut self.agenda),
            (Awaiting::Grants, _) => self.saving.grants_job_ended(Err(problem), &mut self.agenda),
            (Awaiting::Plugins, Ok(Found::Plugins(found))) => {
                self.saving.plugins_job_ended(Ok(found), &self.plugins, &mut self.agenda);
            }
            (Awaiting::Plugins, _) => self.saving.plugins_job_ended(Err(problem), &self.plugins, &mut self.agenda),
            (Awaiting::Layout, result) => {
                self.saving.layout_job_ended(result.map(drop).or(Err(problem)), &mut self.agenda)
            }
            (Awaiting::SessionId(pane), result) => {
                let session_id = if let Ok(Found::Text(id)) = result { Some(id) } else { None };
                self.desk.agents.session_found(pane, job, session_id);
                self.agenda.redraw();
            }
            (Awaiting::SshHost(pane, ssh), Ok(Found::Host(host))) => inband::ssh_resolved(self, pane, ssh, Ok(host)),
            (Awaiting::SshHost(pane, ssh), _) => inband::ssh_resolved(self, pane, ssh, Err(problem)),
            (Awaiting::Project(agent, started_in, then), result) => {
                let project = if let Ok(Found::Path(repository)) = result { repository } else { started_in };
                self.desk.agents.note_project(agent, project);
                match then {
                    AfterProject::ServeBacklog(pane) => inband::serve_backlog(self, pane),
                    AfterProject::PlaceCaller(caller) => socket::place(self, caller),
                }
            }
            (Awaiting::PromptFile(sending), result) => prompts::file_saved(self, *sending, result),
            (Awaiting::Success, Err(_)) => self.agenda.notify("", &problem, Tone::Error),
            (Awaiting::Success, Ok(_)) => {}
        }
        self.route();
    }
}
