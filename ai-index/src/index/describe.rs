//! Has a model say what each chunk does, so that it can be found by words that it does not use.

use std::sync::Arc;

use ai_core::{AgentSpec, Caller, Context, LanguageModel, ModelNeed, ModelRequest, Reply, text};
use futures::StreamExt;

use super::enrich::{self, Piece};
use super::refresh::{LockWait, View};
use super::write::Meter;
use super::{CodeIndex, IndexError, blocking};
use crate::store::Notes;

const ID: &str = "index";
const REQUESTS_AT_ONCE: usize = 4;
const MAX_CHUNK_BYTES: usize = 4000;
const MAX_DESCRIPTION_BYTES: usize = 400;

pub(super) fn spec() -> AgentSpec {
    let spec = AgentSpec::new(ID, "Describes pieces of code, for search.");
    spec.prompt("index-describe").model(need())
}

fn need() -> ModelNeed {
    ModelNeed::new("describe").prefer("default/fast")
}

impl CodeIndex {
    pub(super) async fn descriptions(
        &self,
        cx: &Context,
    ) -> Result<Option<Arc<Notes>>, IndexError> {
        if !self.0.options.describe {
            return Ok(None);
        }
        self.notes("descriptions-1".to_owned(), |state| &mut state.descriptions, cx).await.map(Some)
    }

    /// Describes the chunks that have no description, and says how many those were.
    pub(super) async fn describe(&self, cx: &Context, view: &View) -> Result<usize, IndexError> {
        if !self.0.options.describe {
            return Ok(0);
        }
        let _lock = self.lock(cx, LockWait::UntilFree).await?;
        let Some(notes) = self.descriptions(cx).await? else { return Ok(0) };
        let described = describe_missing(view, &notes, cx).await;

        // Also after a failure, so that what has been paid for is of use.
        let reader = self.last(cx).await?.unwrap_or_else(|| view.reader.clone());
        let known = notes.clone();
        let again = blocking(move || {
            let chunks = reader.column("key")?.into_iter().zip(reader.column("is_described")?);
            let behind = chunks
                .filter(|((_, key), (_, is_described))| *is_described == 0 && known.has(*key));
            Ok(enrich::file_names(&reader, behind.map(|it| it.0).collect()).into_iter().collect())
        });
        self.catch_up(cx, &view.survey, &again.await?).await?;
        enrich::tidy(view, &notes).await?;
        described
    }
}

async fn describe_missing(
    view: &View,
    notes: &Arc<Notes>,
    cx: &Context,
) -> Result<usize, IndexError> {
    let (count, pieces) = enrich::missing(view, notes, cx).await?;
    if count == 0 {
        return Ok(0);
    }
    let model = cx.ai().models().select(ID, &need()).await?;
    let prompts = cx.ai().prompts().await;
    let id = prompts.variant(ID, "index-describe", None);
    let mut base = ModelRequest::default();
    base.system = prompts.render(&id, &[], cx).await?.text;
    base.caller = Caller::new(ID, need().purpose).with_prompt(&id, &prompts);
    let mut meter =
        Meter::new(cx, format!("Describing {count} chunks with {}", model.info().id), count as u64);
    let mut replies =
        pieces.map(|piece| describe(&*model, &base, piece)).buffer_unordered(REQUESTS_AT_ONCE);
    let mut done = 0;
    while let Some(note) = replies.next().await.transpose()? {
        let notes = notes.clone();
        blocking(move || notes.add(vec![note])).await?;
        meter.advance(1);
        done += 1;
    }
    Ok(done)
}

async fn describe(
    model: &dyn LanguageModel,
    base: &ModelRequest,
    piece: Piece,
) -> Result<(u64, Vec<u8>), IndexError> {
    let code = format!("{}\n\n{}", piece.file, text::keep_ends(&piece.text, MAX_CHUNK_BYTES));
    let mut request = ModelRequest::new(&base.system, code);
    request.caller = base.caller.clone();
    // A small model runs on, and a large one may need its tokens to reason first.
    request.max_output_tokens = model.info().small.then_some(60);
    let reply = Reply::collect(model.stream(Arc::new(request))).await?;
    let description = reply.unless_refused().map(|reply| reply.message.text).unwrap_or_default();
    Ok((piece.key, text::clip(description.trim(), MAX_DESCRIPTION_BYTES).as_bytes().to_vec()))
}
