//! A plugin's small key-value store: one JSON object.

use crate::rpc::{self, Error, Outcome};
use serde::Deserialize;
use serde_json::{Map, Value, json};

const KEY_LIMIT: usize = 64;
pub const BYTE_LIMIT: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    Get(String),
    /// Null deletes.
    Set(String, Value),
    Keys,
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
            "storage/set" => Ok(Self::Set(key, value)),
            _ => Err(Error::unknown_method()),
        }
    }

    /// Carries the operation out on what is stored, calling `save` with the new file if there is one.
    pub fn apply(self, mut stored: Map<String, Value>, save: impl FnOnce(&[u8]) -> Result<(), Error>) -> Outcome {
        match self {
            Self::Keys => return Ok(stored.keys().cloned().collect()),
            Self::Get(key) => return Ok(json!({"value": stored.remove(&key), "key": key})),
            Self::Set(key, Value::Null) => stored.remove(&key),
            Self::Set(key, value) => stored.insert(key, value),
        };
        let (keys, file) = (stored.len(), Value::Object(stored).to_string());
        if keys > KEY_LIMIT || file.len() > BYTE_LIMIT {
            return Err(Error::internal("storage is full: it holds 64 keys and 1 MiB"));
        }
        save(file.as_bytes()).map(|()| Value::Null)
    }
}
