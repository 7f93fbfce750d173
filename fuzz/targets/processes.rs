//! Each line is a command, and the child of the one before. With ssh among them, whatever the arguments, the pane is
//! never local. ssh reads its own options, in `ssh -G`, so these are all the command lines that Postern reads.
#![no_main]

use postern_testkit::sim::{Sim, process};
use postern_trust::{PaneId, PaneProcesses, Process, Relay};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let child = |(command, pid): (&str, i32)| Process { parent: pid - 1, group: 10, ..process(pid, command) };
    let all: Vec<Process> = text.split('\n').zip(10..).map(child).collect();
    let processes = PaneProcesses { root: 10, foreground_group: 10, all: all.clone(), complete: true };
    assert!(processes.relay() != Relay::None || all.iter().all(|process| process.name != "ssh"));
    let mut sim = Sim::default();
    sim.set_processes(PaneId(1), all);
    sim.fuzzball(PaneId(1), "ph;id=1,name=a,caps=notify,call=1");
});
