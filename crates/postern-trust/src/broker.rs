//! Requests, the user's answers, and the grants that follow from them.

use crate::{Allowance, Asker, Caps, GrantChange, GrantKey, Origin, Program, SavedGrant, SavedGrants, TabId, Unnamed};

/// How many requests may wait in one tab. Askers with no tab share one allowance.
pub const WAITING_LIMIT: usize = 4;
/// How many grants are in force at once. One more ends the oldest, whose holder asks again.
const LIVE_LIMIT: usize = 16_384;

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

impl Request {
    /// What the user may say to it, in the order shown.
    pub fn answers(&self) -> &'static [Answer] {
        let is_unnamed = self.asker.program.as_ref().is_some_and(|program| !program.can_be_saved());
        match self.asker.origin {
            Origin::Local if is_unnamed && self.wants_power => &[Answer::Never, Answer::Deny, Answer::Once],
            Origin::Local => &[Answer::Never, Answer::Deny, Answer::Once, Answer::Always],
            Origin::Remote(_) => &[Answer::Deny, Answer::Once, Answer::Always],
            Origin::Unidentified { .. } => &[Answer::Deny, Answer::Once],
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
        self.tab == asker.tab() && self.origin == asker.origin && asker.names().contains(&self.name.as_str())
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
        // The next words from either may be anyone's, so each grant of power is confirmed.
        let is_anyone = matches!(asker.origin, Origin::Unidentified { .. })
            || asker.program == Some(Program::Unnamed(Unnamed::Nobody));
        if wants_power && is_anyone {
            return None;
        }
        let wanted = Allowance::new(asker, caps);
        let counts = |allowance: &&Allowance| {
            allowance.host_keys == wanted.host_keys && (!wants_power || allowance.program == wanted.program)
        };
        let mut saved = Vec::new();
        for name in asker.names() {
            let allowances = self.saved.allowances(&asker.origin, name).iter().filter(counts);
            saved.extend(allowances.map(|allowance| (name, allowance.clone())));
        }
        let allowances = self.live_for(asker).filter(counts).chain(saved.iter().map(|(_, allowance)| allowance));
        let held = allowances.map(|allowance| allowance.caps).reduce(Caps::with)?;
        if !held.covers(caps) {
            return None;
        }
        for (name, allowance) in saved {
            self.add_live(asker, name, Allowance { caps: allowance.caps.within(caps), ..allowance });
        }
        Some(true)
    }

    fn live_for(&self, asker: &Asker) -> impl Iterator<Item = &Allowance> {
        self.live.iter().filter(|grant| grant.is_for(asker)).map(|grant| &grant.allowance)
    }

    /// `name` is the one that it was granted under, and so is revoked under.
    fn add_live(&mut self, asker: &Asker, name: &str, allowance: Allowance) {
        let is_same = |grant: &&mut LiveGrant| {
            grant.is_for(asker) && grant.name == name && grant.allowance.has_same_holder(&allowance)
        };
        if let Some(grant) = self.live.iter_mut().find(is_same) {
            grant.allowance.caps = grant.allowance.caps.with(allowance.caps);
            return;
        }
        if self.live.len() == LIVE_LIMIT {
            // A script in a loop leaves a grant for each of its runs, and those that have ended can never be used.
            let is_unnamed = |grant: &LiveGrant| matches!(grant.allowance.program, Some(Program::Unnamed(_)));
            self.live.remove(self.live.iter().position(is_unnamed).unwrap_or(0));
        }
        self.live.push(LiveGrant { tab: asker.tab(), origin: asker.origin.clone(), name: name.into(), allowance });
    }

    /// Returns whether the request is granted, and what the host must save. An answer that was not offered denies.
    pub fn answer(&mut self, id: RequestId, answer: Answer) -> (bool, Option<GrantChange>) {
        let Some(request) = self.withdraw(id) else { return (false, None) };
        let asker = &request.asker;
        if !request.answers().contains(&answer) || self.saved.blocks(&asker.origin, &asker.name) {
            return (false, None);
        }
        let key = GrantKey::new(&asker.origin, &asker.name);
        let allowance = Allowance::new(asker, request.caps);
        let to_save =
            Allowance { program: allowance.program.clone().filter(Program::can_be_saved), ..allowance.clone() };
        let (granted, change) = match answer {
            Answer::Never => (false, key.map(GrantChange::Never)),
            Answer::Deny => (false, None),
            Answer::Once => (true, None),
            Answer::Always => (true, key.map(|key| GrantChange::Always(key, to_save))),
        };
        if granted {
            self.add_live(asker, &asker.name, allowance);
        }
        if let Some(change) = &change {
            self.apply(change);
        }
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
        // A Never ends the grants under its name, but an agent may hold one under its other name.
        if asker.names().len() > 1 && self.saved.blocks(&asker.origin, &asker.name) {
            return None;
        }
        let own = self.live_for(asker).filter(|allowance| allowance.program == asker.program);
        own.map(|allowance| allowance.caps).reduce(Caps::with)
    }

    pub fn bye(&mut self, asker: &Asker) {
        self.live.retain(|grant| !(grant.is_for(asker) && grant.name == asker.name));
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
                    .find(|saved| saved.has_same_holder(&grant.allowance))
                    .map_or(Caps::NONE, |saved| saved.caps),
                _ => Caps::NONE,
            };
            let lost = caps_in(&old).without(caps_in(&self.saved));
            grant.allowance.caps = grant.allowance.caps.without(lost);
            (lost == Caps::NONE || grant.allowance.caps != Caps::NONE) && !self.saved.blocks(&grant.origin, &grant.name)
        });
    }
}
