use std::pin::{Pin, pin};
use std::time::Duration;

use futures::StreamExt;
use futures::future::{Either, select};
use tokio::time::{Instant, Sleep, sleep};

use super::ModelService;
use crate::{ModelError, ModelErrorKind, ModelEvent, ModelInfo};

/// Tells the user when a model has gone silent, and fails the attempt when it stays so.
///
/// A server's keep-alives are not events, so they do not hold a dead request open.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StallLayer {
    /// Silence after which the user is told. The default is 15 seconds.
    pub notice_after: Duration,
    /// The longest silence before the first token, or while a model [thinks](ModelEvent::Thinking).
    /// The default is 5 minutes, 15 for a local model.
    pub first_token: Option<Duration>,
    /// The longest silence after it. The default is 2 minutes, 4 for a local model.
    pub mid_answer: Option<Duration>,
}

impl Default for StallLayer {
    fn default() -> Self {
        Self { notice_after: Duration::from_secs(15), first_token: None, mid_answer: None }
    }
}

impl StallLayer {
    fn limit(&self, model: &ModelInfo, answering: bool) -> Duration {
        let (set, remote, local) =
            if answering { (self.mid_answer, 120, 240) } else { (self.first_token, 300, 900) };
        set.unwrap_or(Duration::from_secs(if model.local { local } else { remote }))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Waiting,
    Thinking,
    Answering,
}

async fn within<T>(
    time: Duration,
    mut timer: Pin<&mut Sleep>,
    work: impl Future<Output = T> + Unpin,
) -> Option<T> {
    let Some(deadline) = Instant::now().checked_add(time) else { return Some(work.await) };
    timer.as_mut().reset(deadline);
    match select(work, timer).await {
        Either::Left((value, _)) => Some(value),
        Either::Right(_) => None,
    }
}

impl tower::Layer<ModelService> for StallLayer {
    type Service = ModelService;

    fn layer(&self, inner: ModelService) -> ModelService {
        let limits = self.clone();
        super::service(move |call| {
            let limits = limits.clone();
            let model = call.model.clone();
            let mut stream = super::call(&inner, call);
            Box::pin(async_stream::try_stream! {
                let id = &model.info().id;
                // Putting off one timer costs far less than setting one for each token.
                let mut timer = pin!(sleep(limits.notice_after));
                let mut phase = Phase::Waiting;
                loop {
                    let limit = limits.limit(model.info(), phase == Phase::Answering);
                    let quiet = limits.notice_after.min(limit);
                    let mut next = within(quiet, timer.as_mut(), stream.next()).await;
                    if next.is_none() && quiet < limit {
                        yield ModelEvent::Notice(format!(
                            "{id} has sent nothing for {} s; waiting up to {} s",
                            quiet.as_secs(),
                            limit.as_secs(),
                        ));
                        next = within(limit - quiet, timer.as_mut(), stream.next()).await;
                    }
                    let stalled = || {
                        let message = format!("{id} sent nothing for {} s", limit.as_secs());
                        ModelError::new(ModelErrorKind::Stalled, message)
                    };
                    let Some(event) = next.ok_or_else(stalled)?.transpose()? else { return };
                    phase = match event {
                        ModelEvent::Progress(_) | ModelEvent::Notice(_) => phase,
                        ModelEvent::Thinking => Phase::Thinking,
                        ModelEvent::Reasoning(_) if phase == Phase::Thinking => phase,
                        _ => Phase::Answering,
                    };
                    yield event;
                }
            })
        })
    }
}
