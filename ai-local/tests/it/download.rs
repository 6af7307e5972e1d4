use std::fs;

use ai_core::ModelErrorKind::*;
use ai_core::{ModelEvent, Provider};
use ai_local::LocalProvider;
use futures::StreamExt;

use crate::hub::{Fault, Hub, REPOSITORY, SHARD};
use crate::tiny::{Tiny, WINDOW};
use crate::{ask, assert_fails, events, notices, request, try_ask};

fn setup(faults: &[Fault]) -> (Tiny, Hub) {
    let tiny = Tiny::random();
    let hub = Hub::serving(&tiny);
    hub.state().faults = faults.to_vec();
    (tiny, hub)
}

#[tokio::test]
async fn nothing_happens_before_the_stream_is_polled() {
    let (tiny, hub) = setup(&[]);
    let provider = LocalProvider::new(hub.options.clone());
    let model = provider.model("smollm3-3b").await.unwrap();
    let info = model.info();
    assert_eq!((info.id.as_str(), info.small, info.local), ("local/smollm3-3b", true, true));
    assert_eq!(info.context_window, Some(65_536));
    drop(model.stream(request("Hi", 1).into()));
    assert!(hub.state().requests.is_empty() && !tiny.cache().exists());
}

#[tokio::test]
async fn the_size_is_announced_and_only_the_quantised_model_is_kept() {
    let (tiny, hub) = setup(&[]);
    let files = fs::read_dir(tiny.folder()).unwrap();
    let size: u64 = files.map(|file| file.unwrap().metadata().unwrap().len()).sum();
    let mut events = events(&hub.model().await, &request("Hi", 1)).await;
    events.retain(|event| *event != ModelEvent::Working);

    let announced = format!("({} kB)", size.div_ceil(1000));
    assert!(
        matches!(&events[0], ModelEvent::Notice(text) if text.contains(&announced)),
        "{events:?}"
    );
    let completed: Vec<_> = (events.iter())
        .filter_map(|event| if let ModelEvent::Progress(step) = event { Some(step) } else { None })
        .filter(|step| step.done == step.total)
        .collect();
    assert!(completed[0].label.starts_with("Downloading") && completed[0].total == size);
    assert!(completed[1].label.starts_with("Quantising"));
    let mut kept: Vec<_> =
        fs::read_dir(tiny.cached()).unwrap().map(|f| f.unwrap().file_name()).collect();
    kept.sort();
    assert_eq!(kept, ["lock", "model.bin"]);
}

#[tokio::test]
async fn a_cached_model_needs_no_network() {
    let (_tiny, mut hub) = setup(&[]);
    let first = ask(&hub.model().await, &request("Hi", 8)).await;
    hub.state().requests.clear();
    for offline in [false, true] {
        hub.options.offline = offline;
        let model = hub.model().await;
        assert_eq!(model.info().context_window, Some(WINDOW));
        assert_eq!(ask(&model, &request("Hi", 8)).await, first);
    }
    assert!(hub.state().requests.is_empty());
}

#[tokio::test]
async fn offline_mode_downloads_nothing() {
    let (_tiny, mut hub) = setup(&[]);
    hub.options.offline = true;
    assert_fails(try_ask(&hub.model().await, &request("Hi", 1)).await, Setup, "offline");
    assert!(hub.state().requests.is_empty());
}

#[tokio::test]
async fn a_cut_download_resumes_at_once_and_in_the_next_run() {
    let (_tiny, hub) = setup(&[Fault::CutAfter(1000), Fault::CutAfter(500), Fault::CutAfter(0)]);
    assert_fails(try_ask(&hub.model().await, &request("Hi", 1)).await, Incomplete, "resumes");
    assert!(notices(&hub.model().await).await.starts_with("Resuming"));
    assert_eq!(hub.shard_starts(), [0, 1000, 1500, 1500]);
}

#[tokio::test]
async fn a_server_that_cannot_resume_starts_over() {
    let (_tiny, hub) = setup(&[Fault::CutAfter(1000), Fault::IgnoreRange]);
    ask(&hub.model().await, &request("Hi", 1)).await;
    assert_eq!(hub.shard_starts(), [0, 1000]);
}

#[tokio::test]
async fn a_corrupt_download_is_thrown_away() {
    let (_tiny, hub) = setup(&[Fault::FlipByte]);
    let model = hub.model().await;
    assert_fails(try_ask(&model, &request("Hi", 1)).await, BadReply, SHARD);
    ask(&model, &request("Hi", 1)).await;
    assert_eq!(hub.shard_starts(), [0, 0]);
}

#[tokio::test]
async fn a_second_process_waits_and_takes_over_from_one_that_is_cancelled() {
    let (_tiny, hub) = setup(&[Fault::HangAfter(1000)]);
    let mut first = hub.model().await.stream(request("Hi", 1).into());
    first.next().await.unwrap().unwrap();
    while hub.shard_starts().is_empty() {
        tokio::task::yield_now().await;
    }
    let mut second = hub.model().await.stream(request("Hi", 1).into());
    let waiting = loop {
        if let ModelEvent::Notice(text) = second.next().await.unwrap().unwrap() {
            break text;
        }
    };
    assert!(waiting.contains("another process"), "{waiting}");
    drop(first);
    ai_core::Reply::collect(second).await.unwrap();
}

#[tokio::test]
async fn processes_that_start_together_download_once() {
    let (_tiny, hub) = setup(&[]);
    let (one, other, request) = (hub.model().await, hub.model().await, request("Hi", 4));
    let (one, other) = tokio::join!(ask(&one, &request), ask(&other, &request));
    assert_eq!(one, other);
    assert_eq!(hub.shard_starts(), [0]);
}

#[tokio::test]
async fn the_token_goes_to_the_hub_alone() {
    let (_tiny, mut hub) = setup(&[]);
    hub.options.hub_token = Some("secret".to_owned());
    ask(&hub.model().await, &request("Hi", 1)).await;
    for request in &hub.state().requests {
        let expected = request.path.contains(REPOSITORY).then_some("Bearer secret");
        assert_eq!(request.authorization.as_deref(), expected, "{}", request.path);
    }
    assert!(!format!("{:?}", hub.options).contains("secret"));
}

#[tokio::test]
async fn an_unsupported_model_is_refused_before_its_weights_are_fetched() {
    let tiny = Tiny::random();
    tiny.configure("model_type", "mamba".into());
    let hub = Hub::serving(&tiny);
    assert_fails(try_ask(&hub.model().await, &request("Hi", 1)).await, Unsupported, "mamba");
    assert!(hub.shard_starts().is_empty());
}

#[tokio::test]
async fn unknown_models_are_named() {
    let (tiny, hub) = setup(&[]);
    let provider = LocalProvider::new(hub.options.clone());
    for name in ["smollm9", "a/b/c", "a/..", "a/b?c", &format!("{}-not", tiny.name())] {
        assert_fails(provider.model(name).await, UnknownModel, "smollm2-1.7b");
    }
    let model = provider.model("someone/else").await.unwrap();
    assert_fails(try_ask(&model, &request("Hi", 1)).await, UnknownModel, "someone/else");
}

#[tokio::test]
async fn a_hub_that_hangs_up_is_unreachable() {
    let (_tiny, mut hub) = setup(&[]);
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    hub.options.hub_url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    assert_fails(try_ask(&hub.model().await, &request("Hi", 1)).await, Unreachable, "network");
}
