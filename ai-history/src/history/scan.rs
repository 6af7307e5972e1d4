//! Lists and searches by reading the records themselves. All of this blocks.

use std::collections::HashSet;

use ai_chat::StoreError;

use super::format::{self, EXTENSION};
use super::{Exchange, ExchangeSummary, HistoryFilter, HistoryOptions, SearchHit};
use crate::disk;

const MAX_WORDS: usize = 32;
const SNIPPET_BYTES: usize = 120;

pub(super) fn is_name(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && name
            .bytes()
            .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_')
}

pub(super) fn names(options: &HistoryOptions) -> Result<Vec<String>, StoreError> {
    let files = disk::entries(&options.folder)?.into_iter();
    Ok(files
        .filter_map(|(file, _)| {
            file.strip_suffix(EXTENSION).filter(|name| is_name(name)).map(str::to_owned)
        })
        .collect())
}

/// The files that can hold what `filter` means.
pub(super) fn names_for(
    options: &HistoryOptions,
    filter: &HistoryFilter,
) -> Result<Vec<String>, StoreError> {
    filter.session.as_ref().map_or_else(|| names(options), |session| Ok(vec![session.to_string()]))
}

pub(super) fn exchanges(options: &HistoryOptions, name: &str) -> Result<Vec<Exchange>, StoreError> {
    Ok(Exchange::all(name, format::read(&options.file(name))?))
}

/// Each exchange of a file with the text that it added. A file that cannot be read hides no other.
pub(super) fn texts(options: &HistoryOptions, name: &str) -> Vec<(ExchangeSummary, String)> {
    let all = exchanges(options, name).unwrap_or_default();
    let mut seen = HashSet::new();
    all.iter().map(|it| (it.summary(), it.new_text(&mut seen))).collect()
}

pub(super) fn list(
    options: &HistoryOptions,
    filter: &HistoryFilter,
) -> Result<Vec<ExchangeSummary>, StoreError> {
    let all = names_for(options, filter)?
        .into_iter()
        .flat_map(|name| exchanges(options, &name).unwrap_or_default());
    Ok(latest(all.map(|it| it.summary()).filter(|it| filter.matches(it)).collect(), filter, |it| {
        it
    }))
}

pub(super) fn search(
    options: &HistoryOptions,
    words: &[String],
    filter: &HistoryFilter,
) -> Result<Vec<SearchHit>, StoreError> {
    let all = names_for(options, filter)?.into_iter().flat_map(|name| texts(options, &name));
    let hits = all
        .filter(|(exchange, _)| filter.matches(exchange))
        .filter_map(|(exchange, text)| hit(exchange, &text, words));
    Ok(latest(hits.collect(), filter, |hit| &hit.exchange))
}

fn latest<T>(
    mut all: Vec<T>,
    filter: &HistoryFilter,
    summary: fn(&T) -> &ExchangeSummary,
) -> Vec<T> {
    all.sort_by_key(|it| summary(it).time);
    all.into_iter().rev().take(filter.max()).collect()
}

/// Runs of letters and digits. In scripts without spaces, each character is one.
pub(super) fn split(text: &str) -> impl Iterator<Item = &str> {
    let is_ideograph = |c: char| matches!(c, '\u{3040}'..='\u{9fff}');
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = &rest[rest.find(char::is_alphanumeric)?..];
        let first = rest.chars().next()?;
        let end =
            rest.find(|c: char| !c.is_alphanumeric() || is_ideograph(c)).unwrap_or(rest.len());
        let (word, later) = rest.split_at(end.max(first.len_utf8()));
        rest = later;
        Some(word)
    })
}

pub(super) fn words(query: &str) -> Vec<String> {
    split(query).take(MAX_WORDS).map(str::to_lowercase).collect()
}

/// `None` unless `text` has all the words.
pub(super) fn hit(exchange: ExchangeSummary, text: &str, words: &[String]) -> Option<SearchHit> {
    let is_same = |word: &str, wanted: &str| {
        word.eq_ignore_ascii_case(wanted) || !word.is_ascii() && word.to_lowercase() == wanted
    };
    let places: Option<Vec<_>> =
        words.iter().map(|wanted| split(text).find(|word| is_same(word, wanted))).collect();
    // The longest word is likely to be the one that says most.
    let at =
        places?.into_iter().max_by_key(|word| word.len())?.as_ptr().addr() - text.as_ptr().addr();
    let start = text.floor_char_boundary(at.saturating_sub(SNIPPET_BYTES / 3));
    let shown = &text[start..text.ceil_char_boundary(start + SNIPPET_BYTES)];
    Some(SearchHit { exchange, snippet: shown.split_whitespace().collect::<Vec<_>>().join(" ") })
}
