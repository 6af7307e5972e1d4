use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use ai_chat::RecordedExchange;
use ai_core::layer::RetryLayer;
use ai_core::{
    Ai, Caller, Message, ModelErrorKind, ModelEvent, ModelInfo, ModelRequest, Price, Reply,
};
use ai_history::{ExchangeStatus, History, HistoryFilter, HistoryOptions};
use ai_testkit::{ScriptedModel, Step};
use futures::StreamExt;

/// As a new process would have it.
fn open(folder: &Path) -> (History, Ai) {
    let mut options = HistoryOptions::new(folder.join("history"));
    options.cache = Some(folder.join("cache"));
    let (history, mut info, mut retry) =
        (History::new(options), ModelInfo::new("test/m"), RetryLayer::default());
    let price: &mut Price = info.price.insert(Price::default());
    (price.input, price.output, retry.retries, retry.first_delay) = (2.0, 10.0, 1, Duration::ZERO);
    let model =
        ScriptedModel::from_fn(info, |request| match &*request.messages.last().unwrap().text() {
            "fail" => Step::text("Ha").then_fail(ModelErrorKind::Server),
            "hang" => Step::text("Half").then_hang(),
            _ => Step::text("Pong").and_usage(1000, 100),
        });
    (history.clone(), Ai::builder().model(model).retry(retry).layer(history).build())
}

fn request(agent: &str, session: Option<&str>, texts: &[&str]) -> ModelRequest {
    let mut request = ModelRequest::default();
    (request.system, request.caller) =
        ("A system prompt. ".repeat(100), Caller::new(agent, "chat"));
    (request.messages, request.caller.session) =
        (texts.iter().copied().map(Message::user).collect(), session.map(str::to_owned));
    request
}

async fn ask(ai: &Ai, request: ModelRequest) {
    _ = Reply::collect(ai.models().get("default").await.unwrap().stream(Arc::new(request))).await;
}

fn filter(change: impl FnOnce(&mut HistoryFilter)) -> HistoryFilter {
    let mut filter = HistoryFilter::default();
    change(&mut filter);
    filter
}

async fn previews(history: &History, filter: HistoryFilter) -> Vec<String> {
    history.list(&filter).await.unwrap().into_iter().map(|it| it.preview).collect()
}

async fn found(history: &History, query: &str, filter: HistoryFilter) -> Vec<String> {
    history
        .search(query, &filter)
        .await
        .unwrap()
        .into_iter()
        .map(|it| it.exchange.preview)
        .collect()
}

fn all_bytes(folder: &Path) -> Vec<u8> {
    let read = |path: &Path| {
        if path.is_dir() { all_bytes(path) } else { fs::read(path).unwrap_or_default() }
    };
    fs::read_dir(folder).unwrap().flat_map(|entry| read(&entry.unwrap().path())).collect()
}

/// Three exchanges, each at a time of its own.
async fn filled(folder: &Path) -> (History, Ai) {
    let (history, ai) = open(folder);
    for (agent, session, texts) in [
        ("a", Some("s1"), &["zebrafish tank"][..]),
        ("a", Some("s1"), &["zebrafish tank", "Größe 登录"]),
        ("b", None, &["tank"]),
    ] {
        ask(&ai, request(agent, session, texts)).await;
        std::thread::sleep(Duration::from_millis(2));
    }
    (history, ai)
}

#[tokio::test]
async fn every_attempt_is_recorded_however_it_ends() {
    let folder = tempfile::tempdir().unwrap();
    let (history, ai) = open(folder.path());
    ask(&ai, request("a", Some("s1"), &["ping"])).await;
    ask(&ai, request("a", Some("s1"), &["fail"])).await;
    let mut hanging = ai.models().get("default").await.unwrap().stream(Arc::new(request(
        "a",
        Some("s1"),
        &["hang"],
    )));
    hanging.next().await;
    assert_eq!(history.get("s1").await.unwrap().summary().status, ExchangeStatus::Open);
    drop(hanging);

    let listed = history.list(&HistoryFilter::default()).await.unwrap();
    let statuses: Vec<_> = listed.iter().map(|it| it.status.name()).collect();
    assert_eq!(statuses, ["cancelled", "failed", "failed", "done"]);
    assert_eq!(
        (listed[3].cost, listed[3].usage.unwrap().cached_tokens, listed[0].usage),
        (Some(0.003), None, None)
    );
    let (failed, cancelled) =
        (history.get("s1.2").await.unwrap(), history.get("s1.4").await.unwrap());
    assert_eq!(
        (failed.ending().unwrap().unwrap_err().kind(), &*cancelled.reply().message.text),
        (ModelErrorKind::Server, "Half")
    );
    let total = &history.usage(&HistoryFilter::default()).await.unwrap()[0];
    assert_eq!((total.requests, total.failed, total.uncounted, total.cost), (4, 2, 3, Some(0.003)));
}

#[tokio::test]
async fn storage_grows_with_the_conversation_across_processes_and_each_request_reads_back_whole() {
    let folder = tempfile::tempdir().unwrap();
    let texts: Vec<_> = (0..200).map(|step| format!("{step} {}", "word ".repeat(200))).collect();
    let (texts, mut sizes): (Vec<_>, _) = (texts.iter().map(String::as_str).collect(), Vec::new());
    for start in (0..200).step_by(20) {
        let (history, ai) = open(folder.path());
        for end in start + 1..=start + 20 {
            ask(&ai, request("a", Some("s1"), &texts[..end])).await;
        }
        history.flush().await;
        sizes.push(fs::metadata(folder.path().join("history/s1.jsonl")).unwrap().len());
    }
    assert!(sizes[9] - sizes[8] < sizes[0] && sizes[9] < 500_000, "{sizes:?}");
    for number in [1, 21, 200] {
        assert_eq!(
            open(folder.path()).0.get(&format!("s1.{number}")).await.unwrap().request(),
            request("a", Some("s1"), &texts[..number])
        );
    }
}

#[tokio::test]
async fn lists_and_searches_are_the_same_whatever_becomes_of_the_caches() {
    let folder = tempfile::tempdir().unwrap();
    let ((history, ai), cache) = (filled(folder.path()).await, folder.path().join("cache"));
    let second = history.get("s1.2").await.unwrap().summary().time;
    let spoil = |bytes: &[u8]| {
        let folders = fs::read_dir(&cache)
            .into_iter()
            .flatten()
            .flat_map(|it| fs::read_dir(it.unwrap().path()))
            .flatten();
        folders.for_each(|file| _ = fs::write(file.unwrap().path(), bytes));
    };
    for state in ["new", "warm", "garbage", "emptied", "deleted", "unwritable"] {
        match state {
            "garbage" => spoil(&[0xa5; 5000]),
            "emptied" => spoil(b""),
            "deleted" => _ = fs::remove_dir_all(&cache),
            "unwritable" => _ = (fs::remove_dir_all(&cache), fs::write(&cache, "")),
            _ => {}
        }
        assert_eq!(
            previews(&history, filter(|_| {})).await,
            ["tank", "Größe 登录", "zebrafish tank"],
            "{state}"
        );
        assert_eq!(
            previews(&history, filter(|it| (it.agent, it.limit) = (Some("a".into()), Some(1))))
                .await,
            ["Größe 登录"]
        );
        assert_eq!(
            previews(
                &history,
                filter(|it| (it.since, it.until) = (Some(second), Some(second + 1)))
            )
            .await,
            ["Größe 登录"]
        );
        assert_eq!(previews(&history, filter(|it| it.model = Some("other".into()))).await, [""; 0]);
        assert_eq!(
            found(&history, "TANK", filter(|it| it.model = Some("m".into()))).await,
            ["tank", "zebrafish tank"],
            "{state}"
        );
        assert_eq!(
            found(&history, "tank", filter(|it| it.session = "s1".parse().ok())).await,
            ["zebrafish tank"]
        );
        assert_eq!(found(&history, "\"größe\" +登:(pong", filter(|_| {})).await, ["Größe 登录"]);
        assert_eq!(found(&history, "system", filter(|_| {})).await, [""; 0]);
    }
    fs::remove_file(&cache).unwrap();
    for text in ["tank two", "tank three"] {
        ask(&ai, request("a", Some("s1"), &[text])).await;
        assert_eq!(
            (
                &*previews(&history, filter(|_| {})).await[0],
                &*found(&history, "tank", filter(|_| {})).await[0]
            ),
            (text, text)
        );
    }
    assert_eq!(
        (
            previews(&history, filter(|_| {})).await.len(),
            found(&history, "tank", filter(|_| {})).await.len()
        ),
        (5, 4)
    );
}

#[tokio::test]
async fn what_is_cleared_is_in_no_file_and_the_rest_stays_whole() {
    let folder = tempfile::tempdir().unwrap();
    let (history, ai) = filled(folder.path()).await;
    ask(&ai, request("c", Some("s1"), &["zebrafish tank", "quokka"])).await;
    let holds =
        |word: &str| all_bytes(folder.path()).windows(word.len()).any(|it| it == word.as_bytes());
    for (word, meant, count) in [
        ("quokka", filter(|it| it.agent = Some("c".into())), 1),
        ("zebrafish", filter(|it| it.session = "s1".parse().ok()), 2),
    ] {
        assert_eq!(
            history.get("s1.2").await.unwrap().request().messages[0].text(),
            "zebrafish tank"
        );
        assert!(
            found(&history, word, filter(|_| {})).await.len() == 1
                && previews(&history, filter(|_| {})).await.len() > 1
                && holds(word)
        );
        assert_eq!((history.clear(&meant).await.unwrap(), holds(word)), (count, false));
    }
    ask(&ai, request("a", Some("s1"), &["zebrafish tank"])).await;
    assert_eq!(
        history.get("s1").await.unwrap().request(),
        request("a", Some("s1"), &["zebrafish tank"])
    );
}

#[tokio::test]
async fn old_records_expire() {
    let folder = tempfile::tempdir().unwrap();
    let (history, _) = filled(folder.path()).await;
    assert_eq!(
        found(&history, "tank", filter(|_| {})).await.len()
            + previews(&history, filter(|_| {})).await.len(),
        5
    );
    let file =
        fs::File::options().write(true).open(folder.path().join("history/s1.jsonl")).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(91 * 24 * 3600)).unwrap();
    drop(file);
    history.prune().await.unwrap();
    assert_eq!(
        (previews(&history, filter(|_| {})).await, found(&history, "tank", filter(|_| {})).await),
        (vec!["tank".to_owned()], vec!["tank".to_owned()])
    );
}

#[tokio::test]
async fn a_torn_line_costs_only_itself_and_a_newer_file_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    filled(folder.path()).await.0.flush().await;
    let path = folder.path().join("history/s1.jsonl");
    let bytes = fs::read(&path).unwrap();
    fs::write(&path, &bytes[..bytes.len() - 10]).unwrap();
    let (history, ai) = open(folder.path());
    ask(&ai, request("a", Some("s1"), &["more"])).await;
    let listed = history.list(&filter(|it| it.session = "s1".parse().ok())).await.unwrap();
    assert_eq!(
        listed.iter().map(|it| it.status.name()).collect::<Vec<_>>(),
        ["done", "open", "done"]
    );

    fs::write(&path, "{\"oriel_history\":{\"version\":2}}\n").unwrap();
    ask(&ai, request("a", Some("s1"), &["more"])).await;
    assert!(history.get("s1").await.unwrap_err().to_string().contains("newer Oriel"));
    assert_eq!(fs::read_to_string(&path).unwrap().lines().count(), 1);
}

#[tokio::test]
async fn a_history_that_cannot_be_written_fails_no_request_and_says_so_once() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("history"), "").unwrap();
    let ((history, ai), mut notices) = (open(folder.path()), 0);
    for _ in 0..3 {
        let events: Vec<_> = ai
            .models()
            .get("default")
            .await
            .unwrap()
            .stream(Arc::new(request("a", None, &["ping"])))
            .collect()
            .await;
        assert!(matches!(events.last(), Some(Ok(ModelEvent::Finished(_)))));
        notices += events.iter().filter(|it| matches!(it, Ok(ModelEvent::Notice(text)) if text.contains("missing from the history"))).count();
        history.flush().await;
    }
    assert_eq!(notices, 1);
}
