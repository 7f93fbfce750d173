//! The program in each pane: how it was started, what runs under it now, and when to look again.
//!
//! An idle pane is never looked at.

mod covered;
mod foreground;
mod output;

pub(crate) use foreground::Foreground;

use crate::agenda::{Agenda, Timer, TimerId};
use crate::callers::CallId;
use crate::launch::{AfterStart, Launch};
use crate::typing::LastInput;
use crate::{Confining, Effect, Probe, Spawn};
use postern_mux::Loss;
use postern_trust::{Confinement, PaneId, Principal, Time};
use postern_vt::Size;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;

const FIRST_LOOK: Time = Time::from_millis(15);
const BETWEEN_LOOKS: Time = Time::from_millis(200);
/// Looking goes on for this long after the last input or output, as a program may take a moment to start.
const SETTLING: Time = Time::from_secs(1);

/// How a pane's program ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

impl Exit {
    /// As shells report it.
    pub(crate) fn code(self) -> i32 {
        match self {
            Self::Code(code) => code,
            Self::Signal(number) => 128 + number,
        }
    }
}

/// What becomes of a pane when its program ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Close,
    /// It closes, with a notice if the program failed.
    Report,
    Keep,
}

enum Stage {
    /// It has not been heard to start or fail yet.
    Starting(AfterStart),
    Running,
    Ended,
}

struct Program {
    stage: Stage,
    /// Empty for the user's shell.
    command: Vec<String>,
    first_folder: PathBuf,
    confining: Option<Confining>,
    ending: Ending,
    opener: Option<(Principal, Time)>,
    foreground: Foreground,
    last_activity: Time,
    upkeep: Option<TimerId>,
    upkeep_delay: Time,
    output: output::Pacing,
}

pub(crate) struct Programs {
    probe: Box<dyn Probe>,
    all: BTreeMap<PaneId, Program>,
    /// The programs whose place a confined one has taken, each with the call that waits for that to end.
    covered: BTreeMap<PaneId, (Program, CallId)>,
    /// When the last pane in line may next compress some history.
    last_compression: Time,
}

impl Programs {
    pub fn new(probe: Box<dyn Probe>) -> Self {
        Self { probe, all: BTreeMap::new(), covered: BTreeMap::new(), last_compression: Time::ZERO }
    }

    pub fn probe(&self) -> &dyn Probe {
        &*self.probe
    }

    pub fn foreground(&self, pane: PaneId) -> Option<&Foreground> {
        Some(&self.all.get(&pane)?.foreground)
    }

    /// When, if this principal opened the pane.
    pub fn opened_by(&self, pane: PaneId, principal: &Principal) -> Option<Time> {
        let (opener, when) = self.all.get(&pane)?.opener.as_ref()?;
        opener.is_same_as(principal).then_some(*when)
    }

    /// The pane of the program that opened this one.
    pub fn opened_from(&self, pane: PaneId) -> Option<PaneId> {
        self.all.get(&pane)?.opener.as_ref()?.0.own_pane()
    }

    pub fn was_opened_by_user(&self, pane: PaneId) -> bool {
        self.all.get(&pane).is_some_and(|program| program.opener.as_ref().is_none_or(|(opener, _)| opener.is_owner()))
    }

    /// What would start the pane's program again.
    pub fn launch_of(&self, pane: PaneId) -> Option<Launch> {
        let program = self.all.get(&pane)?;
        Some(Launch {
            command: program.command.clone(),
            folder: program.first_folder.clone(),
            keep: program.ending == Ending::Keep,
            opened_by: program.opener.as_ref().map(|(opener, _)| opener.clone()),
            confining: program.confining.clone(),
            ..Launch::default()
        })
    }

    pub fn settle_confinement(&mut self, pane: PaneId, confinement: Confinement) {
        if let Some(confining) = self.all.get_mut(&pane).and_then(|program| program.confining.as_mut()) {
            confining.confinement = confinement;
        }
    }

    pub fn start(&mut self, pane: PaneId, launch: Launch, size: Size, then: AfterStart, agenda: &mut Agenda) {
        let Launch { command, folder, if_folder_fails, environment_of, keep, opened_by, confining } = launch;
        let ending = match (keep, command.is_empty()) {
            (true, _) => Ending::Keep,
            (false, true) => Ending::Close,
            (false, false) => Ending::Report,
        };
        let program = Program {
            stage: Stage::Starting(then),
            command: command.clone(),
            first_folder: folder.clone(),
            confining: confining.clone().map(|confining| Confining { pipes: None, ..confining }),
            ending,
            opener: opened_by.map(|opener| (opener, agenda.now())),
            foreground: Foreground::default(),
            last_activity: Time::ZERO,
            upkeep: None,
            upkeep_delay: FIRST_LOOK,
            output: output::Pacing::default(),
        };
        self.all.insert(pane, program);
        agenda.emit(Effect::Spawn(Spawn { pane, command, folder, if_folder_fails, environment_of, size, confining }));
    }

    /// Returns what was waiting for the start, if anything still was.
    pub fn end_start(&mut self, pane: PaneId) -> Option<AfterStart> {
        let program = self.all.get_mut(&pane).filter(|program| matches!(program.stage, Stage::Starting(_)))?;
        if let Stage::Starting(then) = std::mem::replace(&mut program.stage, Stage::Running) {
            Some(then)
        } else {
            None
        }
    }

    /// The pane whose start this picks out.
    pub fn starting(&self, is_chosen: impl Fn(&AfterStart) -> bool) -> Option<PaneId> {
        let mut all = self.all.iter();
        all.find(|(_, program)| matches!(&program.stage, Stage::Starting(then) if is_chosen(then)))
            .map(|(pane, _)| *pane)
    }

    /// Says what is to become of the pane, and whether it stays in the saved layout if it closes.
    pub fn end(&mut self, pane: PaneId, exit: Exit, last_input: LastInput) -> Option<(Ending, Option<Loss>)> {
        let program = self.all.get_mut(&pane).filter(|program| !matches!(program.stage, Stage::Ended))?;
        let processes = &program.foreground.processes;
        let root = processes.all.iter().find(|process| process.id.pid == processes.root);
        let is_at_prompt = root.is_some_and(|root| root.is_interactive_shell());
        let was_shell = program.ending == Ending::Close || is_at_prompt;
        let loss = match (last_input, exit) {
            (LastInput::Farewell, Exit::Code(_)) => None,
            // No other line ends a shell, however recently it was entered.
            _ if is_at_prompt => Some(Loss::Unexplained),
            (LastInput::None, Exit::Signal(_)) => Some(Loss::Unexplained),
            (LastInput::None, Exit::Code(_)) if was_shell => Some(Loss::Unexplained),
            _ => Some(Loss::Expected),
        };
        let name = program.foreground.tool.unwrap_or(&program.foreground.name).to_owned();
        program.foreground = Foreground::named(name);
        program.stage = Stage::Ended;
        Some((program.ending, loss))
    }

    pub fn remove(&mut self, pane: PaneId, agenda: &mut Agenda) {
        if let Some(program) = self.all.remove(&pane) {
            agenda.cancel(program.upkeep);
            program.output.stop(agenda);
        }
    }

    /// Brings the pane's foreground up to date. If it has changed, returns the one before.
    pub fn look(&mut self, pane: PaneId, agenda: &mut Agenda) -> Option<Foreground> {
        let program = self.all.get_mut(&pane).filter(|program| matches!(program.stage, Stage::Running))?;
        let processes = self.probe.processes(pane);
        if Rc::ptr_eq(&processes, &program.foreground.processes) {
            return None;
        }
        let mut new = Foreground::after(&program.foreground, processes);
        let old_relays = program.foreground.relay_processes();
        let relays = new.relay_processes();
        // An unidentified process that becomes another such program, as `unshare` does, is the same origin.
        if let Some(gone) = old_relays.iter().find(|old| !relays.contains(old)) {
            new.departed = Some(*gone);
            agenda.emit(Effect::Drain(pane));
        }
        if relays != old_relays {
            agenda.emit(Effect::WatchRelays { pane, processes: relays });
        }
        Some(std::mem::replace(&mut program.foreground, new))
    }

    /// All the output that the pane had has been read, so none of it can be a departed relay's any more.
    pub fn drained(&mut self, pane: PaneId) {
        if let Some(program) = self.all.get_mut(&pane) {
            program.foreground.departed = None;
        }
    }

    /// That of the pane's foreground program.
    pub fn working_folder(&self, pane: PaneId) -> Option<PathBuf> {
        self.probe.working_folder(self.foreground(pane)?.processes.leader()?.id.pid)
    }

    /// There has been output, or input that starts no program.
    pub fn note_activity(&mut self, pane: PaneId, agenda: &mut Agenda) {
        let Some(program) = self.all.get_mut(&pane) else { return };
        program.last_activity = agenda.now();
        if program.upkeep.is_none() {
            program.look_again_after(FIRST_LOOK, pane, agenda);
        }
    }

    pub fn expect_new_program(&mut self, pane: PaneId, agenda: &mut Agenda) {
        if let Some(program) = self.all.get_mut(&pane) {
            program.last_activity = agenda.now();
            program.look_again_after(FIRST_LOOK, pane, agenda);
        }
    }

    pub fn is_quiet(&self, pane: PaneId, now: Time) -> bool {
        self.all.get(&pane).is_some_and(|program| now >= program.last_activity + BETWEEN_LOOKS)
    }

    /// For the end of an upkeep.
    pub fn plan_upkeep(&mut self, pane: PaneId, reason: Option<UpkeepReason>, agenda: &mut Agenda) {
        let Some(program) = self.all.get_mut(&pane) else { return };
        let now = agenda.now();
        agenda.cancel(program.upkeep.take());
        if reason == Some(UpkeepReason::HistoryToCompress) {
            // Panes take turns, so that many of them together do not hold up a key.
            self.last_compression = self.last_compression.max(now) + Time::from_millis(1);
            program.look_again_after(self.last_compression - now, pane, agenda);
        } else if reason.is_some() || now < program.last_activity + SETTLING {
            program.look_again_after((program.upkeep_delay * 2).clamp(FIRST_LOOK, BETWEEN_LOOKS), pane, agenda);
        }
    }
}

/// Why a pane that has settled still needs looking at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UpkeepReason {
    HistoryToCompress,
    /// A request is withdrawn when its asker goes, which makes no output.
    RequestWaiting,
}

impl Program {
    fn look_again_after(&mut self, delay: Time, pane: PaneId, agenda: &mut Agenda) {
        self.upkeep_delay = delay;
        agenda.reset(&mut self.upkeep, delay, Timer::Upkeep(pane));
    }
}
