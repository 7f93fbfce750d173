//! Why an operation was not carried out.

use crate::buffers::{BYTE_LIMIT, COUNT_LIMIT};
use crate::{NAME_LIMIT, PANE_LIMIT};
use std::fmt;

pub type Result<T> = std::result::Result<T, Error>;

/// Its text repeats nothing that the caller gave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    NoSuchPane,
    NoSuchTab,
    NoSuchWorkspace,
    NoSuchView,
    NoSuchBuffer,
    NoSuchBorder,
    TooManyPanes,
    NoRoomToSplit,
    SizeDoesNotFit,
    SamePane,
    AloneInTab,
    NameTaken,
    NameTooLong,
    NameEmpty,
    TitleTooLong,
    BuffersFull,
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::NoSuchPane => "no such pane; see `postern pane list`",
            Self::NoSuchTab => "no such tab; see `postern tab list`",
            Self::NoSuchWorkspace => "no such workspace; see `postern workspace list`",
            Self::NoSuchView => "no such client; see `postern client list`",
            Self::NoSuchBuffer => "no such buffer; see `postern buffer list`",
            Self::NoSuchBorder => "no such border",
            Self::TooManyPanes => return write!(formatter, "there are already {PANE_LIMIT} panes"),
            Self::NoRoomToSplit => "there is no room for another pane in this tab",
            Self::SizeDoesNotFit => "that size does not fit in this tab",
            Self::SamePane => "that needs two different panes",
            Self::AloneInTab => "this pane has its tab to itself",
            Self::NameTaken => "there is already a workspace of that name",
            Self::NameTooLong => return write!(formatter, "a name has at most {NAME_LIMIT} characters"),
            Self::NameEmpty => "a name cannot be empty",
            Self::TitleTooLong => "a title has at most 1,024 characters",
            Self::BuffersFull => {
                let mebibytes = BYTE_LIMIT >> 20;
                return write!(formatter, "there is room for {COUNT_LIMIT} buffers and {mebibytes} MiB; delete some");
            }
        })
    }
}

impl std::error::Error for Error {}
