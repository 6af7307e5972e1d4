//! What a file's path says: whether it is named after the query, and whether it is the real thing.

use std::path::Path;

use super::Query;
use crate::{kinds, words};

/// Names that say nothing, so that the folder's counts instead.
const ENTRY_POINTS: &[&str] = &["mod", "index", "__init__", "init", "lib", "main"];

/// Kinds of files that are about the code or beside it, by words in their path. A query that has
/// one of a kind's words is asking for that kind.
const SIDE_KINDS: &[(&[&str], f32)] = &[
    (
        &[
            "test", "tests", "spec", "specs", "unittest", "testdata", "fixtures", "mock", "mocks",
            "testutil", "conftest",
        ],
        0.5,
    ),
    (&["bench", "benches", "benchmark", "benchmarks", "fuzz", "fuzzer"], 0.5),
    (&["example", "examples", "sample", "samples", "demo", "demos"], 0.6),
    (&["vendor", "vendored", "third", "thirdparty", "generated", "dist"], 0.6),
    (&["compat", "legacy", "deprecated", "old"], 0.7),
    (&["changelog", "changes", "history", "news", "license", "licence"], 0.7),
    (&["internal", "detail", "private"], 0.9),
];
const DOCUMENTATION: &[&str] = &["doc", "docs", "documentation", "readme", "guide", "manual"];

/// From 0 to about 1: how far the path says what the query says. `rarity` is that of its terms.
pub(super) fn likeness(name: &str, query: &Query, rarity: &[f32]) -> f32 {
    let mut folders = name.rsplit('/');
    let file = folders.next().unwrap_or_default();
    let mut stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    let mut surety = 1.0;
    if ENTRY_POINTS.contains(&stem) {
        stem = folders.next().unwrap_or(stem);
        surety = 0.8;
    }

    // For each term, how well the path has it. `look` also gives the share of `part` that is asked for.
    let mut found = vec![0.0_f32; query.terms.len()];
    let mut look = |part: &str, worth: f32| {
        let own = lower_words(part);
        let mut matched = 0.0;
        for word in &own {
            let term = query.find(word);
            let mut best = 0.0_f32;
            for (asked, at) in &query.words {
                let fit = if term == Some(*at) { 1.0 } else { resemblance(asked, word) };
                found[*at] = found[*at].max(fit * worth);
                best = best.max(fit);
            }
            matched += best;
        }
        if query.find(part).is_some() { 1.0 } else { matched / own.len().max(1) as f32 }
    };
    let covered = look(stem, 1.0);
    folders.take(2).for_each(|folder| _ = look(folder, 0.5));

    let mut asked: Vec<_> = query.words.iter().map(|(_, at)| *at).collect();
    asked.sort_unstable();
    asked.dedup();
    let worth = |at: &usize| rarity[*at] + 0.5;
    let share = asked.iter().map(|at| found[*at] * worth(at)).sum::<f32>()
        / asked.iter().map(worth).sum::<f32>().max(f32::EPSILON);
    surety * (0.7 * share + 0.3 * covered * covered + 0.6 * covered * share)
}

/// Names shorten words, as `conn` does `connection`, and run them together, as `urlapi` does.
fn resemblance(asked: &str, word: &str) -> f32 {
    let (short, long) = if asked.len() < word.len() { (asked, word) } else { (word, asked) };
    let shared = asked.bytes().zip(word.bytes()).take_while(|(a, b)| a == b).count();
    match short.len() {
        0..=2 => 0.0,
        _ if shared == short.len() || shared >= 4 && shared + 2 >= short.len() => 0.7,
        4.. if long == word && word.contains(asked) => 0.5,
        _ => 0.0,
    }
}

/// 1 for a project's own code, and less for what is seldom meant.
pub(crate) fn standing(name: &str, query: &Query) -> f32 {
    let own = lower_words(name);
    let path = Path::new(name);
    let is_asked = |kind: &[&str]| {
        query.words.iter().any(|(word, _)| {
            kind.iter().any(|it| it == word || word.strip_suffix("ing") == Some(it))
        })
    };
    let is_of = |kind: &[&str]| own.iter().any(|word| kind.contains(&word.as_str()));
    let side = SIDE_KINDS.iter().filter(|(kind, _)| is_of(kind) && !is_asked(kind));
    let form = match () {
        () if kinds::is_prose(path) && !is_asked(DOCUMENTATION) => 0.7,
        () if kinds::is_data(path) || name.ends_with(".d.ts") => 0.7,
        () => 1.0,
    };
    side.map(|(_, worth)| worth).product::<f32>() * form
}

/// Less than 1 for a file that stands in for one of `others`: a C header, or an older version.
pub(super) fn standing_among(name: &str, others: &[&str], query: &Query) -> f32 {
    let is_source = |other: &&str| {
        name.strip_suffix(".h").is_some_and(|stem| other.strip_suffix(".c") == Some(stem))
    };
    let own = version(name).filter(|(_, number)| query.find(&format!("v{number}")).is_none());
    let is_newer = |other: &&str| {
        own.is_some_and(|(place, number)| {
            version(other).is_some_and(|it| it.0 == place && it.1 > number)
        })
    };
    let header = if others.iter().any(is_source) { 0.7 } else { 1.0 };
    header * if others.iter().any(is_newer) { 0.7 } else { 1.0 }
}

/// What comes before a folder such as `v2`, and its number.
fn version(name: &str) -> Option<(&str, u32)> {
    let mut start = 0;
    name.split_inclusive('/').find_map(|folder| {
        let before = &name[..start];
        start += folder.len();
        Some((before, folder.strip_prefix('v')?.strip_suffix('/')?.parse().ok()?))
    })
}

fn lower_words(text: &str) -> Vec<String> {
    let split = |(_, identifier): (usize, &str)| {
        let parts = words::parts(identifier).into_iter();
        parts.map(|part| identifier[part].to_lowercase()).collect::<Vec<_>>()
    };
    words::identifiers(text).flat_map(split).collect()
}
