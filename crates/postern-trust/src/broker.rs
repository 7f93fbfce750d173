//! Requests, the user's answers, and the grants that follow from them.

use crate::{Allowance, Asker, Caps, GrantChange, GrantKey, Origin, SavedGrant, SavedGrants, TabId};

/// How many requests may wait in one tab. Askers with no tab share one allowance.
pub const WAITING_LIMIT: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RequestId(u64);

#[derive(Clone, Debug)]
pub struct Request {
    pub id: RequestId,
    pub asker: Asker,
    pub caps: Caps,
    /// It wants to make calls (a token, or socket access), not only to be told what it holds.
    pub wants_power: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Granted,
    /// The user said Never.
    Blocked,
    TooManyWaiting,
    Ask(RequestId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Never,
    Deny,
    Once,
    Always,
}

impl Answer {
    /// What the user may say to this origin, in the order shown.
    pub fn offered(origin: &Origin) -> &'static [Self] {
        match origin {
            Origin::Local => &[Self::Never, Self::Deny, Self::Once, Self::Always],
            Origin::Remote(_) => &[Self::Deny, Self::Once, Self::Always],
            Origin::Unidentified { .. } => &[Self::Deny, Self::Once],
        }
    }
}

/// A grant in force. A saved one has no effect until a request copies it here.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LiveGrant {
    pub tab: Option<TabId>,
    pub origin: Origin,
    pub name: String,
    pub allowance: Allowance,
}

impl LiveGrant {
    fn is_for(&self, asker: &Asker) -> bool {
        self.tab == asker.tab() && self.name == asker.name && self.origin == asker.origin
    }

    /// The key that revokes it. An unidentified origin answers to its name's local key.
    pub fn key(&self) -> GrantKey {
        GrantKey::new(&self.origin, &self.name).unwrap_or_else(|| GrantKey::local(&self.name))
    }
}

#[derive(Default)]
pub struct Broker {
    saved: SavedGrants,
    live: Vec<LiveGrant>,
    waiting: Vec<Request>,
    requests: u64,
}

impl Broker {
    pub fn saved(&self) -> &SavedGrants {
        &self.saved
    }

    pub fn live(&self) -> &[LiveGrant] {
        &self.live
    }

    pub fn waiting(&self) -> &[Request] {
        &self.waiting
    }

    pub fn request(&mut self, asker: &Asker, caps: Caps, wants_power: bool) -> Decision {
        match self.decide(asker, caps, wants_power) {
            Some(true) => Decision::Granted,
            Some(false) => Decision::Blocked,
            None if self.waiting.iter().filter(|other| other.asker.tab() == asker.tab()).count() >= WAITING_LIMIT => {
                Decision::TooManyWaiting
            }
            None => {
                self.requests += 1;
                let id = RequestId(self.requests);
                self.waiting.push(Request { id, asker: asker.clone(), caps, wants_power });
                Decision::Ask(id)
            }
        }
    }

    /// What the user's earlier answers say to a request, if they settle it.
    fn decide(&mut self, asker: &Asker, caps: Caps, wants_power: bool) -> Option<bool> {
        if self.saved.blocks(&asker.origin, &asker.name) {
            return Some(false);
        }
        // Anything may be behind an unidentified relay by now, so each grant of power is confirmed.
        if wants_power && matches!(asker.origin, Origin::Unidentified { .. }) {
            return None;
        }
        let counts = |allowance: &&Allowance| !wants_power || allowance.program == asker.program;
        let saved: Vec<Allowance> =
            self.saved.allowances(&asker.origin, &asker.name).iter().filter(counts).cloned().collect();
        let held = self.live_for(asker).filter(counts).chain(&saved).map(|allowance| allowance.caps).reduce(Caps::with);
        if !held?.covers(caps) {
            return None;
        }
        for allowance in saved {
            self.add_live(asker, Allowance { caps: allowance.caps.within(caps), ..allowance });
        }
        Some(true)
    }

    fn live_for(&self, asker: &Asker) -> impl Iterator<Item = &Allowance> {
        self.live.iter().filter(|grant| grant.is_for(asker)).map(|grant| &grant.allowance)
    }

    fn add_live(&mut self, asker: &Asker, allowance: Allowance) {
        match self.live.iter_mut().find(|grant| grant.is_for(asker) && grant.allowance.program == allowance.program) {
            Some(grant) => grant.allowance.caps = grant.allowance.caps.with(allowance.caps),
            None => {
                let (origin, name) = (asker.origin.clone(), asker.name.clone());
                self.live.push(LiveGrant { tab: asker.tab(), origin, name, allowance });
            }
        }
    }

    /// Returns whether the request is granted, and what the host must save. An answer that was not offered denies.
    pub fn answer(&mut self, id: RequestId, answer: Answer) -> (bool, Option<GrantChange>) {
        let Some(Request { asker, caps, .. }) = self.withdraw(id) else { return (false, None) };
        if !Answer::offered(&asker.origin).contains(&answer) || self.saved.blocks(&asker.origin, &asker.name) {
            return (false, None);
        }
        let (key, allowance) =
            (GrantKey::new(&asker.origin, &asker.name), Allowance { program: asker.program.clone(), caps });
        let (granted, change) = match answer {
            Answer::Never => (false, key.map(GrantChange::Never)),
            Answer::Deny => (false, None),
            Answer::Once => (true, None),
            Answer::Always => (true, key.map(|key| GrantChange::Always(key, allowance.clone()))),
        };
        if granted {
            self.add_live(&asker, allowance);
        }
        change.iter().for_each(|change| self.apply(change));
        (granted, change)
    }

    pub fn withdraw(&mut self, id: RequestId) -> Option<Request> {
        let index = self.waiting.iter().position(|request| request.id == id)?;
        Some(self.waiting.remove(index))
    }

    /// Takes out the waiting requests that a later answer or change has settled, with whether each is granted.
    pub fn take_settled(&mut self) -> Vec<(RequestId, bool)> {
        let mut settled = Vec::new();
        for request in std::mem::take(&mut self.waiting) {
            match self.decide(&request.asker, request.caps, request.wants_power) {
                Some(granted) => settled.push((request.id, granted)),
                None => self.waiting.push(request),
            }
        }
        settled
    }

    /// What this tab has granted to the name from this origin, whichever program it was given to.
    pub fn granted(&self, asker: &Asker) -> Caps {
        self.live_for(asker).fold(Caps::NONE, |caps, allowance| caps.with(allowance.caps))
    }

    /// What this very program holds, or `None` if it has no live grant at all.
    pub fn held(&self, asker: &Asker) -> Option<Caps> {
        self.live_for(asker).find(|allowance| allowance.program == asker.program).map(|allowance| allowance.caps)
    }

    pub fn bye(&mut self, asker: &Asker) {
        self.live.retain(|grant| !grant.is_for(asker));
    }

    /// Ends the tab's grants and withdraws its requests.
    pub fn close_tab(&mut self, tab: TabId) {
        self.live.retain(|grant| grant.tab != Some(tab));
        self.waiting.retain(|request| request.asker.tab() != Some(tab));
    }

    /// Takes effect at once, on live grants too.
    pub fn apply(&mut self, change: &GrantChange) {
        self.saved.apply(change);
        self.live.retain_mut(|grant| match change {
            GrantChange::Revoke(key, caps) if grant.key() == *key => {
                grant.allowance.caps = grant.allowance.caps.without(caps.unwrap_or(Caps::ALL));
                grant.allowance.caps != Caps::NONE
            }
            _ => !self.saved.blocks(&grant.origin, &grant.name),
        });
    }

    /// Adopts what is on disk. Whatever is gone from it is revoked.
    pub fn replace_saved(&mut self, saved: SavedGrants) {
        let old = std::mem::replace(&mut self.saved, saved);
        self.live.retain_mut(|grant| {
            let caps_in = |grants: &SavedGrants| match grants.grants.get(&grant.key()) {
                Some(SavedGrant::Always(all)) if !matches!(grant.origin, Origin::Unidentified { .. }) => all
                    .iter()
                    .find(|saved| saved.program == grant.allowance.program)
                    .map_or(Caps::NONE, |saved| saved.caps),
                _ => Caps::NONE,
            };
            let lost = caps_in(&old).without(caps_in(&self.saved));
            grant.allowance.caps = grant.allowance.caps.without(lost);
            (lost == Caps::NONE || grant.allowance.caps != Caps::NONE) && !self.saved.blocks(&grant.origin, &grant.name)
        });
    }
}
