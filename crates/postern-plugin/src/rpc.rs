//! JSON-RPC 2.0, one message at a time.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The most JSON values in one message. Parsed, a value takes many times its length in memory.
const VALUE_LIMIT: usize = 250_000;
/// The longest id, which is kept for as long as its call lasts.
const ID_LIMIT: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    pub code: i64,
    pub message: String,
}

impl Error {
    pub const UNKNOWN_METHOD: i64 = -32601;
    pub const INVALID: i64 = -32602;
    pub const INTERNAL: i64 = -32603;
    pub const FORBIDDEN: i64 = -32001;
    pub const UNAVAILABLE: i64 = -32002;

    pub fn unknown_method() -> Self {
        Self { code: Self::UNKNOWN_METHOD, message: "unknown method".into() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self { code: Self::INVALID, message: message.into() }
    }

    pub fn internal(message: impl Into<String>) -> Self {
        Self { code: Self::INTERNAL, message: message.into() }
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Self { code: Self::FORBIDDEN, message: message.into() }
    }

    pub fn unavailable(message: impl Into<String>) -> Self {
        Self { code: Self::UNAVAILABLE, message: message.into() }
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

pub type Outcome = Result<Value, Error>;

#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    /// A request, or with no `id` a notification.
    Call {
        id: Option<Value>,
        method: String,
        params: Value,
    },
    Response {
        id: Value,
        outcome: Outcome,
    },
}

impl Message {
    /// `None` for anything that is not one message.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let is_small = |id: &Value| id.is_number() || id.to_string().len() <= ID_LIMIT;
        let keeps_little = |message: &Self| !matches!(message, Self::Call { id: Some(id), .. } if !is_small(id));
        (!has_too_many_values(bytes)).then(|| Self::parse_trusted(bytes))?.filter(keeps_little)
    }

    /// For what the host itself sent, which may hold any number of values.
    pub fn parse_trusted(bytes: &[u8]) -> Option<Self> {
        let Ok(Value::Object(mut fields)) = serde_json::from_slice(bytes) else { return None };
        let mut take = |name| fields.remove(name).filter(|value| !value.is_null());
        match (take("method"), take("id")) {
            (Some(Value::String(method)), id) => {
                Some(Self::Call { id, method, params: take("params").unwrap_or(json!({})) })
            }
            (None, Some(id)) => {
                let error = take("error").map(|error| Error::deserialize(error).unwrap_or(Error::internal("failed")));
                Some(Self::Response { id, outcome: error.map_or_else(|| Ok(take("result").unwrap_or_default()), Err) })
            }
            _ => None,
        }
    }

    pub fn request(id: impl Into<Value>, method: &str, params: Value) -> Self {
        Self::Call { id: Some(id.into()), method: method.into(), params }
    }

    pub fn notification(method: &str, params: Value) -> Self {
        Self::Call { id: None, method: method.into(), params }
    }

    /// The message with no line end.
    pub fn encode(&self) -> Vec<u8> {
        #[derive(Serialize, Default)]
        struct Wire<'a> {
            jsonrpc: &'a str,
            #[serde(skip_serializing_if = "Option::is_none")]
            id: Option<&'a Value>,
            #[serde(skip_serializing_if = "Option::is_none")]
            method: Option<&'a str>,
            #[serde(skip_serializing_if = "Option::is_none")]
            params: Option<&'a Value>,
            #[serde(skip_serializing_if = "Option::is_none")]
            result: Option<&'a Value>,
            #[serde(skip_serializing_if = "Option::is_none")]
            error: Option<&'a Error>,
        }
        let base = Wire { jsonrpc: "2.0", ..Wire::default() };
        let wire = match self {
            Self::Call { id, method, params } => {
                Wire { id: id.as_ref(), method: Some(method), params: Some(params), ..base }
            }
            Self::Response { id, outcome } => {
                Wire { id: Some(id), result: outcome.as_ref().ok(), error: outcome.as_ref().err(), ..base }
            }
        };
        serde_json::to_vec(&wire).expect("JSON values always serialize")
    }

    pub fn encode_line(&self) -> Vec<u8> {
        let mut line = self.encode();
        line.push(b'\n');
        line
    }
}

pub fn has_too_many_values(json: &[u8]) -> bool {
    json.len() > VALUE_LIMIT && count_values(json) > VALUE_LIMIT
}

/// An upper bound, found without parsing.
fn count_values(mut bytes: &[u8]) -> usize {
    let mut count = 1;
    while let Some(&byte) = bytes.split_off_first() {
        count += usize::from(matches!(byte, b',' | b'[' | b'{'));
        if byte == b'"' {
            while let Some(at) = memchr::memchr2(b'"', b'\\', bytes) {
                let escape = bytes[at] == b'\\';
                bytes = bytes.get(at + 1 + usize::from(escape)..).unwrap_or_default();
                if !escape {
                    break;
                }
            }
        }
    }
    count
}

/// Reads a method's parameters. The error names the field and what it should be, never what was sent.
pub fn params<T: DeserializeOwned>(params: &Value) -> Result<T, Error> {
    // serde would take them by position, unseen by the checks that read them by name.
    if params.is_array() {
        return Err(Error::invalid("params: expected an object"));
    }
    serde_path_to_error::deserialize(params).map_err(|error| {
        let field = error.path().iter().next().map_or("params".into(), ToString::to_string);
        let cause = error.inner().to_string();
        Error::invalid(match cause.rsplit_once(", expected ") {
            Some((_, expected)) if expected.starts_with("struct") => format!("{field}: expected an object"),
            Some((_, expected)) => format!("{field}: expected {expected}"),
            None if cause.starts_with("missing field") => cause,
            None => format!("{field}: not valid"),
        })
    })
}
