//! Takes the keys that Oriel knows out of a text.

use std::borrow::Cow;

const STAND_IN: &str = "[hidden key]";

/// Keys that must reach neither a model nor the store.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// A dummy such as `ollama` or `not-needed` is passed over, since ordinary text has it too.
    pub(crate) fn add(&mut self, key: String) {
        let has_digit = key.bytes().any(|byte| byte.is_ascii_digit());
        if key.len() >= if has_digit { 8 } else { 20 } {
            self.0.push(key);
            // One key may be the start of another.
            self.0.sort_by_key(|key| std::cmp::Reverse(key.len()));
        }
    }

    /// Whether `bytes` hold one of the keys.
    pub fn are_in(&self, bytes: &[u8]) -> bool {
        self.0.iter().any(|key| memchr::memmem::find(bytes, key.as_bytes()).is_some())
    }

    /// `text` with a stand-in for each key.
    pub fn hide<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let hide = |text: Cow<'a, str>, key: &String| {
            if text.contains(key) { text.replace(key, STAND_IN).into() } else { text }
        };
        self.0.iter().fold(text.into(), hide)
    }

    /// The same for text that comes in pieces. What may be the start of a key waits in `held`.
    pub(crate) fn hide_piece(&self, held: &mut String, piece: &str) -> String {
        let mut text = self.hide(&(std::mem::take(held) + piece)).into_owned();
        let starts = self.0.iter().flat_map(|key| key.char_indices().map(|(at, _)| &key[..at]));
        let begun = starts.filter(|start| text.ends_with(start)).map(str::len).max();
        *held = text.split_off(text.len() - begun.unwrap_or(0));
        text
    }
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Secrets").finish_non_exhaustive()
    }
}
