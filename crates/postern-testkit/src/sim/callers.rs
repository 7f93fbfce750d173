//! Speaking to a simulated host in-band, as an installed plugin, and on the socket.

use super::{OWNER, Sim};
use crate::inband;
use postern_core::{CallerId, Peer, SocketRole, Stream, Verdict};
use postern_plugin::manifest::Manifest;
use postern_plugin::registry::{Consent, Installed, PluginChange};
use postern_trust::{Answer, Caps, GrantChange, PaneId, Process};
use serde_json::{Value, json};

impl Sim {
    /// A command that was run outside every pane.
    pub fn owner(&mut self) -> CallerId {
        self.host.connect(Peer::Owner(OWNER), SocketRole::Command)
    }

    /// A `postern` command that this program has started in a pane.
    pub fn guest(&mut self, pane: PaneId, program: Process) -> CallerId {
        let command = Process { parent: program.id.pid, ..self.new_process("postern") };
        self.host.connect(Peer::InPane(pane, vec![command, program]), SocketRole::Command)
    }

    /// Opens a `postern://` link, and returns what the command that brought it is told.
    pub fn link(&mut self, link: &str) -> Result<(), String> {
        self.as_owner("link/open", json!({"link": link})).map(drop)
    }

    pub fn change_grants(&mut self, change: GrantChange) {
        self.invoke("grants/change", json!({"change": change}));
    }

    pub fn change_plugin(&mut self, change: PluginChange) {
        self.invoke("plugin/change", json!({"change": change}));
    }

    /// The one that is open in the view last used.
    pub fn panel(&self) -> Option<postern_core::PanelView<'_>> {
        self.host.plugins().panel(self.host.screens().panel(self.view())?)
    }

    /// Returns what the command that asks for it is told.
    pub fn restart(&mut self, plugin: &str) -> Result<(), String> {
        self.as_owner("plugin/restart", json!({"plugin": plugin})).map(drop)
    }

    /// One call from outside, which must be answered at once.
    #[track_caller]
    pub fn as_owner(&mut self, method: &str, params: Value) -> Result<Value, String> {
        let owner = self.owner();
        let mut response = self.socket(owner, method, params);
        self.host.disconnect(owner);
        assert!(!response.is_null(), "{method} has no answer");
        match response["error"]["message"].as_str() {
            Some(problem) => Err(problem.into()),
            None => Ok(response["result"].take()),
        }
    }

    pub fn dialogs(&self) -> &[postern_core::Dialog] {
        self.host.consent().dialogs()
    }

    /// Answers the oldest request, and ticks nothing.
    #[track_caller]
    pub fn decide(&mut self, answer: Answer) {
        self.answer(Verdict::Answer(answer, Caps::NONE));
    }

    pub fn fuzzball(&mut self, pane: PaneId, body: &str) -> Vec<String> {
        inband::bodies(&self.output(pane, &inband::frame(body)))
    }

    /// Answers the oldest dialog.
    #[track_caller]
    pub fn answer(&mut self, verdict: Verdict) {
        self.host.answer(self.dialogs().first().expect("a dialog").id(), verdict);
        self.settle();
    }

    /// Asks in-band, has the user allow it once, and returns the token.
    pub fn token(&mut self, pane: PaneId, name: &str, caps: &[&str]) -> String {
        let mut replies = self.fuzzball(pane, &format!("ph;id=1,name={name},call=1,caps={}", caps.join("+")));
        if replies.is_empty() {
            self.decide(Answer::Once);
            replies = inband::bodies(&self.typed(pane));
        }
        inband::token(&replies[0])
    }

    pub fn inband(&mut self, pane: PaneId, token: &str, method: &str, params: Value) -> Value {
        inband::payload(&self.fuzzball(pane, &inband::call_body(2, token, &inband::request(method, params))))
    }

    /// Installs and starts a plugin whose manifest has these fields, and forgets its first messages.
    pub fn plugin(&mut self, id: &str, fields: Value) -> CallerId {
        let mut manifest = json!({"id": id, "name": id, "version": "1", "main": "m", "apiVersion": 5, "contributes": {"commands": [{"id": "go", "title": "Go"}]}});
        manifest.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let manifest = Manifest::parse(&manifest.to_string()).unwrap();
        let consent = Some(Consent::new(&manifest, false));
        self.installed.push(Installed {
            id: id.into(),
            dir: "/plugin".into(),
            data_dir: "/data".into(),
            manifest: Ok(manifest),
            consent,
        });
        self.host.load_plugins(Ok(self.installed.clone()));
        self.invoke("plugin/restart", json!({"plugin": id}));
        let caller = self.run_of(id);
        self.received(caller);
        caller
    }

    pub fn run_of(&mut self, id: &str) -> CallerId {
        self.settle();
        self.runs[id]
    }

    pub fn state_of(&self, id: &str) -> String {
        self.host.plugins().get(id).unwrap().state()
    }

    /// The user runs the command that every simulated plugin has.
    pub fn gesture(&mut self, id: &str) {
        self.invoke("plugin/run", json!({"plugin": id, "command": "go"}));
    }

    /// The response, or null if it has not come yet.
    pub fn call(&mut self, plugin: CallerId, method: &str, params: Value) -> Value {
        self.host.plugin_line(plugin, Stream::Output, inband::request(method, params).to_string().as_bytes());
        self.response(plugin)
    }

    pub fn socket(&mut self, caller: CallerId, method: &str, params: Value) -> Value {
        self.host.socket_line(caller, inband::request(method, params).to_string().as_bytes());
        self.response(caller)
    }

    pub fn response(&mut self, caller: CallerId) -> Value {
        self.settle();
        self.sent
            .entry(caller)
            .or_default()
            .extract_if(.., |message| message["method"].is_null())
            .next()
            .unwrap_or_default()
    }

    /// All that was sent to it since the last look.
    pub fn received(&mut self, caller: CallerId) -> Vec<Value> {
        self.settle();
        self.sent.remove(&caller).unwrap_or_default()
    }

    /// The parameters of those that have this method.
    pub fn events(&mut self, caller: CallerId, method: &str) -> Vec<Value> {
        self.received(caller)
            .into_iter()
            .filter(|message| message["method"] == method)
            .map(|message| message["params"].clone())
            .collect()
    }
}
