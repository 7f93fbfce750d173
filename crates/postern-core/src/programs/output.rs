//! How often, and for how long, a program's output may have its effects.

use super::Programs;
use crate::agenda::{Agenda, Timer, TimerId};
use postern_trust::{PaneId, Throttle, Time};

/// A synchronized update that lasts longer is shown as it stands.
const SYNCHRONIZE_LIMIT: Time = Time::from_millis(500);
const BELL_INTERVAL: Time = Time::from_millis(250);
/// The answer to a status probe is the same as the probe, so on a tty that echoes only this pause ends the exchange.
const PROBE_INTERVAL: Time = Time::from_millis(100);

#[derive(Default)]
pub(super) struct Pacing {
    update: Option<u64>,
    update_timer: Option<TimerId>,
    probes: Throttle,
    bells: Throttle,
}

impl Pacing {
    pub fn stop(self, agenda: &mut Agenda) {
        agenda.cancel(self.update_timer);
    }
}

impl Programs {
    /// `update` names the synchronized update that is now in progress.
    pub fn time_synchronized_update(&mut self, pane: PaneId, update: Option<u64>, agenda: &mut Agenda) {
        let Some(pacing) = self.all.get_mut(&pane).map(|program| &mut program.output) else { return };
        if std::mem::replace(&mut pacing.update, update) == update {
            return;
        }
        agenda.cancel(pacing.update_timer.take());
        if update.is_some() {
            pacing.update_timer = Some(agenda.after(SYNCHRONIZE_LIMIT, Timer::EndSynchronizedUpdate(pane)));
        }
    }

    pub fn admits_bell(&mut self, pane: PaneId, now: Time) -> bool {
        self.all.get_mut(&pane).is_some_and(|program| program.output.bells.admit(now, BELL_INTERVAL))
    }

    pub fn admits_probe(&mut self, pane: PaneId, now: Time) -> bool {
        self.all.get_mut(&pane).is_some_and(|program| program.output.probes.admit(now, PROBE_INTERVAL))
    }
}
