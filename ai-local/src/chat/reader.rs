//! Sorts the bytes of a reply into text that can be shown and calls that cannot.

use ai_support::Fences;

use super::calls::CALL;

/// Joins characters that are split over tokens.
#[derive(Default)]
pub(super) struct Utf8(Vec<u8>);

impl Utf8 {
    /// The characters that `bytes` complete. Bytes that can never be one become U+FFFD.
    pub(super) fn push(&mut self, bytes: &[u8]) -> String {
        self.0.extend_from_slice(bytes);
        let tail = self.0.utf8_chunks().last().map_or(&[][..], |chunk| chunk.invalid());
        let unfinished = str::from_utf8(tail).is_err_and(|error| error.error_len().is_none());
        let whole = self.0.len() - if unfinished { tail.len() } else { 0 };
        String::from_utf8_lossy(self.0.drain(..whole).as_slice()).into_owned()
    }
}

/// Where the calls of a reply may begin.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CallsBegin {
    Nowhere,
    AtStart,
    OutsideCode,
}

pub(super) struct Reader {
    calls_begin: CallsBegin,
    /// Starts of a reply that make it a call without tags.
    heads: Vec<String>,
    utf8: Utf8,
    fences: Fences,
    /// An end of the text that may turn out to be the start of a call.
    held: String,
    pub(super) text: String,
    /// Everything from the start of the first call on.
    pub(super) calls: Option<String>,
}

impl Reader {
    pub(super) fn new(calls_begin: CallsBegin, heads: &[String]) -> Self {
        Self {
            calls_begin,
            heads: heads.to_vec(),
            utf8: Default::default(),
            fences: Default::default(),
            held: Default::default(),
            text: Default::default(),
            calls: None,
        }
    }

    /// Takes a token's bytes, and gives the text that can be shown now.
    pub(super) fn push(&mut self, bytes: &[u8]) -> &str {
        let piece = self.utf8.push(bytes);
        if let Some(calls) = &mut self.calls {
            calls.push_str(&piece);
            return "";
        }
        let mut unsettled = std::mem::take(&mut self.held) + &piece;
        if let Some(at) = self.find_call(&unsettled) {
            self.calls = Some(unsettled.split_off(at));
        } else if self.open_heads().any(|head| head.starts_with(&unsettled)) {
            self.held = std::mem::take(&mut unsettled);
        } else if let Some(at) = unsettled.rfind('<')
            && CALL.starts_with(&unsettled[at..])
            && self.may_begin_after(&unsettled[..at])
        {
            self.held = unsettled.split_off(at);
        }
        self.show(&unsettled)
    }

    /// Gives the text that was held back.
    pub(super) fn finish(&mut self) -> &str {
        let held = std::mem::take(&mut self.held);
        self.show(&held)
    }

    /// If `bytes` would open a call, the part of it that is already written.
    pub(super) fn would_open_call(&self, bytes: &[u8]) -> Option<&str> {
        let at = self.find_call(&format!("{}{}", self.held, String::from_utf8_lossy(bytes)))?;
        Some(self.held.get(at..).unwrap_or_default())
    }

    /// Drops the start of a call that will not be made.
    pub(super) fn abandon_call(&mut self) {
        self.held.clear();
    }

    fn open_heads(&self) -> impl Iterator<Item = &String> {
        self.heads.iter().filter(|_| self.text.is_empty())
    }

    fn find_call(&self, unsettled: &str) -> Option<usize> {
        if self.open_heads().any(|head| unsettled.starts_with(head)) {
            return Some(0);
        }
        unsettled.find(CALL).filter(|&at| self.may_begin_after(&unsettled[..at]))
    }

    fn may_begin_after(&self, more: &str) -> bool {
        match self.calls_begin {
            CallsBegin::Nowhere => false,
            CallsBegin::AtStart => self.text.is_empty() && more.is_empty(),
            CallsBegin::OutsideCode => {
                let mut fences = self.fences.clone();
                fences.push(more);
                !fences.in_code()
            }
        }
    }

    fn show(&mut self, text: &str) -> &str {
        let start = self.text.len();
        let text = if start == 0 { text.trim_start_matches('\n') } else { text };
        self.fences.push(text);
        self.text.push_str(text);
        &self.text[start..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Feeds `reply` one byte at a time.
    #[track_caller]
    fn check(calls_begin: CallsBegin, reply: &[u8], text: &str, calls: Option<&str>) {
        let mut reader = Reader::new(calls_begin, &[super::super::calls::head("ls")]);
        let mut shown: String = reply.chunks(1).map(|byte| reader.push(byte).to_owned()).collect();
        shown += reader.finish();
        assert_eq!((shown.as_str(), reader.calls.as_deref()), (text, calls));
    }

    #[test]
    fn split_characters_come_out_whole() {
        check(CallsBegin::Nowhere, "é漢🦀".as_bytes(), "é漢🦀", None);
        check(CallsBegin::Nowhere, b"a\xe6b\x80", "a\u{fffd}b\u{fffd}", None);
    }

    #[test]
    fn calls_are_never_shown() {
        check(CallsBegin::OutsideCode, b"So <<tool_call>[1]", "So <", Some("<tool_call>[1]"));
        check(CallsBegin::AtStart, b"<tool_call>[1]", "", Some("<tool_call>[1]"));
    }

    #[test]
    fn a_reply_that_starts_by_naming_a_tool_is_a_call() {
        let call = r#"{"name": "ls", "arguments": {}}"#;
        check(CallsBegin::OutsideCode, call.as_bytes(), "", Some(call));
        for text in [r#"{"name": "lsp"}"#, r#"Like {"name": "ls"}"#] {
            check(CallsBegin::OutsideCode, text.as_bytes(), text, None);
        }
    }

    #[test]
    fn look_alikes_are_text() {
        for text in ["`<tool_call>`", "```\n<tool_call>\n```", "a <tools> <tool_"] {
            check(CallsBegin::OutsideCode, text.as_bytes(), text, None);
        }
        check(CallsBegin::AtStart, b"\"<tool_call>\"", "\"<tool_call>\"", None);
    }
}
