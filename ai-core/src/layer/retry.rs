use std::time::Duration;

use futures::StreamExt;

use super::ModelService;
use crate::{ModelError, ModelEvent};

/// Tries again after a failure that may pass, also in the middle of a reply.
///
/// Each new attempt is announced by [`ModelEvent::Retrying`], so a consumer can drop what it has.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RetryLayer {
    /// Attempts after the first. The default is 4.
    pub retries: u32,
    /// The first wait, which then doubles. The default is half a second.
    pub first_delay: Duration,
    /// A provider that asks for a longer wait than this is given up on. The default is two minutes.
    pub longest_delay: Duration,
}

impl Default for RetryLayer {
    fn default() -> Self {
        Self {
            retries: 4,
            first_delay: Duration::from_millis(500),
            longest_delay: Duration::from_secs(120),
        }
    }
}

impl RetryLayer {
    /// How long to wait after `failures` earlier failures and now `error`, or why not to.
    pub(crate) fn delay(&self, error: &ModelError, failures: u32) -> Result<Duration, ModelError> {
        match error.retry_after() {
            _ if !error.should_retry() => Err(error.clone()),
            Some(wait) if wait > self.longest_delay || failures >= self.retries => {
                let seconds = wait.as_secs();
                let remedy = format!("Try again in {seconds} s as it asks, or use another model.");
                Err(error.clone().with_remedy(remedy))
            }
            _ if failures >= self.retries => Err(error.clone()),
            asked => {
                let backoff = self.first_delay.saturating_mul(2_u32.saturating_pow(failures));
                // Jitter keeps sessions that failed together from coming back together.
                let backoff = backoff.min(self.longest_delay).mul_f64(0.75 + fastrand::f64() / 4.0);
                Ok(asked.unwrap_or_default().max(backoff))
            }
        }
    }
}

impl tower::Layer<ModelService> for RetryLayer {
    type Service = ModelService;

    fn layer(&self, inner: ModelService) -> ModelService {
        let policy = self.clone();
        super::service(move |call| {
            let inner = inner.clone();
            let policy = policy.clone();
            Box::pin(async_stream::try_stream! {
                for failures in 0.. {
                    let mut attempt = super::call(&inner, call.clone());
                    let error = loop {
                        match attempt.next().await {
                            Some(Ok(event @ ModelEvent::Finished(_))) => {
                                // Frees the concurrency permit even if nobody polls again.
                                drop(attempt);
                                yield event;
                                return;
                            }
                            Some(Ok(event)) => yield event,
                            Some(Err(error)) => break error,
                            None => break ModelError::incomplete(),
                        }
                    };
                    drop(attempt);
                    let delay = policy.delay(&error, failures)?;
                    yield ModelEvent::Retrying { error, delay };
                    tokio::time::sleep(delay).await;
                }
            })
        })
    }
}
