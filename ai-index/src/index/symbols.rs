//! Definitions, by name.

use std::io;
use std::sync::Arc;

use ai_core::Context;

use super::search::{Candidate, confirm};
use super::{CodeIndex, Hit, IndexError, blocking};
use crate::chunk::Role;
use crate::rank::{self, Query, Ranked};
use crate::store::{FIELDS, Reader, Summary, defined_term};
use crate::words;

/// Of a name such as `new`, only so many definitions are looked at.
const MAX_DEFINITIONS: usize = 2000;

impl CodeIndex {
    /// The whole of each definition of `name`, the likeliest first.
    ///
    /// `Type::method` and `Type.method` narrow it down. Another spelling, such as `max_size` for
    /// `maxSize`, counts only if nothing has this one.
    pub async fn definitions(
        &self,
        name: &str,
        limit: usize,
        cx: &Context,
    ) -> Result<Vec<Hit>, IndexError> {
        let asked = name.to_owned();
        let (view, found) = self.read(cx, move |reader| find(reader, &asked)).await?;
        confirm(found, limit, Some(&view.survey), Arc::new(Query::new(name)), cx).await
    }

    /// Up to `limit` defined names that start with `prefix`, from the index as it was last written.
    pub async fn names(
        &self,
        prefix: &str,
        limit: usize,
        cx: &Context,
    ) -> Result<Vec<String>, IndexError> {
        let (Some(reader), prefix) = (self.last(cx).await?, prefix.to_owned()) else {
            return Ok(Vec::new());
        };
        blocking(move || {
            let mut names = Vec::new();
            for role in [Role::Type, Role::Item, Role::Member] {
                let terms =
                    reader.terms(FIELDS.defines, &defined_term(Some(role), &prefix), limit)?;
                for name in terms.iter().filter_map(|term| term.get(1..)) {
                    if names.len() < limit && !names.iter().any(|known| known == name) {
                        names.push(name.to_owned());
                    }
                }
            }
            Ok(names)
        })
        .await
    }
}

fn find(reader: &Reader, asked: &str) -> io::Result<Vec<Candidate>> {
    let path: Vec<_> = words::identifiers(asked).map(|(_, name)| name).collect();
    let Some((name, owners)) = path.split_last() else { return Ok(Vec::new()) };
    let mut docs = Vec::new();
    let mut found = Vec::new();
    let query = Query::new(asked);
    reader.postings(FIELDS.defines, &defined_term(None, name), |doc, _| docs.push(doc))?;
    for doc in docs.into_iter().take(MAX_DEFINITIONS) {
        let Some(file) = reader.file_of(doc) else { continue };
        let chunk = Candidate::of(reader, &Ranked { doc, file, score: 0.0 })?;
        let is_named =
            |symbol: &crate::store::Symbol| words::fold(&symbol.name) == words::fold(name);
        for symbol in chunk.summary.symbols.into_iter().filter(is_named) {
            let around = format!("{} {}", symbol.label, chunk.name);
            let is_owned =
                words::identifiers(&around).any(|(_, word)| owners.last() == Some(&word));
            let fit = (is_owned, symbol.name == *name, symbol.role != Role::Mention);
            let score =
                rank::standing(&chunk.name, &query) * (1.0 - 0.1 * f32::from(symbol.role as u8));
            let first = symbol.first;
            let last = symbol.last;
            let label = symbol.label;
            let summary = Summary { first, last, label, symbols: Vec::new() };
            found.push((
                fit,
                Candidate { name: chunk.name.clone(), file_hash: chunk.file_hash, summary, score },
            ));
        }
    }
    let best = found.iter().map(|(fit, _)| *fit).max();
    let mut found: Vec<_> =
        found.into_iter().filter(|it| Some(it.0) == best).map(|it| it.1).collect();
    found.sort_by(|a, b| {
        b.score
            .total_cmp(&a.score)
            .then_with(|| (&a.name, a.summary.first).cmp(&(&b.name, b.summary.first)))
    });
    Ok(found)
}
