//! What a command is, and how one is run. The commands themselves are in `commands`.
//!
//! | Module | Job |
//! |---|---|
//! | `row` | A row of the table, from which every interface learns of a command |
//! | `invocation` | From a line of words to a row and its parameters |
//! | `dispatch` | From a message or a key to a command, and from its outcome to the answer |
//! | `context` | All that a command can do, and the proofs that it takes |

mod arguments;
mod context;
mod dispatch;
mod invocation;
mod output;
mod row;

pub use arguments::PaneRef;
pub(crate) use arguments::{Further, Relative, Side, Start, Step, Switch, one_or_many};
pub use context::{Context, PaneFor};
pub(crate) use context::{Opening, Wanted};
pub(crate) use dispatch::{abandon, answer, begin, confirmed, found, invoke, receive, run_again};
pub use invocation::{Invocation, command_line};
pub use output::{Output, aligned, cell, table_text};
pub use row::{Action, Asks, Input, Kind, Parameter, Row, Tool};

use crate::commands::ROWS;
use postern_plugin::rpc::Error;
use postern_trust::Need;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// A command is its arguments. Their doc comments are its help, and each field is both an option and a parameter.
///
/// It may be stopped at any `?`, to wait for the user or for a job, and is then run again from its start. So it
/// resolves all its targets before it changes anything.
pub(crate) trait Command: clap::Args + Serialize + DeserializeOwned {
    /// The shape of its result, for the reference.
    const RESULT: &str = "null";
    const INPUT: Input = Input::Nothing;
    const OUTPUT: Output = Output::Nothing;
    /// What keys and the palette offer of it.
    const ACTIONS: &[Action] = &[];
    const TOOL: Tool = Tool::Derived;

    /// For a command whose parameters change what it takes, so that `postern call` can ask for that first.
    fn needs(usual: Need, _params: &Value) -> Vec<Need> {
        vec![usual]
    }

    fn run(self, context: &mut Context<'_>) -> Outcome;
}

pub type Outcome = Result<Value, Stop>;

pub(crate) const DONE: Outcome = Ok(Value::Null);

/// Why a command has no result yet.
#[derive(Debug)]
pub enum Stop {
    Failed(Error),
    /// The context has arranged for what comes next.
    Paused,
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<postern_mux::Error> for Stop {
    fn from(error: postern_mux::Error) -> Self {
        Self::Failed(mux_error(error))
    }
}

pub(crate) fn mux_error(error: postern_mux::Error) -> Error {
    use postern_mux::Error::{BuffersFull, NoRoomToSplit, TooManyPanes};
    match error {
        TooManyPanes | NoRoomToSplit | BuffersFull => Error::unavailable(error.to_string()),
        _ => Error::invalid(error.to_string()),
    }
}

pub fn rows() -> &'static [Row] {
    &ROWS
}

pub fn find_row(method: &str) -> Option<&'static Row> {
    rows().iter().find(|row| row.name() == method)
}

pub fn actions() -> impl Iterator<Item = &'static Action> {
    let mut actions: Vec<&Action> = rows().iter().flat_map(Row::actions).collect();
    actions.sort_by_key(|action| action.rank);
    actions.into_iter()
}
