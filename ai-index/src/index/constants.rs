//! Code that checks a limit seldom says what the limit is. The line that does is found here.

use std::collections::{BTreeSet, HashSet};

use ai_core::text;

use super::Hit;
use crate::rank::Query;
use crate::words;

const MAX_CONSTANTS: usize = 4;
const LONGEST_LINE: usize = 140;
const MAX_COMMENT_LINES: usize = 3;
/// A word of the query in the name counts 1, and one is not enough.
const MIN_FIT: f32 = 1.5;
/// What people ask with, and what programs call that kind of value.
const KINDS: [(&str, &str); 3] = [
    ("long wait seconds old", "timeout time ttl lifetime duration interval delay age secs ms"),
    ("many most limit largest longest big maximum", "max limit count"),
    ("bytes size large big", "size len length bytes capacity"),
];

/// Lines of the files of `hits` that set a value whose name fits the query, the best first, each
/// with its comment. What `shown` has already is left out.
pub(crate) fn for_hits(hits: &[Hit], shown: &[Hit]) -> Vec<Hit> {
    let Some(first) = hits.first() else { return Vec::new() };
    let judge = Judge::new(&first.query, hits);
    let mut files = HashSet::new();
    let mut found = Vec::new();
    for (rank, hit) in hits.iter().filter(|hit| files.insert(&hit.path)).enumerate() {
        let Some(file) = text::decode(&hit.file) else { continue };
        let file = text::with_lf(&file.text);
        let lines: Vec<_> = file.lines().collect();
        let file_name = hit.path.name().rsplit('/').next().unwrap_or_default();
        for (at, line) in lines.iter().enumerate().take(start_of_tests(&lines)) {
            let Some(name) = setting(line) else { continue };
            let above = lines[..at].iter().rev().take(MAX_COMMENT_LINES);
            let start =
                at - above.take_while(|it| is_comment(it) && it.len() <= LONGEST_LINE).count();
            let text = lines[start..=at].join("\n");
            let fit = judge.fit(name, line, [&text, file_name]) - 0.15 * rank as f32;
            if fit >= MIN_FIT && !shown.iter().any(|it| it.text.contains(line.trim())) {
                let start_line = start + 1;
                let end_line = at + 1;
                let symbol = Some(name.to_owned());
                found.push((fit, Hit { start_line, end_line, symbol, text, ..hit.clone() }));
            }
        }
    }
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut lines = HashSet::new();
    found.retain(|(_, hit)| lines.insert(hit.text.lines().last().map(|it| it.trim().to_owned())));
    found.into_iter().take(MAX_CONSTANTS).map(|(_, hit)| hit).collect()
}

struct Judge<'a> {
    query: &'a Query,
    /// The terms for the kinds of value that the query asks for, which it does not have itself.
    kinds: HashSet<String>,
    /// Each hit's text and identifiers.
    hits: Vec<(&'a str, HashSet<&'a str>)>,
}

impl<'a> Judge<'a> {
    fn new(query: &'a Query, hits: &'a [Hit]) -> Self {
        let asked = KINDS.iter().filter(|(words, _)| words.split(' ').any(|word| query.says(word)));
        let kinds = asked.flat_map(|(_, names)| names.split(' '));
        let kinds = kinds.filter(|name| query.matches(name).is_empty()).map(words::term).collect();
        let names = |hit: &'a Hit| words::identifiers(&hit.text).map(|(_, name)| name).collect();
        Self { query, kinds, hits: hits.iter().map(|hit| (&*hit.text, names(hit))).collect() }
    }

    fn fit(&self, name: &str, line: &str, around: [&str; 2]) -> f32 {
        let terms = |text: &str| self.query.matches(text).into_iter().map(|(_, term)| term);
        let (in_name, parts): (BTreeSet<_>, _) = (terms(name).collect(), words::parts(name));
        let is_of_kind = !self.kinds.is_empty()
            && parts.iter().any(|part| self.kinds.contains(&words::term(&name[part.clone()])));
        if in_name.is_empty() && !is_of_kind {
            return 0.0;
        }
        let nearby: BTreeSet<_> = around.into_iter().flat_map(terms).collect();
        // A name of one plain word, such as `size`, is used everywhere for other things.
        let is_used = (parts.len() > 1 || is_in_capitals(name))
            && self.hits.iter().any(|(text, names)| names.contains(name) && !text.contains(line));
        let points = in_name.len() + usize::from(is_of_kind) + usize::from(is_used);
        points as f32 + 0.5 * nearby.difference(&in_name).count() as f32
    }
}

/// The name, if `line` gives it a number other than 0 or 1, or any literal if it is in capitals.
fn setting(line: &str) -> Option<&str> {
    if line.len() > LONGEST_LINE || is_comment(line) {
        return None;
    }
    let line = line.trim_start();
    let defined =
        line.strip_prefix("#define ").and_then(|rest| rest.trim_start().split_once([' ', '\t']));
    let assigned = || line.split_once(" = ").filter(|(left, _)| !left.contains(['(', '=']));
    let field = || line.split_once(": ").filter(|(left, _)| !left.contains([' ', '(']));
    let (left, value) = defined.or_else(assigned).or_else(field)?;
    let (_, name) = words::identifiers(left.split(": ").next()?).last()?;
    let value = value.split(" //").next()?.split(" #").next()?.trim_start();
    let mut numbers = words::identifiers(value).filter(|(at, word)| {
        word.starts_with(|c: char| c.is_ascii_digit()) && !value[..*at].ends_with('[')
    });
    let is_literal = if is_in_capitals(name) {
        value.starts_with(['"', '\'']) || numbers.next().is_some()
    } else {
        numbers.any(|(_, number)| !matches!(number, "0" | "1"))
    };
    is_literal.then_some(name)
}

fn is_in_capitals(name: &str) -> bool {
    name.contains(char::is_uppercase) && !name.contains(char::is_lowercase)
}

fn is_comment(line: &str) -> bool {
    let line = line.trim_start();
    line.starts_with(['*', '#']) && !line.starts_with("#define ")
        || line.starts_with("//")
        || line.starts_with("/*")
}

/// Rust keeps tests at the end of the file that they test, with values of their own.
fn start_of_tests(lines: &[&str]) -> usize {
    let opens_tests = |pair: &[&str]| {
        pair[0] == "#[cfg(test)]" && pair[1].starts_with("mod ") && pair[1].ends_with('{')
    };
    lines.windows(2).position(opens_tests).unwrap_or(lines.len())
}
