//! Postern's own tools, as the command table has them.

use anyhow::{Result, bail};
use postern_core::{Kind, Parameter, Row, Tool, rows};
use postern_trust::{Capability, Need};
use serde_json::{Map, Value, json};

pub struct OwnTool(&'static Row);

/// Those with names of their own, which agents use most, come first.
pub fn all() -> impl Iterator<Item = OwnTool> {
    let named = rows().iter().filter(|row| matches!(row.tool(), Tool::Named { .. }));
    named.chain(rows().iter().filter(|row| row.tool() == Tool::Derived)).map(OwnTool)
}

fn schema(parameter: &Parameter) -> Value {
    let mut schema = match parameter.kind {
        Kind::Flag => json!({"type": "boolean"}),
        Kind::Number | Kind::Pane => json!({"type": "integer"}),
        Kind::Text if parameter.choices.is_empty() => json!({"type": "string"}),
        Kind::Text => json!({"type": "string", "enum": parameter.choices}),
    };
    if parameter.is_list {
        schema = json!({"type": "array", "items": schema});
    }
    if !parameter.help.is_empty() {
        schema["description"] = parameter.help.clone().into();
    }
    schema
}

impl OwnTool {
    pub fn name(&self) -> String {
        match self.0.tool() {
            Tool::Named { name, .. } => name.into(),
            _ => self.0.words().unwrap_or_default().replace([' ', '-'], "_"),
        }
    }

    pub fn method(&self) -> &'static str {
        self.0.name()
    }

    pub fn listing(&self) -> Value {
        let parameters = self.0.parameters();
        let (description, required) = match self.0.tool() {
            Tool::Named { description, required, .. } => (description.into(), required.to_vec()),
            _ => (
                self.0.summary(),
                parameters.iter().filter(|one| one.is_required).map(|one| one.name.as_str()).collect(),
            ),
        };
        let properties: Value =
            parameters.iter().map(|parameter| (parameter.name.clone(), schema(parameter))).collect();
        let only_reads = matches!(
            self.0.need(),
            Need::ReadScreen
                | Need::Follow
                | Need::Holding(Capability::WorkspaceRead | Capability::SessionRead | Capability::PanesRead)
        );
        json!({
            "name": self.name(), "description": description, "annotations": {"readOnlyHint": only_reads},
            "inputSchema": {"type": "object", "properties": properties, "required": required, "additionalProperties": false},
        })
    }

    /// A method has parameters that are not for agents, such as the one that puts raw text on this connection.
    pub fn params(&self, arguments: Map<String, Value>) -> Result<Value> {
        if let Some(unknown) = arguments.keys().find(|name| !self.0.has_parameter(name)) {
            bail!("{} has no argument called {unknown:?}", self.name());
        }
        let mut params: Map<String, Value> = match self.0.tool() {
            Tool::Named { defaults, .. } => serde_json::from_str(defaults)?,
            _ => Map::new(),
        };
        params.extend(arguments);
        Ok(params.into())
    }
}
