//! Which exchanges hold which words, in tantivy. It stores no text. All of this blocks.

use std::collections::HashMap;
use std::path::Path;

use ai_core::BoxError;
use tantivy::collector::DocSetCollector;
use tantivy::directory::MmapDirectory;
use tantivy::query::{BooleanQuery, Query, TermQuery};
use tantivy::schema::{
    FAST, Field, IndexRecordOption, STORED, STRING, Schema, TextFieldIndexing, TextOptions, Value,
};
use tantivy::{Index, IndexWriter, ReloadPolicy, TantivyDocument, Term, doc};

use super::filter::model_names;
use super::{HistoryFilter, HistoryOptions, SearchHit, caches, changes, scan};

const WRITER_BYTES: usize = 32 << 20;
/// A longer word is indexed by its start.
const MAX_WORD_BYTES: usize = 40;

struct Fields {
    /// Words, and the agent and the model after a sign that no word has.
    terms: Field,
    file: Field,
    id: Field,
    time: Field,
}

/// `None` if the records have to be read instead. One session's are quicker to.
pub(super) fn search(
    options: &HistoryOptions,
    words: &[String],
    filter: &HistoryFilter,
) -> Option<Vec<SearchHit>> {
    if filter.session.is_some() || words.is_empty() {
        return None;
    }
    caches::with(options, caches::INDEX, |folder| {
        let (index, fields) = open(folder)?;
        catch_up(&index, &fields, options)?;
        let searcher =
            index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?.searcher();
        let labels = [
            filter.agent.as_deref().map(|it| label('@', it)),
            filter.model.as_deref().map(|it| label('=', it)),
        ];
        let terms =
            words.iter().map(|word| term(word).to_owned()).chain(labels.into_iter().flatten());
        let query = |term: String| {
            Box::new(TermQuery::new(
                Term::from_field_text(fields.terms, &term),
                IndexRecordOption::Basic,
            )) as Box<dyn Query>
        };
        let found = searcher
            .search(&BooleanQuery::intersection(terms.map(query).collect()), &DocSetCollector)?;

        let times: Result<Vec<_>, _> =
            searcher.segment_readers().iter().map(|it| it.fast_fields().u64("time")).collect();
        let times = times?;
        let timed = found
            .into_iter()
            .filter_map(|at| Some((times.get(at.segment_ord as usize)?.first(at.doc_id)?, at)));
        let mut timed: Vec<_> = timed.filter(|(time, _)| filter.times().contains(time)).collect();
        timed.sort_unstable();

        let mut hits = Vec::new();
        let mut read = HashMap::new();
        for (_, address) in timed.into_iter().rev() {
            if hits.len() >= filter.max() {
                break;
            }
            let document: TantivyDocument = searcher.doc(address)?;
            let id = document.get_first(fields.id).and_then(|id| id.as_str()).unwrap_or_default();
            let name = id.split('.').next().unwrap_or_default();
            // All of a file's hits at once, so that it is read once and its text is not kept.
            let of_file: &mut Vec<SearchHit> = read.entry(name.to_owned()).or_insert_with(|| {
                scan::texts(options, name)
                    .into_iter()
                    .filter_map(|(exchange, text)| scan::hit(exchange, &text, words))
                    .collect()
            });
            hits.extend(
                of_file
                    .iter()
                    .find(|hit| hit.exchange.id == id && filter.matches(&hit.exchange))
                    .cloned(),
            );
        }
        Ok(hits)
    })
}

fn open(folder: &Path) -> Result<(Index, Fields), BoxError> {
    let mut schema = Schema::builder();
    let indexing = TextFieldIndexing::default().set_tokenizer("whitespace").set_fieldnorms(false);
    let fields = Fields {
        terms: schema
            .add_text_field("terms", TextOptions::default().set_indexing_options(indexing)),
        file: schema.add_text_field("file", STRING),
        id: schema.add_text_field("id", STORED),
        time: schema.add_u64_field("time", FAST),
    };
    Ok((Index::open_or_create(MmapDirectory::open(folder)?, schema.build())?, fields))
}

fn catch_up(index: &Index, fields: &Fields, options: &HistoryOptions) -> Result<(), BoxError> {
    let position = index.load_metas()?.payload.unwrap_or_default();
    let changes = changes::since(options, &position)?;
    if changes.position == position {
        return Ok(());
    }
    let mut writer: IndexWriter = index.writer_with_num_threads(1, WRITER_BYTES)?;
    if changes.is_afresh {
        writer.delete_all_documents()?;
    }
    for name in &changes.names {
        if !changes.is_afresh {
            writer.delete_term(Term::from_field_text(fields.file, name));
        }
        for (exchange, text) in scan::texts(options, name) {
            let [full, short] = model_names(&exchange.model).map(|name| label('=', name));
            let mut terms = [label('@', &exchange.agent), full, short].join(" ");
            scan::split(&text).for_each(|word| terms.extend([" ", term(&word.to_lowercase())]));
            writer.add_document(doc!(fields.terms => terms, fields.file => &**name, fields.id => exchange.id, fields.time => exchange.time))?;
        }
    }
    let mut commit = writer.prepare_commit()?;
    commit.set_payload(&changes.position);
    commit.commit()?;
    Ok(writer.wait_merging_threads()?)
}

fn term(word: &str) -> &str {
    &word[..word.floor_char_boundary(MAX_WORD_BYTES)]
}

fn label(sign: char, name: &str) -> String {
    format!("{sign}{}", name.replace(char::is_whitespace, "_"))
}
