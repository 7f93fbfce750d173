//! The made-up processes and terminals that a simulated host asks about.

use postern_core::{Probe, TtyState};
use postern_trust::{PaneId, PaneProcesses, Process, ProcessId, Stdio};
use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;

#[derive(Default)]
pub struct System {
    pub processes: HashMap<PaneId, Rc<PaneProcesses>>,
    pub tty: TtyState,
    /// The working folders of processes, by pid. `None` is one that has been deleted.
    pub folders: HashMap<i32, Option<PathBuf>>,
    counter: u8,
}

pub(super) struct Shared(pub Rc<RefCell<System>>);

impl Probe for Shared {
    fn processes(&self, pane: PaneId) -> Rc<PaneProcesses> {
        self.0.borrow().processes.get(&pane).cloned().unwrap_or_default()
    }

    fn tty_state(&self, _: PaneId) -> TtyState {
        self.0.borrow().tty
    }

    fn working_folder(&self, pid: i32) -> Option<PathBuf> {
        self.0.borrow().folders.get(&pid).cloned().unwrap_or(Some("/home/secret-folder".into()))
    }

    fn may_be_sandboxed(&self, _: i32) -> bool {
        false
    }

    fn random(&self) -> [u8; 16] {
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
