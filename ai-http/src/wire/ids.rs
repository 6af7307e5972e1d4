//! Other providers write ids and names that a strict one refuses.

use std::collections::{HashMap, HashSet};

/// The APIs allow 64, which leaves room for a number that tells two ids apart.
const LONGEST: usize = 56;

/// Gives each call of a history an id that is plain and its own.
///
/// An id depends only on the calls before it, so a longer history starts with the same bytes.
#[derive(Clone, Debug, Default)]
pub struct CallIds {
    taken: HashSet<String>,
    latest: HashMap<String, String>,
}

impl CallIds {
    /// The id to send for the next call.
    pub fn call(&mut self, id: &str) -> String {
        let stem = plain(id, LONGEST);
        let mut sent = stem.clone();
        let mut number = self.taken.len();
        while !self.taken.insert(sent.clone()) {
            sent = format!("{stem}_{number}");
            number += 1;
        }
        self.latest.insert(id.to_owned(), sent.clone());
        sent
    }

    /// The id to send for a result.
    pub fn result(&self, id: &str) -> String {
        self.latest.get(id).cloned().unwrap_or_else(|| plain(id, LONGEST))
    }
}

/// A called tool's name as the APIs allow it. A model may have made up any.
pub fn plain_name(name: &str) -> String {
    plain(name, 128)
}

fn plain(text: &str, longest: usize) -> String {
    let allowed = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    if text.is_empty() { "_".to_owned() } else { text.chars().take(longest).map(allowed).collect() }
}
