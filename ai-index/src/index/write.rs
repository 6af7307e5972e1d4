//! Reads the files that may have changed, and indexes those that have.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ai_core::{Context, Progress};
use futures::{StreamExt, stream};
use tokio::sync::OnceCell;

use super::survey::{Found, Survey};
use super::{CodeIndex, IndexError, blocking};
use crate::store::{self, FileEntry, Notes, Reader, Writer};

/// A long build commits after so many bytes, so that a kill or a cancel loses little.
const BATCH_BYTES: u64 = 32 << 20;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);
/// Each holds a syntax tree, which takes many times its file's size.
const MAX_PARSERS: usize = 8;

/// Reports how far a job is, unless it is over before anyone would wonder.
pub(super) struct Meter<'a> {
    cx: &'a Context,
    progress: Progress,
    last: Instant,
    was_shown: bool,
}

impl<'a> Meter<'a> {
    pub(super) fn new(cx: &'a Context, label: String, total: u64) -> Self {
        Self {
            cx,
            progress: Progress::new(label, 0, total),
            last: Instant::now(),
            was_shown: false,
        }
    }

    pub(super) fn advance(&mut self, units: u64) {
        self.progress.done += units;
        let is_over = self.progress.done >= self.progress.total;
        if if is_over { self.was_shown } else { self.last.elapsed() > PROGRESS_INTERVAL } {
            self.last = Instant::now();
            self.was_shown = true;
            self.cx.progress(self.progress.clone());
        }
    }
}

/// The changes that go into one commit.
struct Batch<'a> {
    cx: &'a Context,
    reader: Arc<Reader>,
    /// Made only once a file turns out to have changed.
    writer: OnceCell<Arc<Writer>>,
    descriptions: Option<Arc<Notes>>,
    again: &'a HashSet<String>,
}

impl CodeIndex {
    pub(super) async fn write(
        &self,
        cx: &Context,
        mut reader: Arc<Reader>,
        survey: &Survey,
        again: &HashSet<String>,
    ) -> Result<(Arc<Reader>, usize), IndexError> {
        let mut changes = survey.changes(&reader.snapshot, again);
        let total = changes.unsure.iter().map(|(_, file)| file.size).sum();
        let mut meter = Meter::new(cx, format!("Indexing {} files", changes.unsure.len()), total);
        let parsers = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_PARSERS);
        let mut changed = changes.removed.len();
        let mut unsure = changes.unsure.into_iter().peekable();
        while unsure.peek().is_some() || !changes.removed.is_empty() {
            let descriptions = self.descriptions(cx).await?;
            let mut snapshot = reader.snapshot.clone();
            let batch = Batch { cx, reader, writer: OnceCell::new(), descriptions, again };
            for id in changes.removed.drain(..) {
                batch.writer().await?.remove(id);
                snapshot[id] = None;
            }
            let mut bytes = 0;
            let has_room = |(_, file): &(usize, Found)| {
                bytes += file.size;
                bytes <= BATCH_BYTES
            };
            let files: Vec<_> = std::iter::from_fn({
                let unsure = &mut unsure;
                let mut has_room = has_room;
                move || unsure.next_if(&mut has_room)
            })
            .collect();
            let mut indexed = stream::iter(files)
                .map(|(id, file)| batch.index(id, file))
                .buffer_unordered(parsers + 1);
            while let Some((id, entry)) = indexed.next().await.transpose()? {
                meter.advance(entry.size);
                snapshot.resize(snapshot.len().max(id + 1), None);
                changed +=
                    usize::from(snapshot[id].as_ref().is_none_or(|old| old.hash != entry.hash));
                snapshot[id] = Some(entry);
            }
            drop(indexed);
            reader = batch.commit(snapshot).await?;
            self.state().reader = Some(reader.clone());
        }
        Ok((reader, changed))
    }
}

impl Batch<'_> {
    async fn writer(&self) -> Result<&Arc<Writer>, IndexError> {
        let reader = self.reader.clone();
        self.writer.get_or_try_init(|| blocking(move || Writer::new(&reader).map(Arc::new))).await
    }

    async fn index(&self, id: usize, file: Found) -> Result<(usize, FileEntry), IndexError> {
        let Found { path, size, version } = file;
        // One that cannot be read counts as empty. Mending its permissions gives it a new version.
        let bytes = self.cx.files()?.read_saved(&path).await.unwrap_or_default();
        let name = path.name().to_owned();
        let hash = store::hash(&bytes);
        let old = self.reader.file(id);
        if let Some(old) = old.filter(|old| old.hash == hash && !self.again.contains(&name)) {
            return Ok((id, FileEntry { size, version, ..old.clone() }));
        }
        let writer = self.writer().await?.clone();
        let descriptions = self.descriptions.clone();
        if old.is_some() {
            writer.remove(id);
        }
        blocking(move || {
            let chunks = writer.add(id, &name, &bytes, descriptions.as_deref())?;
            Ok((id, FileEntry { name, size, version, hash, chunks }))
        })
        .await
    }

    async fn commit(self, snapshot: store::Snapshot) -> Result<Arc<Reader>, IndexError> {
        let reader = self.reader;
        let writer = self.writer.into_inner().and_then(Arc::into_inner);
        if writer.is_none() && snapshot == reader.snapshot {
            return Ok(reader);
        }
        blocking(move || {
            writer.map_or_else(|| Writer::new(&reader), Ok)?.commit(&snapshot)?;
            reader.reload().map(Arc::new)
        })
        .await
    }
}
