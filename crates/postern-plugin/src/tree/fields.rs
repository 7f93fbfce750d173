//! Typed access to the fields of a node, within the tree's limits.

use crate::rpc::Error;
use postern_trust::cut;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use std::cell::Cell;

const ELEMENT_LIMIT: usize = 2000;
const TEXT_LIMIT: usize = 20_000;
/// In bytes. Each control that an id names holds a copy of it.
const ID_LIMIT: usize = 2048;

pub(super) type Result<T> = std::result::Result<T, Error>;

/// One object of the tree. `what` names it in errors, in our own words.
#[derive(Clone, Copy)]
pub(super) struct Fields<'a> {
    pub what: &'static str,
    fields: &'a Map<String, Value>,
    elements: &'a Cell<usize>,
}

impl<'a> Fields<'a> {
    pub fn new(what: &'static str, value: &'a Value, elements: &'a Cell<usize>) -> Result<Self> {
        let fields = value.as_object().ok_or_else(|| Error::invalid(format!("{what}: expected an object")))?;
        count(elements).map(|()| Self { what, fields, elements })
    }

    pub fn error(self, field: &str, expected: &str) -> Error {
        Error::invalid(format!("{}.{field}: expected {expected}", self.what))
    }

    pub fn get(self, field: &str) -> Option<&'a Value> {
        self.fields.get(field).filter(|value| !value.is_null())
    }

    fn typed<T>(self, field: &str, expected: &str, read: impl Fn(&'a Value) -> Option<T>) -> Result<Option<T>> {
        self.get(field).map(|value| read(value).ok_or_else(|| self.error(field, expected))).transpose()
    }

    pub fn maybe(self, field: &str) -> Result<Option<String>> {
        Ok(self.typed(field, "a string", Value::as_str)?.map(limited))
    }

    pub fn required(self, field: &str) -> Result<String> {
        self.maybe(field)?.ok_or_else(|| self.error(field, "a string"))
    }

    pub fn id(self) -> Result<String> {
        Some(self.required("id")?)
            .filter(|id| id.len() <= ID_LIMIT)
            .ok_or_else(|| self.error("id", "at most 2048 bytes"))
    }

    pub fn text(self, field: &str) -> Result<String> {
        self.maybe(field).map(Option::unwrap_or_default)
    }

    /// The first of these fields that has any text.
    pub fn first_of(self, fields: &[&str]) -> Result<String> {
        let texts: Vec<String> = fields.iter().map(|field| self.text(field)).collect::<Result<_>>()?;
        Ok(texts.into_iter().find(|text| !text.is_empty()).unwrap_or_default())
    }

    pub fn flag(self, field: &str) -> Result<bool> {
        self.typed(field, "true or false", Value::as_bool).map(Option::unwrap_or_default)
    }

    pub fn number(self, field: &str, default: f64, least: f64, most: f64) -> Result<f64> {
        Ok(self.typed(field, "a number", Value::as_f64)?.unwrap_or(default).clamp(least, most))
    }

    pub fn named<T: DeserializeOwned + Default>(self, field: &str) -> Result<T> {
        self.typed(field, "one of its known values", |value| T::deserialize(value).ok()).map(Option::unwrap_or_default)
    }

    pub fn array(self, field: &str) -> Result<&'a [Value]> {
        Ok(self.typed(field, "an array", Value::as_array)?.map_or(&[], Vec::as_slice))
    }

    /// Each entry counts as an element.
    pub fn each<T>(self, field: &'static str, read: impl FnMut(Self) -> Result<T>) -> Result<Vec<T>> {
        self.each_of(field, self.array(field)?, read)
    }

    pub fn each_of<T>(
        self,
        what: &'static str,
        values: &'a [Value],
        mut read: impl FnMut(Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let placed =
            |index, Error { message, .. }| match message.strip_prefix(what).filter(|rest| !rest.starts_with('[')) {
                Some(rest) => Error::invalid(format!("{what}[{index}]{rest}")),
                None => Error::invalid(format!("{what}[{index}]: {message}")),
            };
        let read = |(index, value)| {
            Self::new(what, value, self.elements).and_then(&mut read).map_err(|error| placed(index, error))
        };
        values.iter().enumerate().map(read).collect()
    }

    /// The first `most` entries of an array of strings. Each counts as an element if `counted`.
    pub fn strings(self, field: &str, most: usize, counted: bool) -> Result<Vec<String>> {
        let read = |value: &Value| {
            if counted {
                count(self.elements)?;
            }
            value.as_str().map(limited).ok_or_else(|| self.error(field, "strings"))
        };
        self.array(field)?.iter().take(most).map(read).collect()
    }
}

fn count(elements: &Cell<usize>) -> Result<()> {
    elements.set(elements.get() + 1);
    if elements.get() > ELEMENT_LIMIT { Err(Error::invalid("the tree has more than 2000 elements")) } else { Ok(()) }
}

fn limited(text: &str) -> String {
    let kept = cut(text, TEXT_LIMIT);
    if kept.len() < text.len() { format!("{kept}…") } else { kept.into() }
}
