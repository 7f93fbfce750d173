//! The rows that scrolled off the screen, in blocks that are shared with snapshots and compressed when idle.

use crate::pack::{Packed, PackedRow};
use crate::reflow::Rewrapper;
use crate::row::Row;
use std::collections::VecDeque;
use std::sync::Arc;
use zstd::bulk::Decompressor;

const BLOCK_ROWS: usize = 128;
/// History may average this many bytes a row. Rows of long links could otherwise take far more than their text.
const BYTES_PER_ROW: usize = 4096;

#[derive(Debug)]
struct Block {
    data: Packed,
    compressed: bool,
    /// The size before compression.
    bytes: usize,
}

/// Reads blocks. It is kept across reads, as a decompressor costs as much to make as a block does to expand.
#[derive(Default)]
pub(crate) struct Expander {
    decompressor: Option<Decompressor<'static>>,
    /// The block that `expanded` holds, and whether with its runs.
    last: Option<(Arc<Block>, bool)>,
    expanded: Packed,
}

impl Expander {
    fn open<'a>(&'a mut self, block: &'a Arc<Block>, with_runs: bool) -> &'a Packed {
        if !block.compressed {
            return &block.data;
        }
        if !self.last.as_ref().is_some_and(|(last, has_runs)| Arc::ptr_eq(last, block) && *has_runs >= with_runs) {
            let decompressor = self.decompressor.get_or_insert_default();
            let mut expand = |from: &[u8], to: &mut Vec<u8>| {
                to.reserve(block.bytes);
                decompressor.decompress_to_buffer(from, to).expect("a block that we compressed");
            };
            self.expanded.clear();
            self.expanded.meta.extend(&block.data.meta);
            expand(&block.data.text, &mut self.expanded.text);
            if with_runs {
                expand(&block.data.runs, &mut self.expanded.runs);
            }
            self.last = Some((block.clone(), with_runs));
        }
        &self.expanded
    }
}

/// Rows keep the width that they had when they left the screen; [`History::rewrapped`] brings them to another.
#[derive(Clone, Debug, Default)]
pub(crate) struct History {
    /// Each holds exactly `BLOCK_ROWS` rows.
    sealed: VecDeque<Arc<Block>>,
    sealed_bytes: usize,
    open: Packed,
    open_rows: usize,
    limit: usize,
    /// How many rows came before the oldest that is stored.
    dropped: u64,
}

impl History {
    pub fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.stored().min(self.limit)
    }

    pub fn set_limit(&mut self, limit: usize) {
        self.limit = limit;
    }

    /// Raises the limit so that `rows` more fit, without bringing back any that had expired.
    pub fn make_room(&mut self, rows: usize) {
        self.limit = self.len() + rows;
    }

    pub fn clear(&mut self) {
        *self = Self { dropped: self.end(), ..Self::new(self.limit) };
    }

    /// How many rows have come before the next to be pushed, counting those that are gone.
    pub fn end(&self) -> u64 {
        self.dropped + self.stored() as u64
    }

    fn stored(&self) -> usize {
        self.sealed.len() * BLOCK_ROWS + self.open_rows
    }

    fn byte_limit(&self) -> usize {
        self.limit.max(4 * BLOCK_ROWS).saturating_mul(BYTES_PER_ROW)
    }

    /// Rows past the limit that still share a block with live ones.
    fn expired(&self) -> usize {
        self.stored() - self.len()
    }

    #[inline]
    pub fn push(&mut self, row: &Row) {
        self.open.push(row);
        self.count_row();
    }

    #[inline]
    fn count_row(&mut self) {
        self.open_rows += 1;
        if self.open_rows == BLOCK_ROWS {
            self.seal();
        }
    }

    fn seal(&mut self) {
        let data = std::mem::take(&mut self.open);
        self.open_rows = 0;
        self.sealed_bytes += data.len();
        self.sealed.push_back(Arc::new(Block { bytes: data.len(), data, compressed: false }));
        while self.expired() >= BLOCK_ROWS || self.sealed_bytes > self.byte_limit() {
            let Some(oldest) = self.sealed.pop_front() else { break };
            self.sealed_bytes -= oldest.bytes;
            self.dropped += BLOCK_ROWS as u64;
            // Reusing its buffers keeps a flood of output free of allocation.
            if let Some(Block { data, .. }) = Arc::into_inner(oldest) {
                self.open = data;
                self.open.clear();
            }
        }
    }

    /// Takes up to `count` of the newest rows, oldest first.
    pub fn take_newest(&mut self, count: usize) -> Vec<Row> {
        let mut wanted = count.min(self.len());
        let mut taken = Vec::new();
        while wanted > 0 {
            let block = if self.open_rows == 0 {
                let Some(block) = self.sealed.pop_back() else { break };
                self.sealed_bytes -= block.bytes;
                self.open_rows = BLOCK_ROWS;
                Expander::default().open(&block, true).clone()
            } else {
                std::mem::take(&mut self.open)
            };
            let kept = self.open_rows.saturating_sub(wanted);
            wanted -= self.open_rows - kept;
            self.open_rows = kept;
            self.open = Packed::default();
            let mut rows = block.rows();
            rows.by_ref().take(kept).for_each(|row| self.open.push_packed(row));
            taken.splice(0..0, rows.map(PackedRow::unpack));
        }
        taken
    }

    pub fn row(&self, index: usize, expander: &mut Expander) -> Option<Row> {
        let index = index + self.expired();
        match self.sealed.get(index / BLOCK_ROWS) {
            Some(block) => expander.open(block, true).rows().nth(index % BLOCK_ROWS).map(PackedRow::unpack),
            None => self.open.rows().nth(index - self.sealed.len() * BLOCK_ROWS).map(PackedRow::unpack),
        }
    }

    /// Appends the text of the rows from `first` on.
    pub fn push_text(&self, first: usize, out: &mut String) {
        self.for_each_block(first, false, |block, skip| {
            let start = block.rows().take(skip).map(|row| row.text.len()).sum();
            out.push_str(simdutf8::basic::from_utf8(&block.text[start..]).expect("history is packed from characters"));
        });
    }

    /// Visits the rows from `first` on.
    pub fn for_each_row(&self, first: usize, mut visit: impl FnMut(&Row)) {
        self.for_each_block(first, true, |block, skip| {
            for row in block.rows().skip(skip) {
                visit(&row.unpack());
            }
        });
    }

    /// Visits the text of each row, oldest first.
    pub fn for_each_text(&self, mut visit: impl FnMut(&[u8])) {
        self.for_each(false, |row| visit(row.text));
    }

    fn for_each(&self, with_runs: bool, mut visit: impl FnMut(PackedRow<'_>)) {
        self.for_each_block(0, with_runs, |block, skip| block.rows().skip(skip).for_each(&mut visit));
    }

    /// Visits the blocks that hold the rows from `first` on, each with how many of its rows come before that.
    fn for_each_block(&self, first: usize, with_runs: bool, mut visit: impl FnMut(&Packed, usize)) {
        let first = first + self.expired();
        let whole_blocks = (first / BLOCK_ROWS).min(self.sealed.len());
        let (mut skip, mut expander) = (first - whole_blocks * BLOCK_ROWS, Expander::default());
        for block in self.sealed.iter().skip(whole_blocks) {
            visit(expander.open(block, with_runs), std::mem::take(&mut skip));
        }
        visit(&self.open, skip);
    }

    /// The same lines wrapped at `cols`, none dropped. Each new row repeats its links, so past the byte limit they go.
    pub fn rewrapped(&self, cols: usize) -> Self {
        let mut result = Self::new(usize::MAX);
        let mut rewrapper = Rewrapper::new(cols);
        self.for_each(true, |row| {
            if !row.wrapped && !rewrapper.inside_line() && row.columns() <= cols {
                result.open.push_packed(row);
                result.count_row();
            } else {
                let mut row = row.unpack();
                if result.sealed_bytes > self.byte_limit() {
                    row.cells.iter_mut().for_each(|cell| *cell = cell.with_link(0));
                }
                rewrapper.push(&row, None);
                rewrapper.rows.drain(..).for_each(|row| result.push(&row));
            }
        });
        rewrapper.finish().0.iter().for_each(|row| result.push(row));
        result
    }

    /// Gives back spare room and compresses one block, well under a millisecond of work. Returns whether more are left.
    pub fn compress_some(&mut self) -> bool {
        self.open = self.open.clone();
        let mut plain = self.sealed.iter_mut().filter(|block| !block.compressed);
        if let Some(block) = plain.next() {
            let squeeze =
                |bytes| zstd::bulk::compress(bytes, 5).expect("any bytes can be compressed").as_slice().to_vec();
            let data = Packed {
                text: squeeze(&block.data.text),
                meta: block.data.meta.clone(),
                runs: squeeze(&block.data.runs),
            };
            *block = Arc::new(Block { data, compressed: true, bytes: block.bytes });
        }
        plain.next().is_some()
    }
}
