//! What the user has allowed, and the questions that wait for them. Only [`Consent::answer`] takes the user's word.

mod audit;
mod dialog;

pub use audit::AuditRecord;
pub(crate) use dialog::{Deed, Settled, Source, Stake};
pub use dialog::{Destination, Dialog, DialogId, Question, Verdict};

use crate::agenda::{Agenda, News};
use crate::{Desk, Effect};
use postern_mux::{Tab, ViewId};
use postern_plugin::rpc::Error;
use postern_trust::{
    Answer, Asker, Broker, Caps, Decision, GrantChange, Need, PaneId, Permission, Permissions, Principal, Request,
    RequestId, SavedGrant, SavedGrants, TabId, Target, Time,
};
use std::collections::HashMap;

/// How many questions one pane or plugin may have waiting.
const WAITING_LIMIT: usize = 16;
/// After this many refusals running, a source's next questions wait until the user goes to them.
const PATIENCE: u8 = 3;
const REFUSALS_REMEMBERED: Time = Time::from_secs(300);

#[derive(Default)]
pub struct Consent {
    broker: Broker,
    /// Oldest first.
    dialogs: Vec<Dialog>,
    /// How many running, and when the last was.
    refusals: HashMap<Source, (u8, Time)>,
}

/// What a guest asks for.
pub(crate) struct Wish {
    pub asker: Asker,
    pub caps: Permissions,
    /// It wants to make calls, not only to be told what it holds.
    pub wants_power: bool,
    pub kind: Option<&'static str>,
    pub offered: Caps,
}

pub(crate) struct TooManyWaiting;

impl Consent {
    pub fn broker(&self) -> &Broker {
        &self.broker
    }

    /// What the principal holds right now, anywhere.
    pub(crate) fn caps(&self, principal: &Principal) -> Caps {
        self.broker.permissions_of(principal).unwrap_or_default().capabilities()
    }

    /// For work that comes after the turn in which it was allowed.
    pub(crate) fn allows(&self, principal: &Principal, need: Need, target: Option<Target>) -> bool {
        self.broker.check(principal, need, target).is_ok()
    }

    /// Oldest first.
    pub fn dialogs(&self) -> &[Dialog] {
        &self.dialogs
    }

    /// The question to put to whoever is at this view. A pane's shows in its own tab, and in a pane that was
    /// opened from it, to which a script may have taken the user.
    pub fn dialog_for(&self, view: ViewId, desk: &Desk) -> Option<&Dialog> {
        let tab = desk.mux.tab_shown_in(view).ok();
        let shows_here = |dialog: &Dialog| {
            let is_in_its_pane = |tab: &Tab| desk.programs.opened_from(tab.focus()) == dialog.pane();
            dialog.pane().is_none_or(|pane| tab.is_some_and(|tab| tab.panes().contains(&pane) || is_in_its_pane(tab)))
        };
        self.dialogs.iter().find(|dialog| !dialog.is_held && shows_here(dialog))
    }

    pub(crate) fn note_seen(&mut self, id: DialogId) {
        if let Some(dialog) = self.dialogs.iter_mut().find(|dialog| dialog.id == id) {
            dialog.was_seen = true;
        }
    }

    /// The user has asked for the oldest question.
    pub(crate) fn release_oldest(&mut self, agenda: &mut Agenda) -> Option<&Dialog> {
        let dialog = self.dialogs.first_mut()?;
        dialog.is_held = false;
        agenda.redraw();
        Some(dialog)
    }

    /// [`News::Settled`] follows once the user has answered, and never if the question is withdrawn.
    pub(crate) fn ask(
        &mut self,
        source: Source,
        principal: Principal,
        question: Question,
        stake: Stake,
        agenda: &mut Agenda,
    ) -> Result<(), Error> {
        if self.dialogs.iter().filter(|dialog| dialog.source == source).count() >= WAITING_LIMIT {
            return Err(Error::unavailable("too many questions are already waiting for the user"));
        }
        self.refusals.retain(|_, (_, last)| agenda.now() < *last + REFUSALS_REMEMBERED);
        let is_held = self.refusals.get(&source).is_some_and(|(count, _)| *count >= PATIENCE);
        let id = DialogId(agenda.next_number());
        let dialog = Dialog { id, question, principal, source, stake, is_held, was_seen: false };
        if !is_held && dialog.source != Source::User && agenda.admits("dialogs".into()) {
            agenda.post(News::Alert(dialog.pane(), "a request is waiting for you".into()));
        }
        self.dialogs.push(dialog);
        agenda.redraw();
        Ok(())
    }

    /// Puts a wish to the broker, and to the user if need be.
    pub(crate) fn request(&mut self, wish: Wish, stake: Stake, agenda: &mut Agenda) -> Result<(), TooManyWaiting> {
        let Wish { asker, caps, wants_power, kind, offered } = wish;
        let principal = Principal::Guest { asker: asker.clone(), asked: caps.clone() };
        let decision = self.broker.request(&asker, caps.clone(), wants_power);
        let mut offered = self.broker.not_yet_given(&asker, offered).without(caps.everywhere());
        if asker.confined.is_some() {
            offered = offered.iter().filter(|one| !one.reaches_past_confinement()).collect();
        }
        let question = |id| Question::Approval { request: Request { id, asker, caps, wants_power }, kind, offered };
        match decision {
            Decision::TooManyWaiting => Err(TooManyWaiting),
            Decision::Ask(id) => {
                let asked = self.ask((&principal).into(), principal, question(id), stake, agenda);
                if asked.is_err() {
                    self.broker.withdraw(id);
                }
                asked.map_err(|_| TooManyWaiting)
            }
            Decision::Granted | Decision::Blocked => {
                let question = question(RequestId::default());
                settle_unasked(question, principal, stake, decision == Decision::Granted, agenda);
                Ok(())
            }
        }
    }

    /// The user's answer.
    pub(crate) fn answer(&mut self, id: DialogId, mut verdict: Verdict, agenda: &mut Agenda) {
        let Some(Dialog { question, principal, source, stake, .. }) = self.take(id, agenda) else { return };
        if verdict.refuses() {
            self.count_refusal(source, agenda.now());
        } else {
            self.refusals.remove(&source);
        }
        if let Question::Approval { request, offered, .. } = &question {
            let (answer, ticked) = match verdict {
                Verdict::Answer(answer, ticked) => (answer, ticked.within(*offered)),
                _ => (Answer::Deny, Caps::NONE),
            };
            let (is_granted, change) = self.broker.answer(request.id, answer, ticked);
            if let Some(change) = change {
                agenda.post(News::SaveGrant(change));
            }
            let given = if is_granted { request.caps.with(&ticked.into()) } else { request.caps.clone() };
            let record = AuditRecord::allowed(request.asker.who(), &format!("request: {answer:?}").to_lowercase());
            agenda.emit(record.using(given).on(principal.own_pane()).only_if(is_granted).into());
            verdict = if is_granted { Verdict::Confirm } else { Verdict::Refuse };
        }
        agenda.post(News::Settled(Box::new(Settled { question, principal, stake, verdict })));
        agenda.post(News::GrantsChanged);
    }

    fn count_refusal(&mut self, source: Source, now: Time) {
        if source == Source::User {
            return;
        }
        let (count, last) = self.refusals.entry(source.clone()).or_default();
        *count = count.saturating_add(1);
        *last = now;
        // Requests for grants are at most four to a tab, so those that are already waiting may still show.
        for dialog in self.dialogs.iter_mut().filter(|dialog| dialog.source == source && dialog.request().is_none()) {
            dialog.is_held |= *count >= PATIENCE;
        }
    }

    fn take(&mut self, id: DialogId, agenda: &mut Agenda) -> Option<Dialog> {
        let index = self.dialogs.iter().position(|dialog| dialog.id == id)?;
        agenda.redraw();
        Some(self.dialogs.remove(index))
    }

    /// Closes questions without a reply. One that the user had seen counts as refused, or asking and leaving over and
    /// over would hold the keyboard.
    pub(crate) fn withdraw(&mut self, is_gone: impl Fn(&Dialog) -> bool, agenda: &mut Agenda) {
        for dialog in self.dialogs.extract_if(.., |dialog| is_gone(dialog)).collect::<Vec<_>>() {
            if let Some(request) = dialog.request() {
                self.broker.withdraw(request);
            }
            if dialog.was_seen {
                self.count_refusal(dialog.source, agenda.now());
            }
            agenda.redraw();
        }
    }

    /// Closes the questions that an answer to another, or a change of grants, has settled.
    pub(crate) fn close_settled(&mut self, agenda: &mut Agenda) {
        for (request, is_granted) in self.broker.take_settled() {
            let id = self.dialogs.iter().find(|dialog| dialog.request() == Some(request)).map(Dialog::id);
            if let Some(Dialog { question, principal, stake, .. }) = id.and_then(|id| self.take(id, agenda)) {
                settle_unasked(question, principal, stake, is_granted, agenda);
            }
        }
    }

    /// It applies at once. The caller has it saved.
    pub(crate) fn change_grants(&mut self, change: &GrantChange, agenda: &mut Agenda) {
        self.broker.apply(change);
        agenda.post(News::GrantsChanged);
    }

    /// Adopts what is on disk, with the changes that are not there yet. `None` is a file that cannot be read, which
    /// grants nothing and lifts no Never.
    pub(crate) fn load_grants(&mut self, loaded: Option<SavedGrants>, unsaved: &[GrantChange], agenda: &mut Agenda) {
        let mut grants = loaded.unwrap_or_else(|| {
            let mut refusals = self.broker.saved().clone();
            refusals.grants.retain(|_, grant| *grant == SavedGrant::Never);
            refusals
        });
        for change in unsaved {
            grants.apply(change);
        }
        self.broker.replace_saved(grants);
        agenda.post(News::GrantsChanged);
    }

    pub(crate) fn set_accepted(&mut self, plugin: &str, caps: Option<Caps>, agenda: &mut Agenda) {
        self.broker.set_accepted(plugin, caps);
        agenda.redraw();
    }

    /// With no `project`, the pane is no longer confined.
    pub(crate) fn set_confined(&mut self, pane: PaneId, project: Option<String>, agenda: &mut Agenda) {
        self.broker.set_confined(pane, project);
        agenda.post(News::GrantsChanged);
    }

    /// Returns the change that is to be saved.
    pub(crate) fn answer_confined(
        &mut self,
        pane: PaneId,
        permission: Permission,
        answer: Answer,
        agenda: &mut Agenda,
    ) -> Option<GrantChange> {
        agenda.post(News::GrantsChanged);
        self.broker.answer_confined(pane, permission, answer)
    }

    pub(crate) fn bye(&mut self, asker: &Asker, agenda: &mut Agenda) {
        self.broker.bye(asker);
        agenda.post(News::GrantsChanged);
    }

    pub(crate) fn close_tab(&mut self, tab: TabId) {
        self.broker.close_tab(tab);
    }
}

fn settle_unasked(question: Question, principal: Principal, stake: Stake, is_granted: bool, agenda: &mut Agenda) {
    if let Question::Approval { request, .. } = &question {
        let action = if is_granted { "request: already granted" } else { "request: blocked" };
        let record = AuditRecord::allowed(principal.who(), action).using(request.caps.clone());
        agenda.emit(Effect::Audit(record.on(principal.own_pane()).only_if(is_granted)));
    }
    let verdict = if is_granted { Verdict::Confirm } else { Verdict::Refuse };
    agenda.post(News::Settled(Box::new(Settled { question, principal, stake, verdict })));
}
