//! Getting records into the audit log without letting a flood of them push out the rest.
//!
//! A record is written at once. Identical ones in the second after it are counted, and written as one line.

use super::{Chore, Server};
use crate::store::audit::{self, Line};
use crate::work::Lane;
use postern_core::AuditRecord;
use postern_trust::Time;

/// How many different records one name gets in a second, and all names together. The rest are only counted.
const PER_NAME: usize = 64;
const IN_ALL: usize = 1024;

#[derive(Default)]
pub(super) struct Audit {
    /// This second's records, and how often each has been repeated.
    recent: Vec<(AuditRecord, u64)>,
    failing: bool,
}

impl Server {
    pub(super) fn record(&mut self, mut record: AuditRecord) {
        self.schedule(Chore::FlushAudit, Time::from_secs(1));
        let recent = &mut self.audit.recent;
        let known = recent.iter().any(|(other, _)| *other == record);
        if !known
            && !record.is_decision()
            && (recent.len() >= IN_ALL
                || recent.iter().filter(|(other, _)| other.who == record.who).count() >= PER_NAME)
        {
            (record.action, record.capabilities, record.pane) = (AuditRecord::UNLISTED.into(), Vec::new(), None);
        }
        match recent.iter_mut().find(|(other, _)| *other == record) {
            Some((_, repeats)) => *repeats += 1,
            None => {
                recent.push((record.clone(), 0));
                self.write_audit(vec![Line::new(record, 1)]);
            }
        }
    }

    pub(super) fn flush_audit(&mut self) {
        let repeated = self.audit.recent.drain(..).filter(|(_, repeats)| *repeats > 0);
        let lines: Vec<Line> = repeated.map(|(record, repeats)| Line::new(record, repeats)).collect();
        if !lines.is_empty() {
            self.write_audit(lines);
        }
    }

    /// The user hears once that the log cannot be written, not once for each record.
    fn write_audit(&mut self, lines: Vec<Line>) {
        self.offload(
            Lane::State,
            move |paths| audit::append(paths, &lines),
            |server, written| {
                if !std::mem::replace(&mut server.audit.failing, written.is_err()) {
                    server.report(written);
                }
            },
        );
    }
}
