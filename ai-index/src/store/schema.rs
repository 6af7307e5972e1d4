//! What is kept of a chunk.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use tantivy::schema::{
    FAST, Field, INDEXED, IndexRecordOption, STORED, Schema, TextFieldIndexing, TextOptions,
};
use tantivy::{IndexBuilder, IndexSettings, TantivyDocument};

use crate::chunk::{Chunk, Role};
use crate::words;

pub(super) const TOKENIZER: &str = "code";
const LONGEST_SIGNATURE: usize = 120;

pub(crate) static FIELDS: LazyLock<Fields> = LazyLock::new(Fields::new);

pub(crate) struct Fields {
    pub(super) schema: Schema,
    /// The file's place in the snapshot.
    pub(super) file: Field,
    /// See [`chunk_key`].
    key: Field,
    is_described: Field,
    /// The text, with the file's name, the label and any description.
    pub(crate) body: Field,
    /// The words in the names that it defines.
    pub(crate) names: Field,
    /// See [`defined_term`].
    pub(crate) defines: Field,
    pub(super) summary: Field,
}

/// What is read back about a chunk once it has been chosen. Lines are counted from 1.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub(crate) first: usize,
    pub(crate) last: usize,
    pub(crate) label: String,
    pub(crate) symbols: Vec<Symbol>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Symbol {
    pub(crate) name: String,
    pub(crate) label: String,
    pub(crate) role: Role,
    pub(crate) first: usize,
    pub(crate) last: usize,
    pub(crate) line: usize,
    pub(crate) signature: String,
}

impl Summary {
    pub(crate) fn of(chunk: &Chunk, text: &str) -> Self {
        let lines: Vec<_> = text[chunk.bytes.clone()].lines().collect();
        let symbols = chunk.definitions.iter().map(|it| {
            let line = it.line.checked_sub(chunk.lines.start).and_then(|at| lines.get(at));
            let line = line.map_or("", |line| line.trim().trim_end_matches([' ', '{']));
            Symbol {
                name: it.name.clone(),
                label: it.label.clone(),
                role: it.role,
                first: it.lines.start + 1,
                last: it.lines.end,
                line: it.line + 1,
                signature: ai_core::text::clip(line, LONGEST_SIGNATURE).into_owned(),
            }
        });
        let first = chunk.lines.start + 1;
        let last = chunk.lines.end;
        let label = chunk.label.clone();
        Self { first, last, label, symbols: symbols.collect() }
    }
}

impl Fields {
    fn new() -> Self {
        let text = |tokenizer, record| {
            let indexing = TextFieldIndexing::default().set_tokenizer(tokenizer);
            TextOptions::default().set_indexing_options(indexing.set_index_option(record))
        };
        let mut schema = Schema::builder();
        Self {
            file: schema.add_u64_field("file", INDEXED | FAST),
            key: schema.add_u64_field("key", FAST),
            is_described: schema.add_u64_field("is_described", FAST),
            body: schema.add_text_field("body", text(TOKENIZER, IndexRecordOption::WithFreqs)),
            names: schema.add_text_field("names", text(TOKENIZER, IndexRecordOption::WithFreqs)),
            defines: schema.add_text_field("defines", text("raw", IndexRecordOption::Basic)),
            summary: schema.add_bytes_field("summary", STORED),
            schema: schema.build(),
        }
    }

    pub(super) fn document(
        &self,
        (id, name): (usize, &str),
        text: &str,
        chunk: &Chunk,
        description: impl Fn(u64) -> Option<String>,
    ) -> TantivyDocument {
        let mut document = TantivyDocument::new();
        let key = chunk_key(name, text, chunk);
        let description = description(key);
        document.add_u64(self.file, id as u64);
        document.add_u64(self.key, key);
        document.add_u64(self.is_described, description.is_some().into());
        let place = name.rsplit_once('.').map_or(name, |(stem, _)| stem).rsplit('/').take(2);
        for part in
            place.chain([&*chunk.label, &text[chunk.bytes.clone()]]).chain(description.as_deref())
        {
            document.add_text(self.body, part);
        }
        for definition in &chunk.definitions {
            document.add_text(self.names, &definition.name);
            document.add_text(self.defines, defined_term(Some(definition.role), &definition.name));
            document.add_text(self.defines, defined_term(None, &definition.name));
        }
        let summary = serde_json::to_vec(&Summary::of(chunk, text)).unwrap_or_default();
        document.add_bytes(self.summary, &summary);
        document
    }
}

/// The term for a definition of exactly `name` in that role, or else of it in any spelling and role.
pub(crate) fn defined_term(role: Option<Role>, name: &str) -> String {
    match role {
        Some(role) => format!("{}{}", role as u8, name.trim_start_matches(['$', '#'])),
        None => format!("~{}", words::fold(name)),
    }
}

/// The hash that a chunk's description and vector are kept under. It does not depend on its lines.
pub(crate) fn chunk_key(name: &str, text: &str, chunk: &Chunk) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(text[chunk.bytes.clone()].as_bytes(), super::hash(name))
}

pub(super) fn builder() -> IndexBuilder {
    // Small blocks, as a search reads one summary from each of ten.
    let settings = IndexSettings {
        docstore_blocksize: 4096,
        docstore_compress_dedicated_thread: false,
        ..IndexSettings::default()
    };
    tantivy::Index::builder().schema(FIELDS.schema.clone()).settings(settings)
}
