//! Postern, tmux, zellij and a bare PTY on the same work, in one run. See `docs/performance.md`.
//!
//! `cargo bench -- WORD…` runs only the groups with those names. `UPDATE=1` writes the figures and the chart into
//! the docs. The same executable is also the program in each pane, and the plugin that is measured.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod confined;
mod helper;
mod inputs;
mod peers;
mod plugins;
mod report;
mod scale;
mod session;
mod tty;

use std::time::{Duration, Instant};

fn main() {
    let args: Vec<String> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    if std::env::var_os("AGENTTY_PLUGIN_ID").is_some() {
        return helper::plugin();
    }
    match args.first().map(String::as_str) {
        Some("pane") => return helper::pane(&args[1]),
        Some("time") => return confined::time(&args[1]),
        Some("pipe") => return helper::pipe_echo(),
        _ => {}
    }
    let wanted = |group: &str| args.is_empty() || args.iter().any(|arg| arg == group);
    let inputs = inputs::Inputs::generate();
    let mut report = report::Report::default();
    for (group, run) in peers::GROUPS {
        if wanted(group) {
            run(&inputs, &mut report);
        }
    }
    if wanted("plugins") {
        plugins::run(&inputs, &mut report);
    }
    if wanted("confined") {
        confined::run(&mut report);
    }
    if wanted("scale") {
        scale::run(&inputs, &mut report);
    }
    report.finish(args.is_empty() && std::env::var_os("UPDATE").is_some());
}

fn percentile(mut samples: Vec<f64>, share: f64) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[((samples.len() - 1) as f64 * share).round() as usize]
}

fn median(count: usize, sample: impl FnMut() -> f64) -> f64 {
    percentile(std::iter::repeat_with(sample).take(count).collect(), 0.5)
}

fn milliseconds<T>(work: impl FnOnce() -> T) -> f64 {
    let started = Instant::now();
    let _kept = work();
    started.elapsed().as_secs_f64() * 1000.0
}

fn pause(milliseconds: u64) {
    std::thread::sleep(Duration::from_millis(milliseconds));
}
