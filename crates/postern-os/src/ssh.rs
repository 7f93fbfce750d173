//! Where a running `ssh` leads.
//!
//! ssh reads its own command line here: the process's arguments go to `ssh -G` unchanged, and `ssh-keygen -F`
//! searches the known-hosts files. Nothing of either format is parsed a second time.

use crate::{children, inspect, user};
use postern_trust::{HostIdentity, ProcessId};
use std::collections::HashMap;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(3);

/// The host's identity and the session's escape character. This blocks for up to a few seconds.
///
/// A config file can run commands, so only a process that runs our own `ssh`, as our user and no more confined than
/// we are, is looked up.
pub fn identify(process: ProcessId) -> Option<(HostIdentity, char)> {
    let ssh = user::find_program("ssh")?;
    let invocation = inspect::invocation(process).filter(|_| inspect::is_our_equal(process, &ssh))?;
    let run = |program: &Path, arguments: &mut dyn FnMut(&mut Command) -> &mut Command| {
        let mut command = Command::new(program);
        arguments(command.env_clear().envs(invocation.environment.clone()).current_dir(&invocation.folder));
        children::output_within(command, TIMEOUT).ok()
    };
    let dump = run(&ssh, &mut |command| command.arg("-G").args(invocation.args.iter().skip(1)))?;
    let config: HashMap<&str, &str> = dump.lines().filter_map(|line| line.split_once(' ')).collect();
    let (user, host, port) = (config.get("user")?, config.get("hostname")?, config.get("port")?);
    // With no entry for the port, ssh accepts the one for the bare name.
    let names = match config.get("hostkeyalias") {
        Some(alias) => vec![alias.to_string()],
        None if *port == "22" => vec![host.to_string()],
        None => vec![format!("[{host}]:{port}"), host.to_string()],
    };
    let lists = ["userknownhostsfile", "globalknownhostsfile"].map(|key| config.get(key).copied().unwrap_or_default());
    let files: Vec<String> = lists.iter().flat_map(|list| existing_files(list, &invocation.folder)).collect();
    let keygen = user::find_program("ssh-keygen")?;
    let search = |name: &str, form: &str| {
        let in_file = |file: &String| run(&keygen, &mut |command| command.args([form, name, "-f", file]));
        files.iter().map(in_file).collect::<Option<String>>()
    };
    let algorithms = config.get("hostkeyalgorithms").copied().unwrap_or_default();
    let mut fingerprint = None;
    for name in names {
        fingerprint = preferred_key(&search(&name, "-lF")?, algorithms);
        if fingerprint.is_none() {
            continue;
        }
        // With these settings ssh goes on even if the host's key is not the known one, so we have to look.
        if config.get("stricthostkeychecking") == Some(&"false")
            || config.get("nohostauthenticationforlocalhost") == Some(&"yes")
        {
            let direct = !config.contains_key("proxyjump") && !config.contains_key("proxycommand");
            let keyscan = user::find_program("ssh-keyscan").filter(|_| direct)?;
            let (offered, known) =
                (run(&keyscan, &mut |command| command.args(["-p", port, "--", host]))?, search(&name, "-F")?);
            let keys = offered.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split(' ').nth(2));
            keys.into_iter().find(|key| known.split_whitespace().any(|word| word == *key))?;
        }
        break;
    }
    let escape = config.get("escapechar").and_then(|escape| escape.parse().ok()).unwrap_or('~');
    Some((HostIdentity { address: format!("{user}@{host}:{port}"), fingerprint }, escape))
}

/// `ssh -G` joins paths with spaces and does not quote those that hold one.
fn existing_files(list: &str, folder: &Path) -> Vec<String> {
    let words: Vec<&str> = list.split(' ').collect();
    let spans = (0..words.len()).flat_map(|start| (start..words.len()).map(move |end| start..=end));
    spans.map(|span| words[span].join(" ")).filter(|path| folder.join(path).is_file()).collect()
}

/// Of the keys that `ssh-keygen -l -F` printed, one of the type that ssh asks the host for first. Of several of
/// that type it is the last, so that a key added beside an old one still changes the identity.
fn preferred_key(found: &str, algorithms: &str) -> Option<String> {
    let (mut keys, mut revoked) = (Vec::new(), false);
    for line in found.lines() {
        if line.starts_with('#') {
            revoked = line.trim_end().ends_with("REVOKED");
        } else if let [_, kind, fingerprint, ..] = line.split(' ').collect::<Vec<_>>()[..]
            && !revoked
        {
            keys.push((kind.to_lowercase(), fingerprint));
        }
    }
    let rank = |kind: &str| {
        algorithms.split(',').position(|name| name.split('-').any(|part| part == kind)).unwrap_or(usize::MAX)
    };
    keys.iter().rev().min_by_key(|(kind, _)| rank(kind)).map(|(_, fingerprint)| fingerprint.to_string())
}
