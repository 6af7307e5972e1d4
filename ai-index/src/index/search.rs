//! From a query to lines that are in the files now.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::Arc;

use ai_core::{Context, WorkspacePath};

use super::embed::Meaning;
use super::refresh::LockWait;
use super::survey::Survey;
use super::{CodeIndex, Hit, IndexError, blocking};
use crate::rank::{self, MAX_QUERY_BYTES, Query, Ranked};
use crate::store::{self, Reader, Summary};
use crate::{chunk, kinds};

const MAX_HITS: usize = 500;
/// Further chunks, in case some have gone from their files.
const SPARE: usize = 5;
/// How far down each list is read when two are fused.
const FUSED_DEPTH: usize = 50;
/// So many hits are read to see whether a report quotes them, since the index holds no text.
const QUOTED_DEPTH: usize = 30;

/// What to search for. A `&str` converts into it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SearchRequest {
    /// Plain words, names from the code, or a whole bug report. There is no query syntax.
    pub query: String,
    /// The most hits: 10 unless it is set, and never more than 500.
    pub limit: usize,
    /// Only this file, or those below this folder.
    pub below: Option<WorkspacePath>,
    /// Not this file.
    pub except: Option<WorkspacePath>,
}

impl<T: Into<String>> From<T> for SearchRequest {
    fn from(query: T) -> Self {
        Self { query: query.into(), limit: 10, below: None, except: None }
    }
}

impl SearchRequest {
    fn takes(&self, name: &str) -> bool {
        let is_below = |folder: &WorkspacePath| {
            folder.name() == "." || Path::new(name).starts_with(folder.name())
        };
        self.below.as_ref().is_none_or(is_below)
            && self.except.as_ref().is_none_or(|file| file.name() != name)
    }
}

/// What a search found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SearchResults {
    /// The best first.
    pub hits: Vec<Hit>,
    /// What the user should be told, such as that recent changes may be missing.
    pub notes: Vec<String>,
}

/// A hit as the index has it.
pub(super) struct Candidate {
    pub(super) name: String,
    pub(super) file_hash: u64,
    pub(super) summary: Summary,
    pub(super) score: f32,
}

impl Candidate {
    pub(super) fn of(reader: &Reader, ranked: &Ranked) -> io::Result<Self> {
        let file = reader.file(ranked.file).ok_or(io::ErrorKind::InvalidData)?;
        let name = file.name.clone();
        let summary = reader.summary(ranked.doc)?;
        Ok(Self { name, file_hash: file.hash, summary, score: ranked.score })
    }
}

impl CodeIndex {
    /// Searches, after indexing whatever has changed.
    ///
    /// If the embedding model fails, this searches by words alone and says so.
    pub async fn search(
        &self,
        request: impl Into<SearchRequest>,
        cx: &Context,
    ) -> Result<SearchResults, IndexError> {
        let mut request: SearchRequest = request.into();
        let text = request.query.clone();
        let query = Arc::new(blocking(move || Ok(Query::new(&text))).await?);
        let mut notes = Vec::new();
        if query.is_cut {
            notes.push(format!(
                "searched with the first {} KiB of the query",
                MAX_QUERY_BYTES >> 10
            ));
        }
        let limit = request.limit;
        if query.is_report {
            request.limit = limit.max(QUOTED_DEPTH);
        }
        let request = Arc::new(request);
        let mut meaning = None;
        if self.0.options.embeddings.is_some() {
            match self.meaning(&request.query, &self.refresh(cx, LockWait::Brief).await?, cx).await
            {
                Ok(found) => meaning = found.map(Arc::new),
                Err(error) => notes.push(format!("searched by words alone: {error}")),
            }
        }
        let asked = request.clone();
        let terms = query.clone();
        let find = move |reader: &Reader| candidates(reader, &asked, &terms, meaning.as_deref());
        let (view, candidates) = self.read(cx, find).await?;
        let mut hits =
            confirm(candidates, request.limit, Some(&view.survey), query.clone(), cx).await?;
        if query.is_report {
            hits = blocking(move || Ok(quoted_first(hits, &query, limit))).await?;
        }
        Ok(SearchResults { hits, notes: [view.notes, notes].concat() })
    }

    /// Searches by words in the index as it was last written, and finds nothing if there is none.
    ///
    /// This is for callers that cannot wait, such as code completion. Its lines are current too.
    pub async fn search_now(
        &self,
        request: impl Into<SearchRequest>,
        cx: &Context,
    ) -> Result<Vec<Hit>, IndexError> {
        let request: SearchRequest = request.into();
        let Some(reader) = self.last(cx).await? else { return Ok(Vec::new()) };
        let query = Arc::new(Query::new(&request.query));
        let limit = request.limit;
        let terms = query.clone();
        let candidates = blocking(move || candidates(&reader, &request, &terms, None)).await?;
        confirm(candidates, limit, None, query, cx).await
    }
}

fn quoted_first(mut hits: Vec<Hit>, query: &Query, limit: usize) -> Vec<Hit> {
    for hit in &mut hits {
        hit.score *= query.phrases.factor(&hit.text);
    }
    hits.sort_by(|a, b| b.score.total_cmp(&a.score));
    hits.truncate(limit);
    hits
}

fn candidates(
    reader: &Reader,
    request: &SearchRequest,
    query: &Query,
    meaning: Option<&Meaning>,
) -> io::Result<Vec<Candidate>> {
    let wanted = request.limit.min(MAX_HITS) + SPARE;
    let takes = |name: &str| request.takes(name);
    let depth = if meaning.is_some() { wanted.max(FUSED_DEPTH) } else { wanted };
    let mut ranked = rank::rank(reader, query, depth, &takes)?;
    if let Some(meaning) = meaning {
        ranked = rank::fuse(query, &ranked, &meaning.rank(reader, query, depth, &takes)?);
    }
    let candidate = |ranked| {
        let mut candidate = Candidate::of(reader, ranked)?;
        // A chunk of several small definitions is known by the one that was asked for.
        let Summary { symbols, label, .. } = &mut candidate.summary;
        let fits = symbols.iter().rev().map(|it| (query.fit(&it.name), it)).max_by_key(|it| it.0);
        if let Some((_, symbol)) = &fits {
            label.clone_from(&symbol.label);
        }
        Ok(candidate)
    };
    ranked.iter().take(wanted).map(candidate).collect()
}

/// Takes each hit's lines from its file as it is now, unsaved changes included.
pub(super) async fn confirm(
    mut candidates: Vec<Candidate>,
    limit: usize,
    survey: Option<&Survey>,
    query: Arc<Query>,
    cx: &Context,
) -> Result<Vec<Hit>, IndexError> {
    let files = cx.files()?;
    let limit = limit.min(MAX_HITS);
    let mut hits = Vec::new();
    while hits.len() < limit && !candidates.is_empty() {
        let next: Vec<_> = candidates.drain(..candidates.len().min(limit - hits.len())).collect();
        let mut names: Vec<_> = next.iter().map(|candidate| candidate.name.clone()).collect();
        names.sort_unstable();
        names.dedup();
        let read = names.into_iter().map(|name| async move {
            // Either way, a file that has since been excluded has no path.
            let path = match survey {
                Some(survey) => survey.find(&name)?.path.clone(),
                None => files.resolve(&name).await.ok()?,
            };
            Some((name, (files.read(&path).await.ok()?, path)))
        });
        // One after another, as a thread takes longer to start than a file to read.
        let mut contents = HashMap::new();
        for file in read {
            contents.extend(file.await);
        }
        let query = query.clone();
        let cut = move || {
            let mut sources = HashMap::new();
            let hit = |candidate: Candidate| {
                let (bytes, path) = contents.get(&candidate.name)?;
                let source = sources.entry(path).or_insert_with(|| Source::new(path, bytes));
                source.as_mut()?.hit(&candidate, path, &query)
            };
            Ok(next.into_iter().filter_map(hit).collect::<Vec<_>>())
        };
        for hit in blocking(cut).await? {
            let is_same =
                |other: &Hit| (&other.path, other.start_line) == (&hit.path, hit.start_line);
            if !hits.iter().any(is_same) {
                hits.push(hit);
            }
        }
    }
    Ok(hits)
}

struct Source {
    bytes: Arc<[u8]>,
    hash: u64,
    text: String,
    /// Its chunks as they are now, if the index has other ones.
    chunks: Option<Vec<Summary>>,
}

impl Source {
    fn new(path: &WorkspacePath, bytes: &[u8]) -> Option<Self> {
        let text = kinds::source_text(path.path(), bytes)?;
        Some(Self { bytes: bytes.into(), hash: store::hash(bytes), text, chunks: None })
    }

    fn hit(
        &mut self,
        candidate: &Candidate,
        path: &WorkspacePath,
        query: &Arc<Query>,
    ) -> Option<Hit> {
        let Summary { first, last, label, .. } = &candidate.summary;
        let mut lines = (*first, *last);
        if self.hash != candidate.file_hash {
            let split = || {
                let chunks = chunk::split(path.path(), &self.text);
                chunks.iter().map(|chunk| Summary::of(chunk, &self.text)).collect()
            };
            let has_label = |chunk: &&Summary| {
                chunk.label == *label || chunk.symbols.iter().any(|symbol| symbol.label == *label)
            };
            let same = self.chunks.get_or_insert_with(split).iter().filter(has_label);
            lines = same
                .map(|chunk| (chunk.first, chunk.last))
                .min_by_key(|it| it.0.abs_diff(*first))?;
        }
        let hit = Hit::new(path, &self.bytes, &self.text, lines, candidate, query)?;
        (self.hash == candidate.file_hash || !hit.matches().is_empty()).then_some(hit)
    }
}
