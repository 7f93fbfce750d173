//! What the user has said to one confined pane about files, hosts and sockets.

use crate::permission::COUNT_LIMIT;
use crate::{Allowance, Answer, Caps, GrantChange, GrantKey, Permission, Permissions, SavedGrants};
use serde::{Deserialize, Serialize};

/// All the answers that hold for a pane right now.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rights {
    pub allowed: Vec<Permission>,
    pub refused: Vec<Permission>,
}

/// The answers that last while the pane lives. Each list has a limit, past which its oldest is asked about again.
#[derive(Clone, Debug)]
pub struct PaneAccess {
    project: String,
    allowed: Vec<Permission>,
    refused: Vec<Permission>,
}

fn remember(list: &mut Vec<Permission>, permission: Permission) {
    list.retain(|known| *known != permission);
    if list.len() == COUNT_LIMIT {
        list.remove(0);
    }
    list.push(permission);
}

impl PaneAccess {
    pub fn new(project: String) -> Self {
        Self { project, allowed: Vec::new(), refused: Vec::new() }
    }

    pub fn project(&self) -> &str {
        &self.project
    }

    pub fn key(&self) -> GrantKey {
        GrantKey::of_project(&self.project)
    }

    pub fn allowed(&self) -> &[Permission] {
        &self.allowed
    }

    pub fn refused(&self) -> &[Permission] {
        &self.refused
    }

    pub fn rights(&self, saved: &SavedGrants) -> Rights {
        let allowed = saved.of_project(&self.project).iter().chain(self.allowed.iter().cloned()).collect();
        Rights { allowed, refused: self.refused.clone() }
    }

    /// Whether the project's saved grant has room for one more permission.
    pub fn can_save(&self, saved: &SavedGrants) -> bool {
        saved.of_project(&self.project).iter().count() < COUNT_LIMIT
    }

    /// Returns the change that makes an Always.
    pub fn answer(&mut self, permission: Permission, answer: Answer, saved: &SavedGrants) -> Option<GrantChange> {
        match answer {
            Answer::Never | Answer::Deny => remember(&mut self.refused, permission),
            Answer::Always if self.can_save(saved) => {
                let allowance = Allowance::for_project([permission].into_iter().collect());
                return Some(GrantChange::Always(self.key(), allowance));
            }
            Answer::Once | Answer::Always => remember(&mut self.allowed, permission),
        }
        None
    }

    /// A revoke forgets refusals too, so that the pane can ask again.
    pub fn apply(&mut self, change: &GrantChange) {
        let taken: Permissions = match change {
            GrantChange::Revoke(key, Some(taken)) if *key == self.key() => taken.clone(),
            GrantChange::Revoke(key, None) | GrantChange::Never(key) if *key == self.key() => Caps::ALL.into(),
            _ => return,
        };
        let stays = |ours: &Permission| !taken.iter().any(|theirs| ours.covers(&theirs) || theirs.covers(ours));
        self.allowed.retain(stays);
        self.refused.retain(stays);
    }
}
