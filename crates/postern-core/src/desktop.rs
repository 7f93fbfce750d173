//! Handing something to the user's desktop for a caller: an address or folder to open, or text to copy.

use crate::agenda::Awaiting;
use crate::consent::Deed;
use crate::{AuditRecord, Effect, Host, Job, Verdict, find_row};
use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use postern_plugin::tree::Tone;
use postern_trust::{Principal, counted};

/// `method` is the one that asked. It is empty for a link that the user clicked.
pub(crate) fn decided(host: &mut Host, principal: &Principal, method: &str, deed: Deed, verdict: Verdict) {
    let mut is_allowed = verdict == Verdict::Confirm;
    if let Some(row) = find_row(method) {
        is_allowed &= host.consent.allows(principal, row.need(), None);
        host.agenda.emit(AuditRecord::allowed(principal.who(), method).only_if(is_allowed).into());
    }
    match deed {
        _ if !is_allowed => {}
        Deed::Open(target) => drop(host.agenda.start(Job::Open(target), Awaiting::Success)),
        Deed::Copy(text) => {
            let source = host.plugins.label(principal);
            if host.agenda.admits(format!("copy {source}")) {
                let news = format!("copied {} to the clipboard", counted(text.chars().count(), "character"));
                host.agenda.notify(&source, &news, Tone::Info);
            }
            host.agenda.emit(Effect::Copy(BASE64.encode(text).into_bytes()));
        }
    }
}
