//! The prefix key, and the keys that are bound with it or without.

use crate::Ui;
use crate::config::Binding;
use crate::layers::Offer;
use postern_core::Host;
use postern_plugin::tree::Tone;
use postern_trust::{PaneId, Time};
use postern_vt::input::{Chord, Code, Input, Key};

/// How long after a key that repeats another such key works without the prefix.
const REPEAT: Time = Time::from_millis(500);

#[derive(Default)]
pub(crate) struct Keyboard {
    /// The prefix key, if it was the last one pressed.
    pub prefixed: Option<Key>,
    /// Keys whose press a pane was sent. Only those have their release sent.
    pub(super) held: Vec<(Code, PaneId)>,
    repeat_until: Time,
    /// The key in hand came in time to repeat.
    may_repeat: bool,
}

impl Keyboard {
    /// Whatever this input turns out to be, a repeat goes on only if it is a key that repeats.
    pub(super) fn note(&mut self, input: &Input, now: Time) {
        self.may_repeat = now < std::mem::take(&mut self.repeat_until) && matches!(input, Input::Key(_));
    }
}

impl Ui {
    pub(crate) fn offer_to_bindings(&mut self, host: &mut Host, input: &Input) -> Offer {
        let Input::Key(key) = input else { return Offer::Passed };
        let config = self.config.clone();
        let chord = Chord::from(key);
        let after_prefix = config.keys.get(&chord).filter(|binding| binding.is_bound());
        let repeats = after_prefix.is_some_and(|binding| binding.repeats(key));
        let prefix = self.keyboard.prefixed.take();
        self.stale |= prefix.is_some() || chord == config.prefix;
        match (prefix, after_prefix) {
            (Some(prefix), _) if chord == config.prefix => self.offer_below_bindings(host, &Input::Key(prefix)),
            (None, _) if chord == config.prefix => self.keyboard.prefixed = Some(key.clone()),
            (Some(_), None) if key.code == Code::Escape => {}
            (Some(_), None) => {
                let news = format!("{} {chord} is not bound; {} lists the keys", config.prefix, config.key_for("help"));
                host.tell(self.view, &news, Tone::Info);
            }
            (prefix, Some(binding)) if prefix.is_some() || repeats && self.keyboard.may_repeat => {
                if repeats {
                    self.keyboard.repeat_until = host.now() + REPEAT;
                }
                self.follow_binding(host, binding);
            }
            _ => match config.root_keys.get(&chord).filter(|binding| binding.is_bound()) {
                Some(binding) => self.follow_binding(host, binding),
                None => return Offer::Passed,
            },
        }
        Offer::Taken
    }

    fn follow_binding(&mut self, host: &mut Host, binding: &Binding) {
        if let Some(action) = binding.action() {
            self.act(host, action);
        } else if let Some(invocation) = binding.command() {
            self.invoke(host, invocation.clone());
        }
    }
}
