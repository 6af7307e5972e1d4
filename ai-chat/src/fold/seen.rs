//! Which files one conversation's model knows in full, and so may overwrite.

use std::collections::HashMap;
use std::sync::Arc;

use ai_core::{Digest, SeenFile};

use crate::FileRecord;

const RECENT_FILES: usize = 4;

#[derive(Clone, Debug, Default)]
pub(crate) struct Seen {
    pub(crate) whole: Arc<HashMap<String, Digest>>,
    /// Files that are being read page by page, and how many lines of each have been shown.
    begun: HashMap<String, (Digest, usize)>,
    pub(crate) recent: Vec<String>,
}

impl Seen {
    pub(super) fn see(&mut self, file: &SeenFile) {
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
    pub(super) fn edit(&mut self, file: &FileRecord) {
        if self.whole.get(&file.path) == file.before.as_ref().map(|before| &before.digest) {
            let whole = Arc::make_mut(&mut self.whole);
            match &file.after {
                Some(after) => whole.insert(file.path.clone(), after.digest.clone()),
                None => whole.remove(&file.path),
            };
        }
    }
}
