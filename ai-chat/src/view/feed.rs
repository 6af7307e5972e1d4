//! A reply's text, for a front end that cannot take back what it has shown.

use super::ChangeKind;

/// Follows one reply through its retries. As long as a new attempt says what the last one did,
/// nothing is shown twice.
#[derive(Clone, Debug, Default)]
pub struct TextFeed {
    /// What has been shown of the reply.
    shown: String,
    /// After a retry: how much of that the new attempt has said again.
    repeated: Option<usize>,
}

/// What to show of a reply.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fed {
    /// The text to add. It may be empty.
    pub text: String,
    /// What was shown before is void, and the user should be told so first.
    pub starts_over: bool,
}

impl Fed {
    /// What to tell the user when a reply [starts over](Self::starts_over).
    pub const STARTS_OVER: &str = "the answer above broke off, and what follows replaces it";
}

impl TextFeed {
    /// Takes a change of the turn's own response, and gives what to show for it.
    pub fn follow(&mut self, change: &ChangeKind) -> Fed {
        match change {
            ChangeKind::Text(piece) => return self.push(piece),
            ChangeKind::ReplyEnded => return self.finish(),
            ChangeKind::ReplyDiscarded => self.discard(),
            _ => {}
        }
        Fed::default()
    }

    /// Takes the text of a [`Text`](crate::SessionEvent::Text) event.
    pub fn push(&mut self, mut piece: &str) -> Fed {
        if self.repeated.unwrap_or(self.shown.len()) == 0 {
            piece = piece.trim_start_matches(['\n', '\r']);
        }
        if let Some(repeated) = self.repeated.take() {
            let expected = &self.shown[repeated..];
            if expected.starts_with(piece) {
                self.repeated = Some(repeated + piece.len());
                return Fed::default();
            }
            let Some(new) = piece.strip_prefix(expected) else {
                self.shown.replace_range(repeated.., piece);
                return Fed { text: self.shown.clone(), starts_over: true };
            };
            piece = new;
        }
        self.shown.push_str(piece);
        Fed { text: piece.to_owned(), starts_over: false }
    }

    /// Takes a [`ReplyDiscarded`](crate::SessionEvent::ReplyDiscarded) event.
    pub fn discard(&mut self) {
        self.repeated = Some(0);
    }

    /// Ends the reply. A new attempt may have said less than was shown.
    pub fn finish(&mut self) -> Fed {
        let Self { mut shown, repeated } = std::mem::take(self);
        let Some(repeated) = repeated.filter(|repeated| *repeated < shown.len()) else {
            return Fed::default();
        };
        shown.truncate(repeated);
        Fed { text: shown, starts_over: true }
    }
}
