//! What `ssh -G` says of a process's arguments, and whether it would have said the same when that process connected.

use super::{Doubt, Helpers};
use crate::{inspect, user};
use postern_trust::{ProcessId, SshArguments};
use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::Metadata;
use std::net::IpAddr;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// The kernel gives a process's start in hundredths of a second.
const CLOCK_SLACK: Duration = Duration::from_millis(20);

pub(super) struct Settings {
    values: HashMap<String, String>,
    /// The config files that ssh read for them.
    files: Vec<PathBuf>,
    folder: PathBuf,
}

fn last_change(file: &Metadata) -> SystemTime {
    UNIX_EPOCH + Duration::new(file.ctime() as u64, file.ctime_nsec() as u32)
}

/// ssh's log writes a backslash twice, and a byte that is not printable ASCII as a backslash and three octal digits.
fn unescape(mut text: &str) -> OsString {
    let mut bytes = Vec::new();
    while let Some((before, after)) = text.split_once('\\') {
        bytes.extend(before.bytes());
        if let Some(byte) = after.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok()) {
            bytes.push(byte);
            text = &after[3..];
        } else {
            bytes.push(b'\\');
            text = after.strip_prefix('\\').unwrap_or(after);
        }
    }
    bytes.extend(text.bytes());
    OsString::from_vec(bytes)
}

impl Settings {
    pub fn of(helpers: &Helpers) -> Result<Self, Doubt> {
        let mut args: Vec<OsString> = helpers.0.args.iter().skip(1).cloned().collect();
        let as_text: Vec<_> = args.iter().map(|arg| arg.to_string_lossy()).collect();
        let end = SshArguments::parse(&as_text).end_of_options();
        // The log names each config file. These come last, so that the process's own `-q` does not silence it.
        args.splice(end..end, ["-G", "-v", "-E", "/dev/stdout"].map(OsString::from));
        let mut settings = Self { values: HashMap::new(), files: Vec::new(), folder: helpers.0.folder.clone() };
        for line in helpers.run("ssh", &args)?.lines() {
            if let Some(file) = line.strip_prefix("debug1: Reading configuration data ") {
                settings.files.push(settings.folder.join(unescape(file)));
            } else if let Some((name, value)) = line.split_once(' ') {
                settings.values.insert(name.into(), value.into());
            }
        }
        Ok(settings)
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    pub fn host_and_port(&self) -> Result<(&str, &str), Doubt> {
        self.get("hostname").zip(self.get("port")).ok_or(Doubt::CannotTell)
    }

    /// `user@hostname:port`.
    pub fn address(&self) -> Result<String, Doubt> {
        let (host, port) = self.host_and_port()?;
        Ok(format!("{}@{host}:{port}", self.get("user").ok_or(Doubt::CannotTell)?))
    }

    pub fn escape(&self) -> char {
        self.get("escapechar").and_then(|escape| escape.parse().ok()).unwrap_or('~')
    }

    pub fn key_algorithms(&self) -> &str {
        self.get("hostkeyalgorithms").unwrap_or_default()
    }

    pub fn are_direct(&self) -> bool {
        self.get("proxyjump").is_none() && self.get("proxycommand").is_none()
    }

    /// Whether ssh goes on with a host whose key is not the one in its files.
    pub fn accept_other_keys(&self) -> bool {
        self.get("stricthostkeychecking") == Some("false")
            || self.get("nohostauthenticationforlocalhost") == Some("yes")
            || self.get("verifyhostkeydns") == Some("true")
            || self.get("knownhostscommand").is_some()
    }

    /// The names under which ssh looks for the host's keys, in turn.
    pub fn known_host_names(&self) -> Result<Vec<String>, Doubt> {
        let (host, port) = self.host_and_port()?;
        Ok(match self.get("hostkeyalias") {
            Some(alias) => vec![alias.into()],
            None if port == "22" => vec![host.into()],
            None => vec![format!("[{host}]:{port}"), host.into()],
        })
    }

    /// Those that exist. `ssh -G` joins paths with spaces, quotes none that holds one, and leaves `~` in the global list.
    pub fn known_hosts_files(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for list in ["userknownhostsfile", "globalknownhostsfile"].map(|name| self.get(name).unwrap_or_default()) {
            let words: Vec<&str> = list.split(' ').collect();
            for start in 0..words.len() {
                let paths = (start..words.len()).map(|end| user::expand_tilde(&words[start..=end].join(" ")));
                files.extend(paths.map(|path| self.folder.join(path)).filter(|file| file.is_file()));
            }
        }
        files
    }

    /// ssh read its settings as it started, or if it shares a master's connection, the master did.
    pub fn have_changed_since_start_of(&self, process: ProcessId) -> bool {
        let Some(mut connected) = inspect::start_time(process) else { return true };
        if let Some(master) = self.get("controlpath").and_then(|socket| self.folder.join(socket).metadata().ok()) {
            connected = connected.min(last_change(&master));
        }
        let is_newer = |file: std::io::Result<Metadata>| match file {
            Ok(file) if !file.is_file() && !file.is_symlink() => false,
            Ok(file) => last_change(&file) > connected + CLOCK_SLACK,
            Err(_) => true,
        };
        self.files.iter().any(|file| is_newer(file.metadata()) || is_newer(file.symlink_metadata()))
    }

    /// This finds what no file's time shows, such as a file that has gone. A name may have many addresses, which
    /// change, so only an address that is written out is compared.
    pub fn match_connection_of(&self, process: ProcessId) -> bool {
        let Ok((host, port)) = self.host_and_port() else { return false };
        let peers = inspect::tcp_peers(process.pid);
        if !self.are_direct() || peers.is_empty() {
            return true;
        }
        let address = host.parse::<IpAddr>().ok().filter(|address| !address.is_unspecified());
        peers.iter().any(|peer| {
            port.parse() == Ok(peer.port())
                && address.is_none_or(|address| address.to_canonical() == peer.ip().to_canonical())
        })
    }
}
