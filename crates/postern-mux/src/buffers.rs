//! Paste buffers: texts that were copied or stored, newest first.

use crate::{Error, Event, Mux, Result, checked_name};

pub(crate) const COUNT_LIMIT: usize = 1000;
pub(crate) const BYTE_LIMIT: usize = 256 << 20;
/// How many of those with no name of their own are kept.
const UNNAMED_KEPT: usize = 50;

pub struct Buffer {
    name: String,
    text: String,
    is_named: bool,
}

#[derive(Default)]
pub(crate) struct Buffers {
    all: Vec<Buffer>,
    unnamed_so_far: u64,
}

impl Buffer {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }
}

impl Buffers {
    fn has_room_for(&self, name: &str, text: &str, counts: impl Fn(&Buffer) -> bool) -> bool {
        let others = || self.all.iter().filter(|buffer| buffer.name != name && counts(buffer));
        let bytes: usize = others().map(|buffer| buffer.text.len()).sum();
        others().count() < COUNT_LIMIT && bytes + text.len() <= BYTE_LIMIT
    }

    fn next_name(&mut self) -> String {
        loop {
            let name = format!("buffer{}", self.unnamed_so_far);
            self.unnamed_so_far += 1;
            if self.all.iter().all(|buffer| buffer.name != name) {
                return name;
            }
        }
    }

    /// The oldest unnamed buffers make room for it. Named ones are never dropped.
    fn set(&mut self, name: Option<String>, text: String) -> Result<String> {
        let is_named = name.is_some();
        let name = name.unwrap_or_else(|| self.next_name());
        if !self.has_room_for(&name, &text, |buffer| buffer.is_named) {
            return Err(Error::BuffersFull);
        }
        self.all.retain(|buffer| buffer.name != name);
        while let Some(oldest) = self.all.iter().rposition(|buffer| !buffer.is_named) {
            let unnamed = self.all.iter().filter(|buffer| !buffer.is_named).count() + usize::from(!is_named);
            if unnamed <= UNNAMED_KEPT && self.has_room_for(&name, &text, |_| true) {
                break;
            }
            self.all.remove(oldest);
        }
        self.all.insert(0, Buffer { name: name.clone(), text, is_named });
        Ok(name)
    }
}

impl Mux {
    /// Newest first.
    pub fn buffers(&self) -> &[Buffer] {
        &self.buffers.all
    }

    /// With no name, the newest.
    pub fn buffer(&self, name: Option<&str>) -> Result<&Buffer> {
        let found = self.buffers().iter().find(|buffer| name.is_none_or(|name| buffer.name == name.trim()));
        found.ok_or(Error::NoSuchBuffer)
    }

    /// Returns its name, which is made up if none is given.
    pub fn set_buffer(&mut self, name: Option<&str>, text: String) -> Result<String> {
        let name = self.buffers.set(checked_name(name.unwrap_or_default())?, text)?;
        self.events.push(Event::BuffersChanged);
        Ok(name)
    }

    pub fn delete_buffer(&mut self, name: Option<&str>) -> Result<()> {
        let name = self.buffer(name)?.name.clone();
        self.buffers.all.retain(|buffer| buffer.name != name);
        self.events.push(Event::BuffersChanged);
        Ok(())
    }
}
