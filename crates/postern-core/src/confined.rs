//! The questions of confined panes: from what a pane's calls wait for, to one dialog at a time and its answer.
//!
//! The pane's warden decides what the user's answers cover. It is told them whenever they change, and withdraws each want
//! that no call waits for any more.

use crate::agenda::{Agenda, News, Timer, TimerId};
use crate::consent::{Source, Stake};
use crate::{AuditRecord, Consent, Effect, Question, Verdict};
use postern_confine::Want;
use postern_plugin::tree::Tone;
use postern_trust::{Answer, Capability, Caps, PaneId, Permission, Principal, Rights, Time, Who};
use std::collections::BTreeMap;

/// How long wants are gathered before the user is asked, so that a burst of them is one question.
const GATHERING: Time = Time::from_millis(60);
/// A want in the same folder this soon after an answer belongs to the same burst.
const BURST: Time = Time::from_secs(2);

/// What the dialog shows. All text in it comes from the pane.
#[derive(Clone, Debug)]
pub struct AccessQuestion {
    pub pane: PaneId,
    pub project: String,
    /// The executable that asks.
    pub program: String,
    pub want: Want,
    /// Where several files in a folder have become a question about that folder, one of them.
    pub example: Option<Permission>,
}

struct Burst {
    folder: Permission,
    was_refused: bool,
    until: Time,
}

struct ConfinedPane {
    project: String,
    /// Oldest first, each with its program.
    wants: Vec<(String, Want)>,
    /// The wants that the open dialog is for.
    asked: Vec<Permission>,
    timer: Option<TimerId>,
    burst: Option<Burst>,
    told: Rights,
}

#[derive(Default)]
pub(crate) struct ConfinedPanes {
    all: BTreeMap<PaneId, ConfinedPane>,
}

fn who(program: &str, project: &str) -> Who {
    Who::new(program.rsplit('/').next().unwrap_or_default(), &Who::confined_origin(project))
}

fn record(who: Who, action: &str, permission: &Permission, pane: PaneId) -> AuditRecord {
    let record = AuditRecord::allowed(who, action).on(Some(pane));
    AuditRecord { capabilities: vec![permission.to_string()], ..record }
}

fn withdraw_dialog(pane: PaneId, consent: &mut Consent, agenda: &mut Agenda) {
    consent.withdraw(|dialog| dialog.is_about_access() && dialog.pane() == Some(pane), agenda);
}

impl ConfinedPane {
    fn look_soon(&mut self, id: PaneId, agenda: &mut Agenda) {
        if self.timer.is_none() && self.asked.is_empty() && !self.wants.is_empty() {
            self.timer = Some(agenda.after(GATHERING, Timer::AskForConfined(id)));
        }
    }

    fn burst_of(&mut self, want: &Want, now: Time) -> Option<&mut Burst> {
        self.burst.as_mut().filter(|burst| Some(&burst.folder) == want.folder.as_ref() && now < burst.until)
    }
}

impl ConfinedPanes {
    pub fn begin(&mut self, id: PaneId, project: String, consent: &mut Consent, agenda: &mut Agenda) {
        consent.set_confined(id, Some(project.clone()), agenda);
        let pane = ConfinedPane {
            project,
            wants: Vec::new(),
            asked: Vec::new(),
            timer: None,
            burst: None,
            told: Rights::default(),
        };
        self.all.insert(id, pane);
    }

    pub fn end(&mut self, id: PaneId, consent: &mut Consent, agenda: &mut Agenda) {
        if let Some(pane) = self.all.remove(&id) {
            agenda.cancel(pane.timer);
            withdraw_dialog(id, consent, agenda);
            consent.set_confined(id, None, agenda);
        }
    }

    /// A warden has a limit on its waiting calls, and so on these.
    pub fn wants(&mut self, id: PaneId, program: String, want: Want, consent: &mut Consent, agenda: &mut Agenda) {
        let Some(pane) = self.all.get_mut(&id) else { return };
        // The user has just refused a neighbour of this, in the same burst.
        if let Some(burst) = pane.burst_of(&want, agenda.now()).filter(|burst| burst.was_refused) {
            let folder = burst.folder.clone();
            agenda.emit(record(who(&program, &pane.project), "request: blocked", &folder, id).only_if(false).into());
            consent.answer_confined(id, folder, Answer::Deny, agenda);
        }
        pane.wants.push((program, want));
        pane.look_soon(id, agenda);
    }

    pub fn withdraws(&mut self, id: PaneId, permission: &Permission, consent: &mut Consent, agenda: &mut Agenda) {
        let Some(pane) = self.all.get_mut(&id) else { return };
        pane.wants.retain(|(_, want)| want.permission != *permission);
        if pane.asked.contains(permission) {
            pane.asked.retain(|asked| asked != permission);
            if pane.asked.is_empty() {
                withdraw_dialog(id, consent, agenda);
            }
        }
        pane.look_soon(id, agenda);
    }

    pub fn refused(&self, id: PaneId, program: &str, permission: &Permission, agenda: &mut Agenda) {
        if let Some(pane) = self.all.get(&id) {
            agenda.emit(record(who(program, &pane.project), "request: blocked", permission, id).only_if(false).into());
        }
    }

    /// Asks about the oldest want.
    pub fn ask(&mut self, id: PaneId, consent: &mut Consent, agenda: &mut Agenda) {
        let Some(pane) = self.all.get_mut(&id) else { return };
        pane.timer = None;
        let Some((program, mut want)) = pane.wants.first().cloned() else { return };
        let is_neighbour =
            |other: &Want| other.permission == want.permission || want.folder.is_some() && other.folder == want.folder;
        let neighbours = pane.wants.iter().map(|(_, other)| other).filter(|other| is_neighbour(other));
        let asked: Vec<Permission> = neighbours.map(|other| other.permission.clone()).collect();
        // A guarded folder is given only by a tick, or for files that are wanted together.
        let is_guarded = want.permission.capability == Capability::GuardedWrite;
        let is_burst = asked.len() > 1 || !is_guarded && pane.burst_of(&want, agenda.now()).is_some();
        let folder = want.folder.take_if(|_| is_burst);
        let example = folder.map(|folder| std::mem::replace(&mut want.permission, folder));
        let question = AccessQuestion { pane: id, project: pane.project.clone(), program, want, example };
        match consent.ask(
            Source::Pane(id),
            Principal::Owner,
            Question::Access(Box::new(question)),
            Stake::Access,
            agenda,
        ) {
            Ok(()) => pane.asked = asked,
            Err(_) => pane.look_soon(id, agenda),
        }
    }

    pub fn answered(&mut self, question: AccessQuestion, verdict: Verdict, consent: &mut Consent, agenda: &mut Agenda) {
        let AccessQuestion { pane: id, project, program, want, .. } = question;
        let Some(pane) = self.all.get_mut(&id) else { return };
        let (answer, ticked) = match verdict {
            Verdict::Answer(answer, ticked) => (answer, ticked),
            _ => (Answer::Deny, Caps::NONE),
        };
        let permission = want.folder.clone().filter(|_| ticked != Caps::NONE).unwrap_or(want.permission);
        let action = format!("request: {answer:?}").to_lowercase();
        agenda.emit(record(who(&program, &project), &action, &permission, id).only_if(!verdict.refuses()).into());
        match consent.answer_confined(id, permission, answer, agenda) {
            Some(change) => agenda.post(News::SaveGrant(change)),
            None if answer == Answer::Always => {
                let news = "this project has as many saved permissions as it can, so that one lasts only for the pane";
                agenda.notify("grants", news, Tone::Warning);
            }
            None => {}
        }
        pane.burst =
            want.folder.map(|folder| Burst { folder, was_refused: verdict.refuses(), until: agenda.now() + BURST });
        pane.asked.clear();
        let is_refused_too = |(_, other): &(String, Want)| {
            pane.burst.as_ref().is_some_and(|burst| burst.was_refused && other.folder.as_ref() == Some(&burst.folder))
        };
        if pane.wants.iter().filter(|want| is_refused_too(want)).count() > 1
            && let Some(burst) = &pane.burst
        {
            consent.answer_confined(id, burst.folder.clone(), Answer::Deny, agenda);
        }
        pane.look_soon(id, agenda);
    }

    /// Tells each warden whose rights have changed.
    pub fn tell_wardens(&mut self, consent: &Consent, agenda: &mut Agenda) {
        let broker = consent.broker();
        for (id, pane) in &mut self.all {
            let rights =
                broker.confined_panes().get(id).map(|access| access.rights(broker.saved())).unwrap_or_default();
            if rights != pane.told {
                pane.told = rights.clone();
                agenda.emit(Effect::SetRights(*id, rights));
            }
        }
    }
}
