//! One commit of the index. It takes no lock, and stays as it is whatever is written later.

use std::io;

use tantivy::columnar::Column;
use tantivy::fieldnorm::FieldNormReader;
use tantivy::schema::{Field, IndexRecordOption, Value};
use tantivy::store::StoreReader;
use tantivy::{SegmentReader, TantivyDocument, Term};

use super::{FIELDS, FileEntry, Snapshot, Summary};

/// A chunk's number, across all segments.
pub(crate) type Doc = usize;

pub(crate) struct Reader {
    pub(super) index: tantivy::Index,
    pub(crate) snapshot: Snapshot,
    segments: Vec<Segment>,
}

struct Segment {
    reader: SegmentReader,
    first: Doc,
    files: Column<u64>,
    lengths: FieldNormReader,
    summaries: StoreReader,
}

impl Reader {
    pub(super) fn new(index: tantivy::Index) -> io::Result<Self> {
        Self::load(index).map_err(io::Error::other)
    }

    fn load(index: tantivy::Index) -> tantivy::Result<Self> {
        let metas = index.load_metas()?;
        if metas.schema != FIELDS.schema {
            return Err(tantivy::TantivyError::SchemaError("it is not this version's".to_owned()));
        }
        let snapshot = serde_json::from_str(metas.payload.as_deref().unwrap_or("[]"))?;
        let mut segments = Vec::new();
        let mut first = 0;
        for meta in metas.segments {
            let reader = SegmentReader::open(&index.segment(meta))?;
            let files = reader.fast_fields().u64("file")?;
            let count = reader.max_doc() as usize;
            let lengths = reader.get_fieldnorms_reader(FIELDS.body)?;
            let summaries = reader.get_store_reader(1)?;
            segments.push(Segment { reader, first, files, lengths, summaries });
            first += count;
        }
        Ok(Self { index, snapshot, segments })
    }

    /// The same index at its latest commit.
    pub(crate) fn reload(&self) -> io::Result<Self> {
        Self::new(self.index.clone())
    }

    /// One more than the highest [`Doc`].
    pub(crate) fn end(&self) -> Doc {
        self.segments.last().map_or(0, |last| last.first + last.reader.max_doc() as usize)
    }

    pub(crate) fn chunk_count(&self) -> usize {
        self.segments.iter().map(|segment| segment.reader.num_docs() as usize).sum()
    }

    /// The files that have chunks.
    pub(crate) fn files(&self) -> impl Iterator<Item = &FileEntry> {
        self.snapshot.iter().flatten().filter(|file| file.chunks > 0)
    }

    pub(crate) fn file(&self, id: usize) -> Option<&FileEntry> {
        self.snapshot.get(id)?.as_ref()
    }

    /// Calls `visit` with each chunk that has the term, and how often it has it.
    pub(crate) fn postings(
        &self,
        field: Field,
        term: &str,
        mut visit: impl FnMut(Doc, u32),
    ) -> io::Result<()> {
        let term = Term::from_field_text(field, term);
        for Segment { reader, first, .. } in &self.segments {
            let terms = reader.inverted_index(field).map_err(io::Error::other)?;
            let found = terms.read_block_postings(&term, IndexRecordOption::WithFreqs)?;
            let Some(mut blocks) = found else { continue };
            while !blocks.docs().is_empty() {
                for (at, doc) in blocks.docs().iter().enumerate() {
                    if !reader.is_deleted(*doc) {
                        visit(first + *doc as usize, blocks.freq(at));
                    }
                }
                blocks.advance();
            }
        }
        Ok(())
    }

    /// Terms that start with `prefix` and that some chunk has: up to `limit` from each segment, sorted.
    pub(crate) fn terms(
        &self,
        field: Field,
        prefix: &str,
        limit: usize,
    ) -> io::Result<Vec<String>> {
        let mut found = Vec::new();
        for Segment { reader, .. } in &self.segments {
            let index = reader.inverted_index(field).map_err(io::Error::other)?;
            let mut terms = index.terms().range().ge(prefix).into_stream()?;
            let max = found.len() + limit;
            while found.len() < max && terms.advance() && terms.key().starts_with(prefix.as_bytes())
            {
                let term = String::from_utf8_lossy(terms.key());
                let mut is_live = false;
                self.postings(field, &term, |_, _| is_live = true)?;
                found.extend(is_live.then(|| term.into_owned()));
            }
        }
        found.sort_unstable();
        Ok(found)
    }

    /// The number of terms in an average chunk.
    pub(crate) fn mean_length(&self) -> io::Result<f32> {
        let mut total = 0;
        for Segment { reader, .. } in &self.segments {
            total +=
                reader.inverted_index(FIELDS.body).map_err(io::Error::other)?.total_num_tokens();
        }
        Ok(total.max(1) as f32 / self.end().max(1) as f32)
    }

    pub(crate) fn length(&self, doc: Doc) -> f32 {
        self.find(doc).map_or(0, |(segment, doc)| segment.lengths.fieldnorm(doc)) as f32
    }

    /// The place of the chunk's file in the snapshot.
    pub(crate) fn file_of(&self, doc: Doc) -> Option<usize> {
        let (segment, doc) = self.find(doc)?;
        Some(segment.files.first(doc)? as usize).filter(|id| self.file(*id).is_some())
    }

    pub(crate) fn summary(&self, doc: Doc) -> io::Result<Summary> {
        let (segment, doc) = self.find(doc).ok_or(io::ErrorKind::InvalidData)?;
        let stored: TantivyDocument = segment.summaries.get(doc).map_err(io::Error::other)?;
        let bytes = stored.get_first(FIELDS.summary).and_then(|value| value.as_bytes());
        Ok(serde_json::from_slice(bytes.unwrap_or_default())?)
    }

    /// Every chunk with its value of `key` or `is_described`.
    pub(crate) fn column(&self, name: &str) -> io::Result<Vec<(Doc, u64)>> {
        let mut values = Vec::with_capacity(self.end());
        for Segment { reader, first, .. } in &self.segments {
            let column = reader.fast_fields().u64(name).map_err(io::Error::other)?;
            let value = |doc| Some((first + doc as usize, column.first(doc)?));
            values.extend(reader.doc_ids_alive().filter_map(value));
        }
        Ok(values)
    }

    fn find(&self, doc: Doc) -> Option<(&Segment, u32)> {
        let segment = self.segments.iter().rfind(|segment| segment.first <= doc)?;
        Some((segment, u32::try_from(doc - segment.first).ok()?))
    }
}
