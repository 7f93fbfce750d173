//! Requests, the user's answers, and the grants that follow from them.

use crate::{
    Allowance, Asker, Caps, GrantChange, GrantKey, Origin, PaneAccess, PaneId, Permission, Permissions, Program,
    SavedGrant, SavedGrants, TabId, Unnamed,
};
use std::collections::BTreeMap;

/// How many requests may wait in one tab. Askers with no tab share one allowance.
pub const WAITING_LIMIT: usize = 4;
/// How many grants are in force at once. One more ends the oldest, whose holder asks again.
const LIVE_LIMIT: usize = 16_384;

/// The default is that of no request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct RequestId(u64);

#[derive(Clone, Debug)]
pub struct Request {
    pub id: RequestId,
    pub asker: Asker,
    pub caps: Permissions,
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
        let is_same_place = self.tab == asker.tab() && self.allowance.confined_to.as_deref() == asker.confined_to();
        is_same_place && self.origin == asker.origin && asker.names().contains(&self.name.as_str())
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
    /// What the user has accepted for each installed plugin that may run.
    accepted: BTreeMap<String, Caps>,
    confined: BTreeMap<PaneId, PaneAccess>,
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

    /// `None` for a plugin that may no longer run.
    pub fn set_accepted(&mut self, plugin: &str, caps: Option<Caps>) {
        match caps {
            Some(caps) => self.accepted.insert(plugin.into(), caps),
            None => self.accepted.remove(plugin),
        };
    }

    pub(crate) fn accepted(&self, plugin: &str) -> Option<Caps> {
        self.accepted.get(plugin).copied()
    }

    pub fn confined_panes(&self) -> &BTreeMap<PaneId, PaneAccess> {
        &self.confined
    }

    /// With no `project`, the pane's confined program has ended, and its answers with it.
    pub fn set_confined(&mut self, pane: PaneId, project: Option<String>) {
        match project {
            Some(project) => self.confined.insert(pane, PaneAccess::new(project)),
            None => self.confined.remove(&pane),
        };
    }

    /// The user's answer to a confined pane that wanted a file, a host or a socket. Returns what the host must save.
    pub fn answer_confined(&mut self, pane: PaneId, permission: Permission, answer: Answer) -> Option<GrantChange> {
        let change = self.confined.get_mut(&pane)?.answer(permission, answer, &self.saved)?;
        self.apply(&change);
        Some(change)
    }

    pub fn request(&mut self, asker: &Asker, caps: Permissions, wants_power: bool) -> Decision {
        match self.decide(asker, &caps, wants_power) {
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
    fn decide(&mut self, asker: &Asker, caps: &Permissions, wants_power: bool) -> Option<bool> {
        if self.saved.blocks(&asker.origin, &asker.name) {
            return Some(false);
        }
        // The next words from either may be anyone's, so each grant of power is confirmed.
        let is_anyone = matches!(asker.origin, Origin::Unidentified { .. })
            || asker.program == Some(Program::Unnamed(Unnamed::Nobody));
        if wants_power && is_anyone {
            return None;
        }
        let wanted = Allowance::new(asker, caps.clone());
        let counts = |allowance: &&Allowance| {
            let is_same_place = allowance.host_keys == wanted.host_keys && allowance.confined_to == wanted.confined_to;
            is_same_place && (!wants_power || allowance.program == wanted.program)
        };
        let mut saved = Vec::new();
        for name in asker.names() {
            let allowances = self.saved.allowances(&asker.origin, name).iter().filter(counts);
            saved.extend(allowances.map(|allowance| (name, allowance.clone())));
        }
        let allowances = self.live_for(asker).filter(counts).chain(saved.iter().map(|(_, allowance)| allowance));
        let held = together(allowances)?;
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
            grant.allowance.caps = grant.allowance.caps.with(&allowance.caps);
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
    /// `ticked` is what the user chose to give besides.
    pub fn answer(&mut self, id: RequestId, answer: Answer, ticked: Caps) -> (bool, Option<GrantChange>) {
        let Some(request) = self.withdraw(id) else { return (false, None) };
        let asker = &request.asker;
        if !request.answers().contains(&answer) || self.saved.blocks(&asker.origin, &asker.name) {
            return (false, None);
        }
        let key = GrantKey::new(&asker.origin, &asker.name);
        let allowance = Allowance::new(asker, request.caps.with(&ticked.into()));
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
            match self.decide(&request.asker, &request.caps, request.wants_power) {
                Some(granted) => settled.push((request.id, granted)),
                None => self.waiting.push(request),
            }
        }
        settled
    }

    /// What this tab has granted to the name from this origin, whichever program it was given to.
    pub fn granted(&self, asker: &Asker) -> Permissions {
        together(self.live_for(asker)).unwrap_or_default()
    }

    /// All that this program has saved, or been granted in the chosen tabs, under whichever name.
    pub(crate) fn available_to_program(&self, asker: &Asker, is_chosen: impl Fn(Option<TabId>) -> bool) -> Caps {
        let live = self.live.iter().filter(|grant| is_chosen(grant.tab)).map(|grant| &grant.allowance);
        let saved = self.saved.grants.values().flat_map(SavedGrant::allowances);
        let own = live.chain(saved).filter(|allowance| allowance.is_for_program_of(asker));
        together(own).unwrap_or_default().everywhere()
    }

    /// Those of `wanted` that a request from this asker would have to ask the user for.
    pub fn not_yet_given(&self, asker: &Asker, wanted: Caps) -> Caps {
        let saved = asker.names().into_iter().flat_map(|name| self.saved.allowances(&asker.origin, name));
        let own = self.live_for(asker).chain(saved).filter(|allowance| allowance.is_for_program_of(asker));
        wanted.without(together(own).unwrap_or_default().everywhere())
    }

    /// What this very program holds, or `None` if it has no live grant at all.
    pub fn held(&self, asker: &Asker) -> Option<Permissions> {
        // A Never ends the grants under its name, but an agent may hold one under its other name.
        if asker.names().len() > 1 && self.saved.blocks(&asker.origin, &asker.name) {
            return None;
        }
        let own = self.live_for(asker).filter(|allowance| allowance.is_for_program_of(asker));
        together(own)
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
        for access in self.confined.values_mut() {
            access.apply(change);
        }
        self.live.retain_mut(|grant| match change {
            GrantChange::Revoke(key, caps) if grant.key() == *key => {
                grant.allowance.caps = grant.allowance.caps.without(caps.as_ref().unwrap_or(&Caps::ALL.into()));
                !grant.allowance.caps.is_empty()
            }
            _ => !self.saved.blocks(&grant.origin, &grant.name),
        });
    }

    /// Adopts what is on disk. Whatever is gone from it is revoked.
    pub fn replace_saved(&mut self, saved: SavedGrants) {
        let old = std::mem::replace(&mut self.saved, saved);
        self.live.retain_mut(|grant| {
            let caps_in = |grants: &SavedGrants| {
                let is_saved = !matches!(grant.origin, Origin::Unidentified { .. });
                let all = grants.grants.get(&grant.key()).filter(|_| is_saved).map_or(&[][..], SavedGrant::allowances);
                together(all.iter().filter(|saved| saved.has_same_holder(&grant.allowance))).unwrap_or_default()
            };
            let kept = caps_in(&self.saved);
            let lost: Permissions = caps_in(&old).iter().filter(|permission| !kept.allows(permission)).collect();
            grant.allowance.caps = grant.allowance.caps.without(&lost);
            (lost.is_empty() || !grant.allowance.caps.is_empty()) && !self.saved.blocks(&grant.origin, &grant.name)
        });
    }
}

/// `None` if there are none.
fn together<'a>(allowances: impl Iterator<Item = &'a Allowance>) -> Option<Permissions> {
    allowances.map(|allowance| allowance.caps.clone()).reduce(|all, more| all.with(&more))
}
