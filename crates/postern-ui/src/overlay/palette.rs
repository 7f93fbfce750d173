//! The palette: actions and plugins' commands to find by a few letters, and any command line, with completion.

use super::picker::Suggestions;
use super::{Entry, Overlay, Picker};
use crate::Ui;
use postern_core::{Host, Invocation, PaletteEntry, PaneRef, PluginKey, Row, actions, rows};
use serde_json::json;
use std::any::TypeId;

/// The words that a command line may name, each with a note, as they were when the palette opened.
struct Names {
    panes: Vec<(String, String)>,
    workspaces: Vec<(String, String)>,
    buffers: Vec<(String, String)>,
}

impl Ui {
    pub(crate) fn palette(&self, host: &Host) -> Overlay {
        let from_plugin = |PaletteEntry { plugin, owner, title, command }| {
            Entry::new(format!("{owner}: {title}"), "plugin", move |ui, host| match command {
                Some(command) => {
                    ui.invoke(host, Invocation::of("plugin/run", json!({"plugin": plugin, "command": command})))
                }
                None => ui.enter_panel(host, &plugin),
            })
        };
        let own = actions().filter(|action| action.name != "palette");
        let own =
            own.map(|action| Entry::for_action(action.title, self.config.keys_for(action.name).join(", "), action));
        let entries = host.plugins().palette_entries().into_iter().map(from_plugin).chain(own).collect();
        let names = Names::of(host);
        let picker = Picker::new("Commands", entries).suggesting(move |line| suggest(line, &names));
        Overlay::Picker(picker.with_footer("a few letters or a command · Tab complete · Esc close".into()))
    }

    /// The user asked for it, so the panel takes the keyboard.
    pub(crate) fn enter_panel(&mut self, host: &mut Host, plugin: &PluginKey) {
        self.invoke(host, Invocation::of("plugin/panel", json!({"plugin": plugin})));
        if host.screens().panel(self.view).is_some_and(|open| host.plugins().run_of(plugin) == Some(open)) {
            self.panel.focus_for(host);
        }
    }
}

impl Names {
    fn of(host: &Host) -> Self {
        let mux = host.mux();
        let panes = mux.panes().filter_map(|pane| host.desk().pane(pane.id()));
        Self {
            panes: panes.map(|pane| (pane.id().0.to_string(), pane.title().into())).collect(),
            workspaces: mux.workspaces().map(|workspace| (workspace.name().into(), "workspace".into())).collect(),
            buffers: mux.buffers().iter().map(|buffer| (buffer.name().into(), "buffer".into())).collect(),
        }
    }

    fn for_argument(&self, row: &Row, argument: &clap::Arg) -> Vec<(String, String)> {
        let group = row.name().split('/').next().unwrap_or_default();
        match (argument.get_id().as_str(), group) {
            _ if argument.get_value_parser().type_id() == TypeId::of::<PaneRef>() => self.panes.clone(),
            ("workspace", _) => self.workspaces.clone(),
            ("name", "workspace") if !argument.is_required_set() && row.name() != "workspace/new" => {
                self.workspaces.clone()
            }
            ("name", "buffer") => self.buffers.clone(),
            _ => argument
                .get_possible_values()
                .iter()
                .map(|value| (value.get_name().into(), help(value.get_help())))
                .collect(),
        }
    }
}

fn help(text: Option<&clap::builder::StyledStr>) -> String {
    text.map(ToString::to_string).unwrap_or_default()
}

fn suggest(line: &str, names: &Names) -> Suggestions {
    let line = line.trim_start().trim_start_matches("postern ");
    let spaced: Vec<&str> = line.split_whitespace().collect();
    if matches!(spaced[..], ["stop" | "kill-server"]) {
        let remark = Entry::remark("To end every program, run `postern stop` in a shell".into());
        return Suggestions { before: vec![remark], after: Vec::new() };
    }
    let Some((row, length)) = Invocation::row_of(&spaced) else {
        let begun = rows().iter().filter_map(|row| Some((row, row.words()?)));
        let begun = begun.filter(|(_, words)| line.len() > 1 && words.starts_with(line));
        let entry =
            |(row, words): (&Row, &str)| Entry::completion(words, help(row.command().get_about()), format!("{words} "));
        return Suggestions { after: begun.map(entry).collect(), ..Suggestions::default() };
    };
    let command = row.command();
    let run = match Invocation::words(line).and_then(|words| Invocation::parse(&words)) {
        Ok(invocation) => Entry::new(line, "Enter runs it", |ui, host| ui.invoke(host, invocation)),
        Err(problem) => Entry::remark(problem),
    };
    let last = if line.ends_with(' ') { "" } else { spaced[length..].last().copied().unwrap_or_default() };
    let finished = &spaced[length..spaced.len() - usize::from(!last.is_empty())];
    let start = line[..line.len() - last.len()].trim_end();
    let mut before = vec![run];
    for (word, note) in next_words(row, &command, finished, names) {
        if word.starts_with(last) && word != last {
            before.push(Entry::completion(&word, note, format!("{start} {} ", Invocation::quoted(&word))));
        }
    }
    Suggestions { before, after: Vec::new() }
}

/// What may follow these arguments.
fn next_words(row: &Row, command: &clap::Command, given: &[&str], names: &Names) -> Vec<(String, String)> {
    let spelling = |argument: &clap::Arg| argument.get_long().map(|long| format!("--{long}"));
    let takes_value = |word: &str| {
        let mut options = command.get_arguments().filter(|argument| argument.get_action().takes_values());
        options.find(|option| {
            spelling(option).as_deref() == Some(word)
                || option.get_short().is_some_and(|short| word == format!("-{short}"))
        })
    };
    if let Some(option) = given.last().and_then(|word| takes_value(word)) {
        return names.for_argument(row, option);
    }
    let is_value = |index: &usize| *index > 0 && takes_value(given[index - 1]).is_some();
    let positionals_given =
        (0..given.len()).filter(|index| !given[*index].starts_with('-') && !is_value(index)).count();
    let mut words = Vec::new();
    if let Some(next) = command.get_positionals().nth(positionals_given) {
        words = names.for_argument(row, next);
    }
    for option in command.get_arguments().filter(|argument| !argument.is_hide_set()) {
        if let Some(word) = spelling(option).filter(|word| !given.contains(&word.as_str())) {
            words.push((word, help(option.get_help())));
        }
    }
    words
}
