//! What descriptions and embeddings share: finding the chunks that have no note yet.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use ai_core::Context;
use futures::StreamExt;
use futures::stream::{self, BoxStream};

use super::refresh::View;
use super::{CodeIndex, IndexError, State, blocking};
use crate::store::{self, Doc, Notes, Reader};
use crate::{chunk, kinds};

/// A chunk, as a model is shown it.
pub(super) struct Piece {
    pub(super) key: u64,
    pub(super) file: String,
    pub(super) label: String,
    pub(super) text: String,
}

impl CodeIndex {
    /// The notes in the file `name`, with what other processes have added.
    pub(super) async fn notes(
        &self,
        name: String,
        slot: fn(&mut State) -> &mut Option<Arc<Notes>>,
        cx: &Context,
    ) -> Result<Arc<Notes>, IndexError> {
        let path = self.place(cx)?.map(|place| place.folder.join(name));
        let known = slot(&mut self.state()).clone();
        let notes = blocking(move || {
            Ok(known
                .inspect(|notes| notes.catch_up())
                .unwrap_or_else(|| Arc::new(Notes::open(path))))
        });
        let notes = notes.await?;
        Ok(slot(&mut self.state()).get_or_insert(notes).clone())
    }
}

/// How many chunks have no note, and those chunks, read file by file as they are needed.
pub(super) async fn missing<'a>(
    view: &'a View,
    notes: &Arc<Notes>,
    cx: &'a Context,
) -> Result<(usize, BoxStream<'a, Piece>), IndexError> {
    let reader = view.reader.clone();
    let known = notes.clone();
    let (keys, names) = blocking(move || {
        let mut chunks = reader.column("key")?;
        chunks.retain(|(_, key)| !known.has(*key));
        let keys: HashSet<_> = chunks.iter().map(|(_, key)| *key).collect();
        Ok((Arc::new(keys), file_names(&reader, chunks)))
    })
    .await?;
    let files = cx.files()?;
    let count = keys.len();
    let pieces = stream::iter(names).then(move |file| {
        let keys = keys.clone();
        async move {
            let path = view.survey.find(&file)?.path.clone();
            let bytes = files.read_saved(&path).await.ok()?;
            let cut = move || {
                let text = kinds::source_text(path.path(), &bytes).unwrap_or_default();
                let pieces = chunk::split(path.path(), &text).into_iter().map(|chunk| Piece {
                    key: store::chunk_key(&file, &text, &chunk),
                    file: file.clone(),
                    text: text[chunk.bytes].to_owned(),
                    label: chunk.label,
                });
                let mut seen = HashSet::new();
                Ok(pieces
                    .filter(|it| keys.contains(&it.key) && seen.insert(it.key))
                    .collect::<Vec<_>>())
            };
            blocking(cut).await.ok()
        }
    });
    Ok((count, pieces.flat_map(|pieces| stream::iter(pieces.unwrap_or_default())).boxed()))
}

pub(super) fn file_names(reader: &Reader, chunks: Vec<(Doc, u64)>) -> BTreeSet<String> {
    let ids: HashSet<_> = chunks.into_iter().filter_map(|(doc, _)| reader.file_of(doc)).collect();
    ids.into_iter().filter_map(|id| Some(reader.file(id)?.name.clone())).collect()
}

/// The caller holds the lock.
pub(super) async fn tidy(view: &View, notes: &Arc<Notes>) -> Result<(), IndexError> {
    let reader = view.reader.clone();
    let notes = notes.clone();
    blocking(move || notes.tidy(&reader.column("key")?.into_iter().map(|(_, key)| key).collect()))
        .await
}
