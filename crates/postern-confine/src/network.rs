//! Which hosts and Unix sockets a confined program may connect to.

use crate::verdict::on_path;
use crate::{Policy, Verdict, Want};
use postern_trust::Capability::{NetRequest, SocketConnect};
use postern_trust::{Permission, Rights, Scope};
use std::net::{IpAddr, SocketAddr};
use std::path::Path;

/// The C library tries these by itself. Some would look a name up, and it does as well without any.
const NAME_SERVICES: [&str; 5] =
    ["/run/nscd", "/run/systemd/resolve", "/run/systemd/userdb", "/run/systemd/machine", "/run/avahi-daemon"];

const EVERYTHING: &str = "Through it, a program can do all that you can.";

/// A part of a socket's name, and what such a socket gives.
#[rustfmt::skip]
const SOCKETS: [(&str, &str); 14] = [
    ("ssh", SSH_AGENT), ("gpg-agent", "This is your GnuPG agent. It signs and decrypts with your keys."),
    ("docker", DOCKER), ("podman", DOCKER), ("containerd", DOCKER),
    ("dbus", DBUS), ("/bus", DBUS), ("systemd", DBUS),
    (".X11-unix", DISPLAY), ("wayland", DISPLAY),
    ("tmux", TERMINAL), ("zellij", TERMINAL), ("nvim", TERMINAL), ("cc-socks", TERMINAL),
];
const SSH_AGENT: &str = "This is an ssh agent. It signs with your keys, for any host that the pane can reach.";
const DOCKER: &str = "This is a container engine. Through it, a program can do all that you can, and more.";
const DBUS: &str = "This is D-Bus or systemd. Through it, a program can do all that you can.";
const DISPLAY: &str = "This is your display. Through it, a program may see and type in your other windows.";
const TERMINAL: &str = "This leads to unconfined programs. Through it, a program can do all that you can.";

pub fn is_local(address: IpAddr) -> bool {
    let address = address.to_canonical();
    address.is_loopback() || address.is_unspecified()
}

/// The usual addresses of this computer are all `localhost`.
pub fn scope_of(address: SocketAddr) -> Scope {
    let name = match address.ip().to_canonical() {
        IpAddr::V4(v4) if v4 == std::net::Ipv4Addr::LOCALHOST || v4.is_unspecified() => "localhost".into(),
        IpAddr::V6(v6) if is_local(v6.into()) => "localhost".into(),
        IpAddr::V4(v4) => v4.to_string(),
        IpAddr::V6(v6) => format!("[{v6}]"),
    };
    Scope::Host { name, port: Some(address.port()) }
}

/// For a host as the user writes it: `HOST` or `HOST:PORT`.
pub fn permission_for(host: &str) -> Option<Permission> {
    let Scope::Host { name, port } = Scope::host(host)? else { return None };
    let name = if ["127.0.0.1", "[::1]"].contains(&name.as_str()) { "localhost".into() } else { name };
    Some(Permission { capability: NetRequest, scope: Scope::Host { name, port } })
}

impl Policy {
    /// For a permission that is on no path.
    pub fn has(&self, wanted: &Permission, rights: &Rights) -> bool {
        self.layout().given.iter().chain(&rights.allowed).any(|held| held.covers(wanted))
    }

    pub fn judge(&self, want: Want, rights: &Rights) -> Verdict {
        if self.has(&want.permission, rights) { Verdict::Allow } else { want.unless_refused(rights) }
    }

    /// A socket that is neither the program's own nor Postern's guest socket. Its permission is for it alone.
    pub fn socket(&self, path: &Path, is_ssh_agent: bool, rights: &Rights) -> Verdict {
        let permission = on_path(SocketConnect, path);
        // Any Postern would take the warden, which makes the connection, for the user.
        if self.is_protected(path) || path.ends_with("owner.sock") || path.to_str().is_none() {
            return Verdict::Never(permission);
        }
        if NAME_SERVICES.iter().any(|service| path.starts_with(service)) {
            return Verdict::Refuse;
        }
        let caution = if is_ssh_agent { SSH_AGENT.into() } else { what_socket_gives(&path.to_string_lossy()) };
        self.judge(Want { permission, folder: None, caution: Some(caution) }, rights)
    }
}

fn what_socket_gives(name: &str) -> String {
    match SOCKETS.iter().find(|(part, _)| name.contains(part)) {
        Some((_, gives)) => gives.to_string(),
        None => {
            format!("Postern does not know what listens there. {}", EVERYTHING.replace("can do", "may be able to do"))
        }
    }
}

pub fn want_abstract_socket(name: &[u8]) -> Want {
    let name = format!("@{}", name.escape_ascii());
    let caution = what_socket_gives(&name);
    Want::new(SocketConnect, Scope::Name(name), Some(caution))
}

pub fn want_host(name: &str, port: u16) -> Want {
    Want::new(NetRequest, Scope::Host { name: name.into(), port: Some(port) }, None)
}

/// `named` is the allowed name that led to this address, if one did.
pub fn want_address(address: SocketAddr, named: Option<&str>) -> Want {
    let place = if is_local(address.ip()) { "this computer" } else { "a private network" };
    let caution = match named {
        Some(name) => Some(format!("You allowed {name}, and that name leads to {place}.")),
        None if is_local(address.ip()) => Some("A program outside this pane listens there.".into()),
        None if !postern_trust::is_public_address(address.ip()) => Some(format!("That address is on {place}.")),
        None => None,
    };
    Want::new(NetRequest, scope_of(address), caution)
}

/// What lets other computers connect to a listener on this port.
pub fn permission_to_serve(port: u16) -> Permission {
    Permission { capability: NetRequest, scope: Scope::Host { name: "0.0.0.0".into(), port: Some(port) } }
}

/// Whether the text of `/etc/hosts` gives this name that address. It is the user's word, where DNS is a stranger's.
pub fn is_in_hosts_file(text: &str, name: &str, address: IpAddr) -> bool {
    text.lines().any(|line| {
        let mut words = line.split('#').next().unwrap_or_default().split_whitespace();
        words.next().and_then(|first| first.parse().ok()) == Some(address)
            && words.any(|word| word.eq_ignore_ascii_case(name))
    })
}
