//! A real OpenSSH server on loopback, with keys and a config of its own.

use crate::{World, eventually};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU16, Ordering};

pub struct Sshd {
    server: Child,
    pub port: u16,
    /// `user@127.0.0.1:port`.
    pub address: String,
    pub fingerprint: String,
    /// The host's public key as a known-hosts file has it, without the name.
    pub key: String,
}

impl Drop for Sshd {
    fn drop(&mut self) {
        let _ = (self.server.kill(), self.server.wait());
    }
}

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

fn make_key(file: &str) -> String {
    if !std::path::Path::new(file).exists() {
        run(Command::new("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-C", "", "-f", file]));
    }
    std::fs::read_to_string(format!("{file}.pub")).unwrap().trim().to_owned()
}

impl Sshd {
    pub fn start(world: &World, name: &str) -> Self {
        // Below the range that the kernel hands out, so that no connection takes the port before sshd does.
        static COUNT: AtomicU16 = AtomicU16::new(0);
        let next = || 20_000 + (std::process::id() % 100) as u16 * 100 + COUNT.fetch_add(1, Ordering::Relaxed);
        let port = std::iter::repeat_with(next).find(|port| TcpStream::connect(("127.0.0.1", *port)).is_err()).unwrap();
        Self::start_on(world, name, port)
    }

    /// Writes `ssh.config`, in which `name` is an alias for it, and `NAME.known`, which holds its key. If there is
    /// a key called `NAME.second`, it offers that too.
    pub fn start_on(world: &World, name: &str, port: u16) -> Self {
        let (host_key, user_key) = (world.at(&format!("{name}.key")), world.at("user.key"));
        let (key, _) = (make_key(&host_key), make_key(&user_key));
        let mut settings = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {host_key}\nAuthorizedKeysFile {user_key}.pub\nPidFile none\nStrictModes no\nUsePAM no\n\
             PermitUserRC no\nSetEnv HOME={} LANG=C.UTF-8\n",
            world.at("far")
        );
        let second_key = world.path(&format!("{name}.second"));
        if second_key.exists() {
            settings += &format!("HostKey {}\n", second_key.display());
        }
        std::fs::create_dir_all(world.path("far")).unwrap();
        let config = world.write(format!("{name}.sshd"), settings);
        let server =
            Command::new("/usr/sbin/sshd").args(["-D", "-e", "-f", &config]).stderr(Stdio::null()).spawn().unwrap();
        eventually("sshd to listen", || TcpStream::connect(("127.0.0.1", port)).ok());
        let known = world.write(format!("{name}.known"), format!("[127.0.0.1]:{port} {key}\n"));
        let common = format!(
            "Host *\n IdentityFile {user_key}\n BatchMode yes\n GlobalKnownHostsFile /dev/null\n KexAlgorithms curve25519-sha256\n"
        );
        let earlier = std::fs::read_to_string(world.path("ssh.config")).unwrap_or(common);
        world.write(
            "ssh.config",
            format!("Host {name}\n HostName 127.0.0.1\n Port {port}\n UserKnownHostsFile {known}\n{earlier}"),
        );
        let fingerprint =
            run(Command::new("ssh-keygen").args(["-lf", &host_key])).split(' ').nth(1).unwrap().to_owned();
        Self {
            server,
            port,
            address: format!("{}@127.0.0.1:{port}", run(Command::new("id").arg("-un"))),
            fingerprint,
            key,
        }
    }
}
