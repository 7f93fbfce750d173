//! A client's screen and keyboard, on a simulated host.

use crate::output::{rows, terminal};
use crate::sim::Sim;
use postern_core::CallerId;
use postern_ui::{Features, Ui};
use postern_vt::input::Decoder;
use postern_vt::{Size, Terminal};
use serde_json::{Value, json};

pub struct User {
    pub sim: Sim,
    pub ui: Ui,
    pub terminal: Terminal,
}

impl User {
    pub fn new(cols: u16, rows: u16) -> Self {
        let sim = Sim::default();
        let ui = Ui::new(
            sim.view(),
            Size::new(cols, rows),
            Features::guess("xterm-256color", ""),
            Default::default(),
            false,
        );
        Self { sim, ui, terminal: terminal(cols, rows, "") }
    }

    pub fn screen(&mut self) -> String {
        let mut bytes = Vec::new();
        self.sim.settle();
        self.ui.sync(&mut self.sim.host);
        self.ui.draw(&self.sim.host, false, &mut bytes);
        self.ui.presented(&mut self.sim.host);
        self.terminal.feed(&bytes);
        rows(&self.terminal).join("\n") + "\n"
    }

    pub fn types(&mut self, keys: impl AsRef<[u8]>) -> String {
        let (mut decoder, mut inputs) = (Decoder::default(), Vec::new());
        decoder.feed(keys.as_ref(), &mut inputs);
        decoder.give_up(&mut inputs);
        for input in inputs {
            self.screen();
            self.ui.input(&mut self.sim.host, input);
        }
        self.screen()
    }

    pub fn clicks(&mut self, text: &str) -> String {
        let screen = self.screen();
        let (y, line) = screen
            .lines()
            .enumerate()
            .find(|(_, line)| line.contains(text))
            .unwrap_or_else(|| panic!("no {text:?} in\n{screen}"));
        self.types(format!("\x1b[<0;{};{}M", line[..line.find(text).unwrap()].chars().count() + 1, y + 1))
    }

    pub fn waits(&mut self, milliseconds: u64) -> String {
        self.screen();
        self.sim.pass(milliseconds);
        self.screen()
    }

    pub fn with_panel(cols: u16, rows: u16, tree: Value) -> (Self, CallerId) {
        let mut user = Self::new(cols, rows);
        let plugin = user.sim.plugin("demo", json!({"permissions": ["prompt.inject"]}));
        user.sim.invoke("plugin/panel", json!({"plugin": "demo"}));
        assert_eq!(user.sim.call(plugin, "ui/setPanel", json!({"tree": tree}))["error"], Value::Null);
        (user, plugin)
    }

    pub fn events(&mut self, plugin: CallerId) -> Value {
        let without_context = |mut event: Value| event.as_object_mut().unwrap().remove("context").map(|_| event);
        self.sim.events(plugin, "ui/event").into_iter().filter_map(without_context).collect()
    }
}
