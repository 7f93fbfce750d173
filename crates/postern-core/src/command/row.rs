//! A row of the command table. Keys, the palette, the command line, JSON-RPC, MCP and the manual all read it.

use super::{Command, Context, Outcome, Output, PaneRef};
use clap::{ArgAction, ArgMatches};
use postern_plugin::rpc;
use postern_trust::Need;
use serde_json::Value;
use std::any::TypeId;
use std::num::NonZeroUsize;
use std::sync::OnceLock;

pub struct Row {
    name: &'static str,
    need: Need,
    words: &'static str,
    is_link_guarded: bool,
    unknown: Unknown,
    result: &'static str,
    input: Input,
    output: Output,
    actions: &'static [Action],
    tool: Tool,
    add_arguments: fn(clap::Command) -> clap::Command,
    read_arguments: fn(&ArgMatches) -> Result<Value, String>,
    needs: fn(Need, &Value) -> Vec<Need>,
    run: fn(&mut Context<'_>) -> Outcome,
    parameters: OnceLock<Vec<Parameter>>,
}

/// What becomes of a parameter that a command does not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Unknown {
    Refused,
    IgnoredOncePaneIsNamed,
    Ignored,
}

/// A named use of a command, for a key or the palette.
#[derive(Debug)]
pub struct Action {
    /// What `config.toml` calls it.
    pub name: &'static str,
    pub title: &'static str,
    /// The command line. `{pane}` and `{workspace}` stand for those in focus, and `{answer}` for the user's answer.
    pub line: &'static str,
    /// Its keys after the prefix, by default.
    pub keys: &'static [&'static str],
    /// The commands that do the same there, the usual one first. The palette finds it by them too.
    pub in_tmux: &'static [&'static str],
    pub asks: Asks,
    /// Its key can be pressed again without the prefix.
    pub repeats: bool,
    pub(super) rank: Rank,
}

/// Where an action stands in the help and the palette.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    First,
    Usual,
    Last,
}

/// What the user is asked before an action runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Asks {
    Nothing,
    TabName,
    WorkspaceName,
    NewWorkspaceName,
    ToClosePane,
    ToCloseTab,
    ToCloseWorkspace,
    OtherPane,
    OtherWorkspace,
}

/// What the command line reads from its standard input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Nothing,
    /// The parameter `text`, if that is not given. The command means something without it if any of these is.
    Text {
        or_else: &'static [&'static str],
    },
}

/// How agents are offered the command through MCP.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    None,
    /// Under its words, if it has a command line and is not the user's alone.
    Derived,
    Named {
        name: &'static str,
        description: &'static str,
        /// A JSON object: the parameters that it has unless the agent gives them.
        defaults: &'static str,
        required: &'static [&'static str],
    },
}

#[derive(Clone, Debug)]
pub struct Parameter {
    /// As JSON has it.
    pub name: String,
    pub help: String,
    pub kind: Kind,
    pub is_list: bool,
    pub is_required: bool,
    /// The values that it may have, if they are few.
    pub choices: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Flag,
    Number,
    Pane,
    Text,
}

fn run<C: Command>(context: &mut Context<'_>) -> Outcome {
    context.arguments::<C>()?.run(context)
}

fn read_arguments<C: Command>(matches: &ArgMatches) -> Result<Value, String> {
    let command = C::from_arg_matches(matches).map_err(|error| error.to_string())?;
    let mut params = serde_json::to_value(command).or(Err("a path is not UTF-8; run this from that folder"))?;
    if let Some(fields) = params.as_object_mut() {
        fields.retain(|_, value| {
            !value.is_null() && *value != false && value.as_array().is_none_or(|list| !list.is_empty())
        });
    }
    Ok(params)
}

impl Row {
    /// `name` is its method, and `need` what it takes in the usual case.
    pub(crate) fn of<C: Command>(name: &'static str, need: Need) -> Self {
        Self {
            name,
            need,
            words: "",
            is_link_guarded: false,
            unknown: Unknown::Refused,
            result: C::RESULT,
            input: C::INPUT,
            output: C::OUTPUT,
            actions: C::ACTIONS,
            tool: C::TOOL,
            add_arguments: C::augment_args,
            read_arguments: read_arguments::<C>,
            needs: C::needs,
            run: run::<C>,
            parameters: OnceLock::new(),
        }
    }

    /// What follows `postern` on the command line, and what the palette takes.
    pub(crate) fn spelt(mut self, words: &'static str) -> Self {
        self.words = words;
        self
    }

    /// It is refused for a minute after a link reaches the plugin.
    pub(crate) fn link_guarded(mut self) -> Self {
        self.is_link_guarded = true;
        self
    }

    /// For Agentty's methods, to which later plugins pass more, where a misspelt parameter cannot change the target.
    pub(crate) fn ignoring_unknown(mut self) -> Self {
        self.unknown = Unknown::Ignored;
        self
    }

    /// The same, for those where a misspelt `paneId` would.
    pub(crate) fn ignoring_unknown_with_pane(mut self) -> Self {
        self.unknown = Unknown::IgnoredOncePaneIsNamed;
        self
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub fn need(&self) -> Need {
        self.need
    }

    /// All that a call with these parameters takes.
    pub fn needs(&self, params: &Value) -> Vec<Need> {
        (self.needs)(self.need, params)
    }

    pub fn has_parameter(&self, name: &str) -> bool {
        self.parameters().iter().any(|parameter| parameter.name == name)
    }

    pub fn words(&self) -> Option<&'static str> {
        Some(self.words).filter(|words| !words.is_empty())
    }

    pub fn is_link_guarded(&self) -> bool {
        self.is_link_guarded
    }

    pub fn result(&self) -> &'static str {
        self.result
    }

    pub fn input(&self) -> Input {
        self.input
    }

    pub fn output(&self) -> Output {
        self.output
    }

    pub fn actions(&self) -> &'static [Action] {
        self.actions
    }

    pub fn tool(&self) -> Tool {
        match self.tool {
            Tool::Derived if self.words.is_empty() || self.need == Need::Ownership => Tool::None,
            tool => tool,
        }
    }

    /// Its definition for the command line, under its last word.
    pub fn command(&self) -> clap::Command {
        (self.add_arguments)(clap::Command::new(self.words.rsplit(' ').next().unwrap_or_default()))
    }

    /// What it does, in full, on one line.
    pub fn summary(&self) -> String {
        let command = self.command();
        let about = command.get_long_about().or(command.get_about()).map(ToString::to_string).unwrap_or_default();
        let paragraphs = about.split("\n\n").map(|paragraph| format!("{}.", paragraph.trim_end_matches('.')));
        paragraphs.collect::<Vec<_>>().join(" ")
    }

    /// The parameters that a command line stands for.
    pub fn read_arguments(&self, matches: &ArgMatches) -> Result<Value, String> {
        (self.read_arguments)(matches)
    }

    pub fn parameters(&self) -> &[Parameter] {
        self.parameters.get_or_init(|| self.command().get_arguments().map(Parameter::of).collect())
    }

    /// A parameter that is passed over could leave the call to act on its default target.
    pub(super) fn check_names(&self, params: &Value) -> Result<(), rpc::Error> {
        let is_known = |name: &String| name.starts_with("postern:") || self.has_parameter(name);
        let is_lenient = match self.unknown {
            Unknown::Refused => false,
            Unknown::IgnoredOncePaneIsNamed => !params["paneId"].is_null(),
            Unknown::Ignored => true,
        };
        if is_lenient || params.as_object().is_none_or(|fields| fields.keys().all(is_known)) {
            return Ok(());
        }
        let known: Vec<&str> = self.parameters().iter().map(|parameter| parameter.name.as_str()).collect();
        let expected = if known.is_empty() { "none".into() } else { format!("only {}", known.join(", ")) };
        Err(rpc::Error::invalid(format!("params: expected {expected}")))
    }

    pub(super) fn run(&self, context: &mut Context<'_>) -> Outcome {
        (self.run)(context)
    }
}

impl Action {
    pub(crate) const fn new(
        name: &'static str,
        title: &'static str,
        keys: &'static [&'static str],
        line: &'static str,
    ) -> Self {
        Self { name, title, line, keys, in_tmux: &[], asks: Asks::Nothing, repeats: false, rank: Rank::Usual }
    }

    pub(crate) const fn tmux(self, in_tmux: &'static [&'static str]) -> Self {
        Self { in_tmux, ..self }
    }

    pub(crate) const fn asking(self, asks: Asks) -> Self {
        Self { asks, ..self }
    }

    /// For what a newcomer needs before all else.
    pub(crate) const fn listed_first(self) -> Self {
        Self { rank: Rank::First, ..self }
    }

    pub(crate) const fn listed_last(self) -> Self {
        Self { rank: Rank::Last, ..self }
    }

    pub(crate) const fn repeating(self) -> Self {
        Self { repeats: true, ..self }
    }
}

impl Parameter {
    fn of(argument: &clap::Arg) -> Self {
        let parsed = argument.get_value_parser().type_id();
        let numbers = [
            TypeId::of::<u16>(),
            TypeId::of::<u32>(),
            TypeId::of::<usize>(),
            TypeId::of::<NonZeroUsize>(),
            TypeId::of::<f64>(),
        ];
        let kind = match argument.get_action() {
            ArgAction::SetTrue => Kind::Flag,
            _ if parsed == TypeId::of::<bool>() => Kind::Flag,
            _ if parsed == TypeId::of::<PaneRef>() => Kind::Pane,
            _ if numbers.iter().any(|number| parsed == *number) => Kind::Number,
            _ => Kind::Text,
        };
        let choices = argument.get_possible_values().into_iter().filter(|_| kind == Kind::Text);
        Self {
            name: camel_case(argument.get_id().as_str()),
            help: argument.get_help().map(ToString::to_string).unwrap_or_default(),
            kind,
            is_list: matches!(argument.get_action(), ArgAction::Append),
            is_required: argument.is_required_set(),
            choices: choices.map(|choice| choice.get_name().into()).collect(),
        }
    }
}

fn camel_case(snake_case: &str) -> String {
    let mut words = snake_case.split('_');
    let mut name = String::from(words.next().unwrap_or_default());
    for word in words {
        name += &word[..1].to_uppercase();
        name += &word[1..];
    }
    name
}
