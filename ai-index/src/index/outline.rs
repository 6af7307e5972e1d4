//! A map of the workspace: the definitions that the rest of it uses most.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Write;
use std::io;

use ai_core::Context;

use super::{CodeIndex, IndexError};
use crate::chunk::Role;
use crate::rank::{self, Query};
use crate::store::{FIELDS, Reader, Symbol};
use crate::words;

/// Code has more tokens to the byte than prose.
const BYTES_PER_TOKEN: usize = 3;
/// Each further definition of a file is worth this much of the one before.
const REPEAT: f32 = 0.8;

impl CodeIndex {
    /// The workspace's main files with their main definitions and line numbers, in about `tokens`
    /// tokens at most.
    pub async fn outline(&self, tokens: usize, cx: &Context) -> Result<String, IndexError> {
        let (view, ranked) = self.read(cx, ranked).await?;
        let mut room = tokens.saturating_mul(BYTES_PER_TOKEN);
        let mut chosen: BTreeMap<&str, BTreeMap<usize, String>> = BTreeMap::new();
        for (name, symbol) in ranked.iter().filter(|(name, _)| view.survey.find(name).is_some()) {
            let line = format!("  {} | {}", symbol.line, symbol.signature);
            let heading = if chosen.contains_key(name.as_str()) { 0 } else { name.len() + 1 };
            let Some(left) = room.checked_sub(heading + line.len() + 1) else { break };
            room = left;
            chosen.entry(name).or_default().insert(symbol.line, line);
        }
        let mut out = String::new();
        for (name, lines) in chosen {
            _ = writeln!(out, "{name}");
            lines.values().for_each(|line| _ = writeln!(out, "{line}"));
        }
        Ok(out)
    }
}

/// Every type and item with its file, the most telling first.
fn ranked(reader: &Reader) -> io::Result<Vec<(String, Symbol)>> {
    let mut symbols = Vec::new();
    let mut namesakes = HashMap::<_, f32>::new();
    for (doc, _) in reader.column("key")? {
        let Some(file) = reader.file_of(doc) else { continue };
        for symbol in reader.summary(doc)?.symbols {
            let term = words::term(&symbol.name);
            *namesakes.entry(term.clone()).or_default() += f32::from(symbol.role != Role::Mention);
            if matches!(symbol.role, Role::Type | Role::Item) && !symbol.name.starts_with('_') {
                symbols.push((file, term, symbol));
            }
        }
    }
    let mut users = HashMap::new();
    let mut standings = HashMap::new();
    let mut scored = Vec::new();
    for (id, term, symbol) in symbols {
        let Some(file) = reader.file(id) else { continue };
        if !users.contains_key(&term) {
            let mut files = HashSet::new();
            reader.postings(FIELDS.body, &term, |doc, _| files.extend(reader.file_of(doc)))?;
            users.insert(term.clone(), files.len() as f32);
        }
        let standing =
            *standings.entry(id).or_insert_with(|| rank::standing(&file.name, &Query::default()));
        // A plain word also turns up in comments and inside other names, so its count says less.
        let is_plain = words::parts(&symbol.name).len() < 2;
        let use_ = (users[&term] / namesakes[&term]).powf(if is_plain { 0.3 } else { 0.5 });
        let bulk = (2.0 + symbol.last.saturating_sub(symbol.first) as f32).ln();
        let kind = if symbol.role == Role::Type { 1.0 } else { 0.6 };
        scored.push((use_ * bulk * kind * standing.powi(3), &file.name, symbol));
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| (a.1, a.2.line).cmp(&(b.1, b.2.line))));
    let mut worth = HashMap::new();
    for (score, name, _) in &mut scored {
        let worth = worth.entry(*name).or_insert(1.0);
        *score *= *worth;
        *worth *= REPEAT;
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    Ok(scored.into_iter().map(|(_, name, symbol)| (name.clone(), symbol)).collect())
}
