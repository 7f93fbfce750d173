//! A [`Host`] in a made-up world, on a clock that the test moves.

mod callers;
mod effects;
mod system;

pub use effects::Troubles;
pub use system::{System, process};

use postern_core::{Attach, AuditRecord, CallerId, Client, Effect, Host, Invocation, Notice, Settings, Signal, Spawn};
use postern_mux::{SavedLayout, ViewId};
use postern_plugin::registry::Installed;
use postern_trust::{PaneId, PaneProcesses, Process, ProcessId, SavedGrants, Time};
use postern_vt::Size;
use serde_json::Value;
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

/// The process of a client, or of a command outside every pane.
pub const OWNER: ProcessId = ProcessId { pid: 50, started: 1 };

pub struct Sim {
    pub host: Host,
    pub system: Rc<RefCell<System>>,
    pub troubles: Troubles,
    /// What each confined pane's warden was last told.
    pub rights: std::collections::BTreeMap<PaneId, postern_trust::Rights>,
    pub audit: Vec<AuditRecord>,
    pub saved: SavedGrants,
    /// The programs that have been started in panes.
    pub spawned: Vec<Spawn>,
    pub signals: Vec<Signal>,
    /// What reached the user's desktop: copies, opened addresses and alerts.
    pub desktop: Vec<String>,
    pub layout: SavedLayout,
    pub installed: Vec<Installed>,
    pub has_exited: bool,
    /// The answer to the last attach.
    attached: Option<ViewId>,
    held: Option<Vec<Effect>>,
    runs: HashMap<String, CallerId>,
    written: HashMap<PaneId, Vec<u8>>,
    sent: HashMap<CallerId, Vec<Value>>,
    last_pid: i32,
}

impl Default for Sim {
    /// One workspace of 80×23, with a shell in pane 1 and a client attached.
    fn default() -> Self {
        let mut sim = Self::empty();
        sim.attach(Size::new(80, 23));
        sim
    }
}

impl Sim {
    pub fn empty() -> Self {
        let system = Rc::<RefCell<System>>::default();
        let mut host = Host::new(Box::new(system::Shared(system.clone())), Settings::default());
        host.configure(|settings| settings.home = "/home".into());
        Self {
            host,
            system,
            troubles: Troubles::default(),
            rights: Default::default(),
            audit: Vec::new(),
            saved: SavedGrants::default(),
            spawned: Vec::new(),
            signals: Vec::new(),
            desktop: Vec::new(),
            layout: SavedLayout::default(),
            installed: Vec::new(),
            has_exited: false,
            attached: None,
            held: None,
            runs: HashMap::new(),
            written: HashMap::new(),
            sent: HashMap::new(),
            last_pid: 100,
        }
    }

    /// A new client, with this area for panes.
    pub fn attach(&mut self, size: Size) -> ViewId {
        let attach = Attach {
            confined: None,
            workspace: None,
            command: Vec::new(),
            folder: None,
            process: OWNER,
            client: Client::default(),
            size,
        };
        self.host.attach(0, attach);
        self.settle();
        self.attached.take().expect("a view")
    }

    /// The one that was used last.
    pub fn view(&self) -> ViewId {
        self.host.mux().active_view().id()
    }

    pub fn focused(&self) -> PaneId {
        self.host.mux().active_pane().expect("a pane")
    }

    pub fn notice(&self) -> Option<&Notice> {
        self.host.screens().notice(self.view())
    }

    /// The user enters a command line.
    #[track_caller]
    pub fn run(&mut self, line: &str) {
        self.host.invoke(self.view(), Invocation::parse(&Invocation::words(line).unwrap()).unwrap());
        self.settle();
    }

    /// The user's hand calls a method.
    pub fn invoke(&mut self, method: &str, params: Value) {
        self.host.invoke(self.view(), Invocation::of(method, params));
        self.settle();
    }

    pub fn focus(&mut self, pane: PaneId) {
        self.run(&format!("pane focus {}", pane.0));
    }

    /// The command of the program that was started last. It is empty for the user's shell.
    pub fn last_command(&self) -> &[String] {
        &self.spawned.last().expect("a program").command
    }

    fn new_process(&mut self, command: &str) -> Process {
        self.last_pid += 1;
        process(self.last_pid, command)
    }

    fn put_processes(&mut self, pane: PaneId, mut all: Vec<Process>) {
        let foreground_group = all[0].group;
        all.sort_by_key(|process| process.id.pid);
        let processes = PaneProcesses { root: all[0].id.pid, foreground_group, all, complete: true };
        self.system.borrow_mut().processes.insert(pane, Rc::new(processes));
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
        let program = self.new_process(command);
        self.set_processes(pane, vec![program]);
    }

    /// The first one's group is in the foreground.
    pub fn set_processes(&mut self, pane: PaneId, all: Vec<Process>) {
        self.put_processes(pane, all);
        self.host.look_at_processes(pane);
        self.settle();
    }

    /// Runs a command that opens a pane, and returns that pane.
    pub fn open(&mut self, line: &str) -> PaneId {
        self.run(line);
        self.focused()
    }

    /// An idle agent with bracketed paste on, in a new tab.
    pub fn agent(&mut self, name: &str) -> PaneId {
        let pane = self.open("tab new");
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
}
