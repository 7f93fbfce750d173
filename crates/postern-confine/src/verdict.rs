//! What the rules say to a call.

use postern_trust::{Capability, Permission, Rights, Scope};
use serde::{Deserialize, Serialize};
use std::path::Path;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Allow,
    Ask(Want),
    /// No answer could allow it. The attempt is for the audit log.
    Never(Permission),
    /// The user has refused it, or it is of no interest to them and programs do without it.
    Refuse,
}

/// A question for the user.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Want {
    pub permission: Permission,
    /// The same for the enclosing folder, where that is sensible to offer.
    pub folder: Option<Permission>,
    /// What a yes would give beyond the obvious, as a sentence.
    pub caution: Option<String>,
}

impl Want {
    pub(crate) fn new(capability: Capability, scope: Scope, caution: Option<String>) -> Self {
        Self { permission: Permission { capability, scope }, folder: None, caution }
    }

    /// Whether the user has said anything since `before` that bears on this.
    pub fn may_be_settled_by(&self, rights: &Rights, before: &Rights) -> bool {
        let bears_on_this = |said: &Permission| said.scope.covers(&self.permission.scope);
        let has_news = |now: &[Permission], then: &[Permission]| {
            now.iter().any(|said| bears_on_this(said) && !then.contains(said))
        };
        has_news(&rights.allowed, &before.allowed) || has_news(&rights.refused, &before.refused)
    }

    /// A refusal holds for what was asked. One of a folder holds for what lies directly in it.
    pub(crate) fn unless_refused(self, rights: &Rights) -> Verdict {
        let is_this = |refused: &Permission| *refused == self.permission || Some(refused) == self.folder.as_ref();
        // Where a yes has not been enough, as for a secret whose name is not UTF-8, a second would not be either.
        if rights.refused.iter().any(is_this) || rights.allowed.contains(&self.permission) {
            Verdict::Refuse
        } else {
            Verdict::Ask(self)
        }
    }
}

/// A permission is text, so for a path that is not UTF-8 it names the nearest folder that is.
pub(crate) fn on_path(capability: Capability, path: &Path) -> Permission {
    let text = path.ancestors().find_map(Path::to_str).unwrap_or("/");
    Permission { capability, scope: Scope::Path(text.into()) }
}
