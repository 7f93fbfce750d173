//! Sockets, plugins' pipes, and files that have changed.

use super::Host;
use crate::agenda::News;
use crate::ways::{self, installed, socket};
use crate::{AuditRecord, CallerId, Peer, SocketRole, Stream};
use postern_plugin::registry::Installed;
use postern_trust::{Permission, SavedGrants, Time};

impl Host {
    pub fn connect(&mut self, peer: Peer, role: SocketRole) -> CallerId {
        let caller = socket::connect(self, peer, role);
        self.route();
        caller
    }

    pub fn socket_line(&mut self, caller: CallerId, line: &[u8]) {
        socket::line(self, caller, line);
        self.route();
    }

    /// From now on the caller is refused anything that would keep its connection open.
    pub fn keep_brief(&mut self, caller: CallerId) {
        self.callers.keep_brief(caller);
    }

    pub fn disconnect(&mut self, caller: CallerId) {
        ways::end_caller(self, caller);
        self.route();
    }

    pub fn is_live(&self, caller: CallerId) -> bool {
        self.callers.get(caller).is_some()
    }

    pub fn plugin_line(&mut self, caller: CallerId, stream: Stream, line: &[u8]) {
        installed::line(self, caller, stream, line);
        self.route();
    }

    /// The process has ended, or never started. `failure` says why unless it ended well.
    pub fn plugin_exited(&mut self, caller: CallerId, failure: Option<String>) {
        installed::exited(self, caller, failure);
        self.route();
    }

    /// A confined plugin tried for something that its card does not give it.
    pub fn plugin_was_refused(&mut self, caller: CallerId, permission: &Permission) {
        if let Some(principal) = self.callers.principal(caller) {
            let record = AuditRecord::allowed(principal.who(), "request: blocked").only_if(false);
            self.agenda.emit(AuditRecord { capabilities: vec![permission.to_string()], ..record }.into());
        }
    }

    /// The plugin broke a limit that only the transport can see.
    pub fn plugin_misbehaved(&mut self, caller: CallerId, why: &str) {
        installed::misbehaved(self, caller, why);
        self.route();
    }

    /// For the server's last moment: tells those who follow events, and stops every plugin.
    pub fn take_leave(&mut self) {
        ways::broadcast(self, serde_json::json!({"event": "server.stopped"}));
        for id in self.plugins.ids() {
            installed::stop(self, &id, None);
        }
        self.route();
    }

    /// Adopts what is on disk. A plugin whose files or sandbox have changed is stopped.
    pub fn load_plugins(&mut self, found: Result<Vec<Installed>, String>) {
        self.agenda.post(News::PluginsLoaded(found, None));
        self.route();
    }

    /// The files of a plugin that is being written have changed. If it was in use, it starts again.
    pub fn reload_plugin(&mut self, id: &str, found: Result<Vec<Installed>, String>) {
        installed::reload(self, id, found);
        self.route();
    }

    /// For when the plugins' folder may have changed under us.
    pub fn rescan_plugins(&mut self) {
        self.saving.rescan_plugins(&mut self.agenda);
    }

    /// For a link that reached the plugin `age` ago, under an earlier server.
    pub fn arm_link_guard(&mut self, plugin: &str, age: Time) {
        self.plugins.arm_link_guard(plugin, age, self.agenda.now());
    }

    pub fn load_grants(&mut self, loaded: Result<SavedGrants, String>) {
        self.agenda.post(News::GrantsLoaded(loaded));
        self.route();
    }

    /// For when the grants file may have changed under us.
    pub fn reload_grants(&mut self) {
        self.saving.reload_grants(&mut self.agenda);
    }
}
