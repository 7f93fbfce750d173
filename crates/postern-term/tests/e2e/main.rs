//! The real binary on real PTYs, with the test as the user's terminal.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod agents;
mod clients;
mod commands;
mod confined;
mod confinement;
mod faults;
mod files;
mod handshake;
mod host_keys;
mod identity;
mod keyboard;
mod living;
mod manual;
mod mcp;
mod panics;
mod plugins;
mod popup;
mod prompt;
mod relays;
mod services;
mod socket;
mod ssh;
mod survival;
mod terminal;
mod transcripts;
mod truth;
mod upgrades;
mod wasm;

use postern_testkit::{Puppet, Screen, World, inband};

fn world() -> World {
    World::new(env!("CARGO_BIN_EXE_postern"))
}

/// A user at a shell in pane 1.
fn attached() -> (World, Screen) {
    let world = world();
    let screen = world.attach();
    screen.sees("$");
    (world, screen)
}

/// The same, with a puppet in pane 2, in a tab of its own that has the focus.
fn with_puppet() -> (World, Screen, Puppet) {
    let (world, screen) = attached();
    let puppet = Puppet::in_new_tab(&world);
    (world, screen, puppet)
}

/// Asks for a token as `demo`, and has the user press `button`.
fn token(screen: &Screen, puppet: &mut Puppet, caps: &str, button: &str) -> String {
    puppet.send(&format!("ph;id=1,name=demo,caps={caps},call=1"));
    screen.choose(button);
    inband::token(&puppet.reply())
}

fn has_fields(object: &serde_json::Value, expected: &serde_json::Value) -> bool {
    expected.as_object().unwrap().iter().all(|(name, value)| object.get(name) == Some(value))
}

fn in_repository(path: &str) -> String {
    std::fs::canonicalize(format!("{}/../../{path}", env!("CARGO_MANIFEST_DIR"))).unwrap().to_str().unwrap().into()
}
