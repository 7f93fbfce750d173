//! A [`Host`] in a made-up world, on a clock that the test moves.

use crate::inband;
use postern_core::{
    AuditRecord, CallerId, Command, Effect, Host, Job, PluginKey, Probe, RemoteHost, Settings, Signal, Stream,
    TtyState, Verdict,
};
use postern_plugin::manifest::Manifest;
use postern_plugin::registry::{Consent, Installed};
use postern_trust::{Answer, HostIdentity, PaneId, PaneProcesses, Process, ProcessId, SavedGrants, Stdio, Time};
use postern_vt::Size;
use serde_json::{Value, json};
use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

#[derive(Default)]
pub struct System {
    pub processes: HashMap<PaneId, Rc<PaneProcesses>>,
    pub tty: TtyState,
    counter: u8,
}

struct Shared(Rc<RefCell<System>>);

impl Probe for Shared {
    fn processes(&mut self, pane: PaneId) -> Rc<PaneProcesses> {
        self.0.borrow().processes.get(&pane).cloned().unwrap_or_default()
    }

    fn tty_state(&mut self, _: PaneId) -> TtyState {
        self.0.borrow().tty
    }

    fn working_folder(&mut self, _: i32) -> Option<PathBuf> {
        Some("/home/secret-folder".into())
    }

    fn resolve(&mut self, path: &Path) -> Option<(PathBuf, bool)> {
        Some((path.into(), true))
    }

    fn random(&mut self) -> [u8; 16] {
        let mut system = self.0.borrow_mut();
        system.counter = system.counter.wrapping_add(1);
        [system.counter; 16]
    }
}

/// A process on the pane's tty that leads its own group.
pub fn process(pid: i32, command: &str) -> Process {
    let args: Vec<String> = command.split(' ').map(String::from).collect();
    Process {
        id: ProcessId { pid, started: 1 },
        group: pid,
        name: args[0].clone(),
        executable: Some(format!("/bin/{}", args[0]).into()),
        folder: Some("/home".into()),
        input: Stdio::PaneTty,
        output: Stdio::PaneTty,
        args,
        ..Process::default()
    }
}

pub struct Sim {
    pub host: Host,
    pub system: Rc<RefCell<System>>,
    pub audit: Vec<AuditRecord>,
    pub saved: SavedGrants,
    pub commands: Vec<Vec<String>>,
    pub signals: Vec<Signal>,
    /// What reached the user's desktop: copies, opened addresses and alerts.
    pub desktop: Vec<String>,
    pub layout: postern_core::SavedLayout,
    pub installed: Vec<Installed>,
    runs: HashMap<String, CallerId>,
    written: HashMap<PaneId, Vec<u8>>,
    sent: HashMap<CallerId, Vec<Value>>,
    last_pid: i32,
}

impl Default for Sim {
    /// One workspace of 80×23, with a shell in pane 1.
    fn default() -> Self {
        let mut sim = Self::empty();
        sim.host.attach((None, Size::new(80, 23)), Vec::new(), None, |_| {});
        sim.settle();
        sim
    }
}

impl Sim {
    pub fn empty() -> Self {
        let system = Rc::<RefCell<System>>::default();
        let (audit, saved, commands, signals, desktop, layout, installed, runs, written, sent) = Default::default();
        let host = Host::new(Box::new(Shared(system.clone())), Settings::default());
        Self {
            host,
            system,
            audit,
            saved,
            commands,
            signals,
            desktop,
            layout,
            installed,
            runs,
            written,
            sent,
            last_pid: 100,
        }
    }

    /// Carries out effects, each job succeeding at once, until there are none.
    pub fn settle(&mut self) {
        while let Some(effects) = Some(self.host.take_effects()).filter(|effects| !effects.is_empty()) {
            effects.into_iter().for_each(|effect| self.carry_out(effect));
        }
    }

    fn carry_out(&mut self, effect: Effect) {
        match effect {
            Effect::Spawn { pane, command, then, .. } => {
                self.set_program(pane, command.first().map_or("bash", String::as_str));
                self.commands.push(command);
                self.host.complete(then.with(Ok(())));
            }
            Effect::Write { pane, bytes, .. } => self.written.entry(pane).or_default().extend(bytes),
            Effect::Send { caller, line } => {
                self.sent.entry(caller).or_default().push(serde_json::from_slice(&line).unwrap())
            }
            Effect::StartPlugin { caller, plugin } => drop(self.runs.insert(plugin.id, caller)),
            Effect::SignalPlugin { signal, .. } => self.signals.push(signal),
            Effect::Drain(pane) => self.host.pane_drained(pane),
            Effect::Audit(record) => self.audit.push(record),
            Effect::Copy(text) => self.desktop.push(format!("copy {}", String::from_utf8(text).unwrap())),
            Effect::Alert { text, .. } => self.desktop.push(format!("alert {text}")),
            Effect::Job(job) => self.job(job),
            _ => {}
        }
    }

    fn job(&mut self, job: Job) {
        let completion = match job {
            Job::ResolveSsh(process, then) => {
                let identity = HostIdentity {
                    address: format!("me@host{}:22", process.pid),
                    fingerprint: Some("SHA256:key".into()),
                };
                then.with(Some(RemoteHost { identity, escape: '~' }))
            }
            Job::Grants(change, then) => {
                change.iter().for_each(|change| self.saved.apply(change));
                then.with(Ok(self.saved.clone()))
            }
            Job::Plugins(change, then) => {
                for plugin in self
                    .installed
                    .iter_mut()
                    .filter(|plugin| change.as_ref().is_some_and(|change| change.id() == plugin.id))
                {
                    plugin.consent = change.as_ref().unwrap().applied_to(plugin.consent.take());
                }
                then.with(Ok(self.installed.clone()))
            }
            Job::Storage { operation, then, .. } => then.with(operation.apply(Default::default(), |_| Ok(()))),
            Job::Fetch(_, then) => then.with(Ok(json!({"status": 200}))),
            Job::ListAgents(then) => then.with(Ok(json!([]))),
            Job::SessionId(_, then) => then.with(Some("secret-session".into())),
            Job::Transcript(_, _, then) => {
                then.with(Ok(json!({"sessionId": "secret-session", "cwd": "/home/secret-folder", "turns": []})))
            }
            Job::SavePrompt(_, then) => then.with(Ok("/prompts/prompt-1.md".into())),
            Job::ReadLinkedFile(_, then) => then.with(Ok("from the file".into())),
            Job::ReadManifest(_, then) => then.with(Err("no files here".into())),
            Job::Open(target, then) => {
                self.desktop.push(format!("open {target}"));
                then.with(Ok(()))
            }
            Job::SaveLayout(layout) => return self.layout = layout,
            Job::SaveLog { .. } => return,
        };
        self.host.complete(completion);
    }

    /// Lets time pass, stopping at each deadline on the way.
    pub fn pass(&mut self, milliseconds: u64) {
        let end = self.host.now() + Time::from_millis(milliseconds);
        self.settle();
        while self.host.now() < end {
            self.host.advance(self.host.next_deadline().unwrap_or(end).min(end));
            self.settle();
        }
    }

    /// Puts a new program in the pane's foreground, in place of all that ran there.
    pub fn set_program(&mut self, pane: PaneId, command: &str) {
        self.last_pid += 1;
        self.set_processes(pane, vec![process(self.last_pid, command)]);
    }

    /// The first one's group is in the foreground.
    pub fn set_processes(&mut self, pane: PaneId, all: Vec<Process>) {
        let processes = PaneProcesses { foreground_group: all[0].group, all, complete: true };
        self.system.borrow_mut().processes.insert(pane, Rc::new(processes));
        self.host.look_at_processes(pane);
        self.settle();
    }

    /// Runs a command that opens a pane, and returns that pane.
    pub fn open(&mut self, command: Command) -> PaneId {
        self.host.run(command);
        self.settle();
        self.host.focused_pane().unwrap()
    }

    /// An idle agent with bracketed paste on, in a new tab.
    pub fn agent(&mut self, name: &str) -> PaneId {
        let pane = self.open(Command::NewTab);
        self.set_program(pane, name);
        self.output(pane, "\x1b[?2004h\x1b]7501;state=idle\x07");
        pane
    }

    /// Returns what was written to the pane since the last look.
    pub fn output(&mut self, pane: PaneId, bytes: &str) -> String {
        self.host.pane_output(pane, bytes.as_bytes());
        self.typed(pane)
    }

    pub fn typed(&mut self, pane: PaneId) -> String {
        self.settle();
        String::from_utf8(self.written.remove(&pane).unwrap_or_default()).unwrap()
    }

    pub fn fuzzball(&mut self, pane: PaneId, body: &str) -> Vec<String> {
        inband::bodies(&self.output(pane, &inband::frame(body)))
    }

    /// Answers the oldest dialog.
    #[track_caller]
    pub fn answer(&mut self, verdict: Verdict) {
        self.host.answer(self.host.dialogs().first().expect("a dialog").id, verdict);
        self.settle();
    }

    /// Asks in-band, has the user allow it once, and returns the token.
    pub fn token(&mut self, pane: PaneId, name: &str, caps: &[&str]) -> String {
        let mut replies = self.fuzzball(pane, &format!("ph;id=1,name={name},call=1,caps={}", caps.join("+")));
        if replies.is_empty() {
            self.answer(Verdict::Answer(Answer::Once));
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
        self.host.restart_plugin(id).unwrap();
        let caller = self.run_of(id);
        self.received(caller);
        caller
    }

    pub fn run_of(&mut self, id: &str) -> CallerId {
        self.settle();
        self.runs[id]
    }

    pub fn state_of(&self, id: &str) -> String {
        self.host.plugins().find(|plugin| plugin.installed.id == id).unwrap().state()
    }

    /// The user runs the command that every simulated plugin has.
    pub fn gesture(&mut self, id: &str) {
        self.host.run_command(&PluginKey::Installed(id.into()), "go").unwrap();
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
