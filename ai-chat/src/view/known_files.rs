//! Which files one conversation's model knows in full, and so may overwrite.

use std::collections::HashMap;
use std::sync::Arc;

use ai_core::{Digest, SeenFile};

const RECENT_FILES: usize = 4;

#[derive(Clone, Debug, Default)]
pub(crate) struct KnownFiles {
    pub(crate) whole: Arc<HashMap<String, Digest>>,
    /// Files that are being read page by page, and how many lines of each have been shown.
    begun: HashMap<String, (Digest, usize)>,
    pub(crate) recent: Vec<String>,
}

/// One thing that a message or a call has taught the model about a file.
#[derive(Clone, Debug)]
pub(super) enum Lesson {
    /// It was shown the file, by the call with this id or by an attachment.
    Seen(Option<String>, SeenFile),
    /// Its edit took the file at this path from one content to another.
    Edited { path: String, before: Option<Digest>, after: Option<Digest> },
}

impl KnownFiles {
    pub(super) fn learn(&mut self, lesson: &Lesson) {
        match lesson {
            Lesson::Seen(_, file) => self.see(file),
            Lesson::Edited { path, before, after } => {
                self.edit(path, before.as_ref(), after.clone())
            }
        }
    }

    fn see(&mut self, file: &SeenFile) {
        self.recent.retain(|path| *path != file.path);
        self.recent.insert(0, file.path.clone());
        self.recent.truncate(RECENT_FILES);
        if let Some(page) = &file.page {
            let begun = self.begun.remove(&file.path).filter(|(digest, _)| *digest == file.digest);
            let so_far = begun.map_or(0, |(_, lines)| lines);
            let so_far = if page.first <= so_far + 1 { so_far.max(page.last) } else { so_far };
            if so_far < page.total {
                self.begun.insert(file.path.clone(), (file.digest.clone(), so_far));
                return;
            }
        }
        Arc::make_mut(&mut self.whole).insert(file.path.clone(), file.digest.clone());
    }

    /// The model knows what it made of a file only if it knew the file.
    fn edit(&mut self, path: &str, before: Option<&Digest>, after: Option<Digest>) {
        if self.whole.get(path) == before {
            let whole = Arc::make_mut(&mut self.whole);
            match after {
                Some(after) => whole.insert(path.to_owned(), after),
                None => whole.remove(path),
            };
        }
    }
}
