//! The clock is paused in these tests, so the waits are exact and take no time.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use ai_core::layer::{self, ConcurrencyLayer, ModelService};
use ai_core::{
    Ai, AiBuilder, ModelError, ModelErrorKind as Kind, ModelEvent, ModelInfo, ModelRequest,
    ModelStream, Reply,
};
use ai_testkit::{ScriptedModel, Step};
use futures::StreamExt;
use tokio::time::{Instant, timeout};

async fn start(ai: &Ai) -> ModelStream {
    ai.models().get("default").await.unwrap().stream(ModelRequest::new("", "hi").into())
}

fn with(steps: impl IntoIterator<Item = Step>) -> AiBuilder {
    Ai::builder().model(ScriptedModel::new(steps))
}

fn limited(seconds: u64) -> Step {
    let error = ModelError::new(Kind::RateLimited, "slow down");
    Step::default().then_fail_with(error.with_retry_after(Some(Duration::from_secs(seconds))))
}

#[tokio::test(start_paused = true)]
async fn a_cut_reply_is_replaced_not_continued() {
    let ai =
        with([Step::text("Half an ").then_fail(Kind::Incomplete), Step::text("Whole.")]).build();
    assert_eq!(Reply::collect(start(&ai).await).await.unwrap().message.text, "Whole.");
}

#[tokio::test(start_paused = true)]
async fn retries_are_bounded_and_only_for_what_may_pass() {
    for (kind, requests) in
        [(Kind::Server, 5), (Kind::BadKey, 1), (Kind::Overflow, 1), (Kind::Truncated, 1)]
    {
        let model = ScriptedModel::new(vec![Step::error(kind); 9]);
        let ai = Ai::builder().model(model.clone()).build();
        assert_eq!(Reply::collect(start(&ai).await).await.unwrap_err().kind(), kind);
        assert_eq!(model.requests().len(), requests);
    }
}

#[tokio::test(start_paused = true)]
async fn retry_after_is_honoured_up_to_a_limit() {
    let (began, ai) =
        (Instant::now(), with([limited(12), Step::text("ok"), limited(3600)]).build());
    Reply::collect(start(&ai).await).await.unwrap();
    assert_eq!(began.elapsed().as_secs(), 12);
    let error = Reply::collect(start(&ai).await).await.unwrap_err();
    assert!(error.remedy().contains("3600 s") && began.elapsed().as_secs() == 12, "{error}");
}

#[tokio::test(start_paused = true)]
async fn silence_is_told_and_then_given_up_on() {
    for (local, first, limit) in
        [(false, Step::text("a"), 120), (true, Step::text("a"), 240), (false, Step::default(), 300)]
    {
        let mut info = ModelInfo::new("p/m");
        info.local = local;
        let ai = Ai::builder()
            .model(ScriptedModel::with_info(info, [first.then_hang(), Step::text("b")]))
            .build();
        let (began, mut stream, mut times) = (Instant::now(), start(&ai).await, Vec::new());
        while let Some(event) = stream.next().await {
            match event.unwrap() {
                ModelEvent::Notice(_) => times.push(began.elapsed().as_secs()),
                ModelEvent::Retrying { error, .. } if error.kind() == Kind::Stalled => {
                    times.push(began.elapsed().as_secs())
                }
                _ => {}
            }
        }
        assert_eq!(times, [15, limit]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_permit_lasts_as_long_as_the_stream() {
    let ai = with([Step::text("a").then_hang(), Step::text("b")])
        .concurrency(ConcurrencyLayer::new(NonZeroUsize::MIN))
        .build();
    let (mut first, mut second) = (start(&ai).await, start(&ai).await);
    first.next().await;
    assert!(
        timeout(Duration::from_secs(3600), second.next()).await.is_err(),
        "waiting for a permit is no stall"
    );
    drop(first);
    assert_eq!(Reply::collect(second).await.unwrap().message.text, "b");
}

#[tokio::test(start_paused = true)]
async fn an_embedders_layer_sees_each_attempt() {
    let attempts = Arc::new(AtomicUsize::new(0));
    let counter = attempts.clone();
    let counting = tower::layer::layer_fn(move |inner: ModelService| {
        let counter = counter.clone();
        layer::service(move |call| {
            counter.fetch_add(1, Ordering::Relaxed);
            layer::call(&inner, call)
        })
    });
    let ai = with([Step::error(Kind::Server), Step::text("ok")]).layer(counting).build();
    Reply::collect(start(&ai).await).await.unwrap();
    assert_eq!(attempts.load(Ordering::Relaxed), 2);
}

#[tokio::test(start_paused = true)]
async fn a_model_that_is_thinking_gets_as_long_as_before_its_first_token() {
    let thinking =
        Step::text("Hm").and(ModelEvent::Thinking).and(ModelEvent::Reasoning("So".into()));
    for (step, seconds) in [(thinking.clone(), 300), (thinking.and(ModelEvent::Working), 120)] {
        let mut retry = layer::RetryLayer::default();
        retry.retries = 0;
        let ai = with([step.then_hang()]).retry(retry).build();
        let began = Instant::now();
        assert_eq!(Reply::collect(start(&ai).await).await.unwrap_err().kind(), Kind::Stalled);
        assert_eq!(began.elapsed().as_secs(), seconds);
    }
}
