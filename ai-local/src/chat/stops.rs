//! Ends a reply at any of the request's stop texts.

pub(super) struct Stops<'a> {
    texts: &'a [String],
    /// The end of the reply so far, which may be the start of a stop text.
    held: String,
    pub(super) was_met: bool,
}

impl<'a> Stops<'a> {
    pub(super) fn new(texts: &'a [String]) -> Self {
        Self { texts, held: String::new(), was_met: false }
    }

    /// Takes more of the reply, and gives what can now be shown.
    pub(super) fn push(&mut self, text: &str) -> String {
        if self.was_met {
            return String::new();
        }
        self.held += text;
        let stops = || self.texts.iter().filter(|stop| !stop.is_empty());
        let found = stops().filter_map(|stop| self.held.find(stop)).min();
        self.was_met = found.is_some();
        let may_start = |at: &usize| stops().any(|stop| stop.starts_with(&self.held[*at..]));
        let end = found.or_else(|| self.held.char_indices().map(|(at, _)| at).find(may_start));
        self.held.drain(..end.unwrap_or(self.held.len())).collect()
    }

    /// What is still to be shown at the end of the reply.
    pub(super) fn finish(&self) -> &str {
        if self.was_met { "" } else { &self.held }
    }
}
