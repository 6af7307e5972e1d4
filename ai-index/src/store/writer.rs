//! Changes the index. All of this blocks.

use std::io;
use std::path::Path;

use tantivy::indexer::LogMergePolicy;
use tantivy::{IndexWriter, Term};

use super::schema::TOKENIZER;
use super::{FIELDS, Notes, Reader, Snapshot};
use crate::words::CodeTokenizer;
use crate::{chunk, kinds};

const MEMORY_BYTES: usize = 64 << 20;

pub(crate) struct Writer(Option<IndexWriter>);

impl Writer {
    pub(crate) fn new(reader: &Reader) -> io::Result<Self> {
        reader.index.tokenizers().register(TOKENIZER, CodeTokenizer::default());
        let writer =
            reader.index.writer_with_num_threads(1, MEMORY_BYTES).map_err(io::Error::other)?;
        let mut policy = LogMergePolicy::default();
        // Every search opens each segment, and deleted chunks skew the statistics.
        policy.set_min_num_segments(4);
        policy.set_min_layer_size(500);
        policy.set_del_docs_ratio_before_merge(0.3);
        writer.set_merge_policy(Box::new(policy));
        Ok(Self(Some(writer)))
    }

    pub(crate) fn remove(&self, id: usize) {
        self.0.iter().for_each(|writer| {
            _ = writer.delete_term(Term::from_field_u64(FIELDS.file, id as u64))
        });
    }

    /// Adds a file's chunks, and says how many those are.
    pub(crate) fn add(
        &self,
        id: usize,
        name: &str,
        bytes: &[u8],
        descriptions: Option<&Notes>,
    ) -> io::Result<usize> {
        let path = Path::new(name);
        let (Some(writer), Some(text)) = (&self.0, kinds::source_text(path, bytes)) else {
            return Ok(0);
        };
        let chunks = chunk::split(path, &text);
        let description =
            |key| descriptions?.get(key, |it| String::from_utf8_lossy(it).into_owned());
        let documents =
            chunks.iter().map(|chunk| FIELDS.document((id, name), &text, chunk, description));
        let documents: Vec<_> = documents.map(tantivy::indexer::UserOperation::Add).collect();
        writer.run(documents).map_err(io::Error::other)?;
        Ok(chunks.len())
    }

    pub(crate) fn commit(mut self, snapshot: &Snapshot) -> io::Result<()> {
        let Some(mut writer) = self.0.take() else { return Ok(()) };
        let mut commit = writer.prepare_commit().map_err(io::Error::other)?;
        commit.set_payload(&serde_json::to_string(snapshot)?);
        commit.commit().map_err(io::Error::other)?;
        writer.wait_merging_threads().map_err(io::Error::other)
    }
}

impl Drop for Writer {
    // Tantivy waits for its threads here, and a cancelled search drops this on the async runtime.
    fn drop(&mut self) {
        if let Some(writer) = self.0.take() {
            _ = std::thread::Builder::new().spawn(move || drop(writer));
        }
    }
}
