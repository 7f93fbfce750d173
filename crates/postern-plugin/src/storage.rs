//! A plugin's small key-value store: one JSON object.

use crate::rpc::{self, Error, Outcome};
use serde::Deserialize;
use serde_json::{Map, Value, json};

const KEY_LIMIT: usize = 64;
pub const BYTE_LIMIT: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    Get(String),
    /// The value as JSON text, which is far smaller to queue. Null deletes.
    Set(String, String),
    Keys,
}

fn full() -> Error {
    Error::internal("storage is full: it holds 64 keys, 250,000 values and 1 MiB")
}

impl Operation {
    /// `method` is one of `storage/get`, `storage/set` and `storage/keys`.
    pub fn parse(method: &str, params: &Value) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Params {
            key: String,
            #[serde(default)]
            value: Value,
        }
        if method == "storage/keys" {
            return Ok(Self::Keys);
        }
        let Params { key, value } = rpc::params(params)?;
        let allowed = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'-' | b'_');
        if !(1..=64).contains(&key.len()) || !key.bytes().all(allowed) {
            return Err(Error::invalid("key: expected 1 to 64 of a-z 0-9 . - _"));
        }
        match method {
            "storage/get" => Ok(Self::Get(key)),
            "storage/set" => Some(value.to_string())
                .filter(|json| json.len() <= BYTE_LIMIT)
                .map(|json| Self::Set(key, json))
                .ok_or_else(full),
            _ => Err(Error::unknown_method()),
        }
    }

    /// Carries the operation out on what is stored, calling `save` with the new file if there is one.
    pub fn apply(self, mut stored: Map<String, Value>, save: impl FnOnce(&[u8]) -> Result<(), Error>) -> Outcome {
        match self {
            Self::Keys => return Ok(stored.keys().cloned().collect()),
            Self::Get(key) => return Ok(json!({"value": stored.remove(&key), "key": key})),
            Self::Set(key, json) if json == "null" => stored.remove(&key),
            Self::Set(key, json) => stored.insert(key, json.parse().map_err(|_| full())?),
        };
        let (keys, file) = (stored.len(), Value::Object(stored).to_string());
        if keys > KEY_LIMIT || file.len() > BYTE_LIMIT || rpc::has_too_many_values(file.as_bytes()) {
            return Err(full());
        }
        save(file.as_bytes()).map(|()| Value::Null)
    }
}
