//! Where a running `ssh` leads.
//!
//! ssh reads its own settings here: the process's arguments go to `ssh -G`, and `ssh-keygen -F` searches the
//! known-hosts files. Neither the config nor those files are parsed a second time.

mod keys;
mod settings;

use crate::inspect::{self, Invocation};
use crate::{children, user};
use keys::KnownKeys;
use postern_trust::{GrantKey, HostIdentity, ProcessId};
use settings::Settings;
use std::ffi::OsStr;
use std::process::Command;
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(3);

pub struct Destination {
    pub identity: HostIdentity,
    /// The session's escape character.
    pub escape: char,
    /// The host has stopped offering the first of its known keys, so a grant that names only that key is not its own.
    pub has_lost_first_key: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// It is not our own ssh, or a helper failed.
    CannotTell,
    SettingsChanged,
    KeyChanged,
}

/// Runs OpenSSH's programs as that process would: in its folder, with its environment.
struct Helpers(Invocation);

impl Helpers {
    fn run(&self, name: &str, args: &[impl AsRef<OsStr>]) -> Result<String, Doubt> {
        let mut command = Command::new(user::find_program(name).ok_or(Doubt::CannotTell)?);
        command.args(args).env_clear().envs(self.0.environment.clone()).current_dir(&self.0.folder);
        children::output_within(command, TIMEOUT).map_err(|_| Doubt::CannotTell)
    }
}

/// This blocks for up to a few seconds. `unbound` are the saved grants that name only one of their host's keys.
///
/// A config file can run commands, so only a process that runs our own `ssh`, as our user and no more confined than
/// we are, is looked up.
pub fn identify(process: ProcessId, unbound: &[GrantKey]) -> Result<Destination, Doubt> {
    let ssh = user::find_program("ssh").ok_or(Doubt::CannotTell)?;
    let invocation = inspect::invocation(process).ok_or(Doubt::CannotTell)?;
    if !inspect::is_our_equal(process, &ssh) {
        return Err(Doubt::CannotTell);
    }
    let helpers = Helpers(invocation);
    let settings = Settings::of(&helpers)?;
    if settings.have_changed_since_start_of(process) || !settings.match_connection_of(process) {
        return Err(Doubt::SettingsChanged);
    }
    let address = settings.address()?;
    let known = KnownKeys::find(&helpers, &settings)?;
    let must_check = !known.is_empty() && settings.accept_other_keys();
    let has_unbound_grant = known.count() > 1 && unbound.iter().any(|key| key.host() == Some(&address));
    let offered = if settings.are_direct() && (must_check || has_unbound_grant) {
        Some(keys::offered(&helpers, &settings)?)
    } else {
        None
    };
    if must_check && !known.agree_with(offered.as_ref().ok_or(Doubt::CannotTell)?) {
        return Err(Doubt::KeyChanged);
    }
    let has_lost_first_key = offered.is_some_and(|offered| !known.first_is_among(&offered));
    let identity = HostIdentity { address, keys: known.into_keys() };
    Ok(Destination { identity, escape: settings.escape(), has_lost_first_key })
}
