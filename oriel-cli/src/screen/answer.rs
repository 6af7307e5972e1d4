//! The answer on stdout. What has been written there cannot be taken back.

use oriel::chat::{ChangeKind, Fed, TextFeed};

use crate::Failure;

#[derive(Debug, Default)]
pub(super) struct Answer {
    feed: TextFeed,
    is_mid_line: bool,
    has_printed: bool,
    /// A reply has been printed and has ended, so a blank line comes before the next.
    needs_gap: bool,
}

impl Answer {
    pub(super) fn follow(&mut self, change: &ChangeKind) -> Result<(), Failure> {
        let fed = self.feed.follow(change);
        self.print(&fed)?;
        if *change == ChangeKind::ReplyEnded { self.end_block() } else { Ok(()) }
    }

    pub(super) fn is_mid_line(&self) -> bool {
        self.is_mid_line
    }

    fn end_block(&mut self) -> Result<(), Failure> {
        self.needs_gap = self.has_printed;
        if std::mem::take(&mut self.is_mid_line) { super::print("\n") } else { Ok(()) }
    }

    fn print(&mut self, fed: &Fed) -> Result<(), Failure> {
        if fed.starts_over {
            self.end_block()?;
            super::note(Fed::STARTS_OVER);
        }
        if fed.text.is_empty() {
            return Ok(());
        }
        if std::mem::take(&mut self.needs_gap) {
            super::print("\n")?;
        }
        self.has_printed = true;
        self.is_mid_line = !fed.text.ends_with('\n');
        super::print(&fed.text)
    }
}
