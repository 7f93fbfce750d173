//! The check before every call, and the value that shows it was made.

use crate::to::Purpose;
use crate::{Asker, Broker, Capability, Caps, Need, Origin, PaneId, Permissions, Place, Principal};
use std::marker::PhantomData;

/// The pane that a call acts on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    pub place: Place,
    pub was_opened_by_caller: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// With the least capability that would have allowed the call.
    Missing(Capability),
    NoGrant,
    NotInstalled,
    NotTheOwner,
}

/// One turn of the host's work. A [`Proof`] borrows it, and so cannot be kept for later.
#[derive(Default)]
pub struct Turn(PhantomData<()>);

/// Shows that the broker allowed one purpose on one target. Nothing else can make one.
#[derive(Debug)]
pub struct Proof<'turn, P> {
    pane: Option<PaneId>,
    used: Option<Capability>,
    marks: PhantomData<(&'turn Turn, P)>,
}

impl<P> Proof<'_, P> {
    pub fn pane(&self) -> Option<PaneId> {
        self.pane
    }

    /// The capability that allowed it, if it took one.
    pub fn used(&self) -> Option<Capability> {
        self.used
    }
}

impl Broker {
    /// `None` for a principal that has been granted nothing, not even being a plugin.
    pub fn permissions_of(&self, principal: &Principal) -> Option<Permissions> {
        match principal {
            Principal::Owner => Some(Caps::ALL.into()),
            Principal::Plugin(id) => {
                let without_asking = Caps::from_iter([Capability::Notify, Capability::Ui]);
                Some(self.accepted(id)?.with(without_asking).into())
            }
            Principal::Guest { asker, asked } => Some(self.held(asker)?.within(asked)),
        }
    }

    /// With no `target`, only a capability that reaches every pane will do.
    pub fn prove<'turn, P: Purpose>(
        &self,
        _: &'turn Turn,
        principal: &Principal,
        target: Option<Target>,
    ) -> Result<Proof<'turn, P>, Refusal> {
        let used = self.check(principal, P::NEED, target)?;
        Ok(Proof { pane: target.map(|target| target.place.pane), used, marks: PhantomData })
    }

    /// The same check with no proof, for work that is under way. Returns the capability that allows it.
    pub fn check(
        &self,
        principal: &Principal,
        need: Need,
        target: Option<Target>,
    ) -> Result<Option<Capability>, Refusal> {
        let is_in_own_tab = is_in_own_tab(principal, target);
        let missing = need.least(is_in_own_tab).map(Refusal::Missing);
        match need {
            Need::Ownership if !principal.is_owner() => return Err(Refusal::NotTheOwner),
            Need::Installation if !matches!(principal, Principal::Plugin(_)) => return Err(Refusal::NotInstalled),
            _ => {}
        }
        let held = self.permissions_of(principal).ok_or(missing.unwrap_or(Refusal::NoGrant))?.capabilities();
        match (held.within(enough(principal, need, target)).iter().next(), missing) {
            (None, Some(refusal)) => Err(refusal),
            (used, _) => Ok(used),
        }
    }

    /// A capability that would meet the need and that the user has saved for this guest, so that asking shows no popup.
    pub fn saved_for(&self, principal: &Principal, need: Need, target: Option<Target>) -> Option<Capability> {
        let enough = enough(principal, need, target);
        enough.without(self.not_yet_given(principal.asker()?, enough)).iter().next()
    }

    /// Whether bringing a pane into a tab of its program's would let it read or type there, now or by a saved grant, as it could not before.
    pub fn gains_by_sharing_a_tab(&self, principal: &Principal) -> bool {
        let Some(asker) = principal.asker().filter(|asker| asker.origin == Origin::Local) else { return false };
        let in_any_tab = self.available_to_program(asker, |_| true);
        let here = self.available_to_program(asker, |tab| tab == asker.tab());
        [Need::ReadScreen, Need::Type]
            .into_iter()
            .map(Need::reach)
            .any(|reach| in_any_tab.within(reach.own_tab) != Caps::NONE && here.within(reach.anywhere) == Caps::NONE)
    }
}

fn is_in_own_tab(principal: &Principal, target: Option<Target>) -> bool {
    match (principal.asker(), target) {
        (Some(Asker { place: Some(own), origin: Origin::Local, .. }), Some(target)) => target.place.tab == own.tab,
        // From another host, "its own tab" is only the pane that it speaks through.
        (Some(asker), Some(target)) => asker.place == Some(target.place),
        _ => false,
    }
}

/// The capabilities of which any one meets the need, for this target.
fn enough(principal: &Principal, need: Need, target: Option<Target>) -> Caps {
    let reach = need.reach();
    let mut enough = reach.anywhere;
    if is_in_own_tab(principal, target) {
        enough = enough.with(reach.own_tab);
    }
    if target.is_some_and(|target| target.was_opened_by_caller) {
        enough = enough.with(reach.opened);
    }
    enough
}
