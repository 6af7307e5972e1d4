use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ai_chat::{
    ChatError, ChatService, Outcome, Session, SessionEvent, SessionFilter, SessionId, StoreError,
};
use ai_core::{Ai, Message, ModelInfo};
use ai_history::JournalStore;
use ai_testkit::{MemoryWorkspace, ScriptedModel, Step};
use tempfile::{TempDir, tempdir};

/// What one process has. Its model answers `Hang` with half a reply, and all else with `Réponse`.
struct Process {
    chat: ChatService,
    model: Arc<ScriptedModel>,
}

impl Process {
    fn start(folder: &Path) -> Self {
        let model = ScriptedModel::from_fn(ModelInfo::new("test/m"), |request| {
            match request.messages.last() {
                Some(last) if last.text() == "Hang" => Step::text("Half").then_hang(),
                _ => Step::text("Réponse"),
            }
        });
        let ai = ai_chat::register(Ai::builder()).model(model.clone()).build();
        Self {
            chat: ChatService::builder(ai).store(Arc::new(JournalStore::new(folder))).build(),
            model,
        }
    }

    async fn send(&self, session: &Session, text: &str) -> Vec<String> {
        assert_eq!(session.send(text).await.unwrap().finish().await.outcome, Outcome::Done);
        self.model.requests().pop().unwrap().messages.iter().map(Message::text).collect()
    }
}

/// A store with one session of one turn.
async fn stored() -> (TempDir, SessionId, PathBuf) {
    let folder = tempdir().unwrap();
    let process = Process::start(folder.path());
    let session = process.chat.new_session().await.unwrap();
    process.send(&session, "One").await;
    let path = JournalStore::new(folder.path()).journal_path(session.id());
    (folder, session.id().clone(), path)
}

async fn resume(folder: &Path, id: &SessionId, text: &str) -> (Session, Vec<String>) {
    let process = Process::start(folder);
    let session = process.chat.open_session(id).await.unwrap();
    let sent = process.send(&session, text).await;
    (session, sent)
}

fn notices(session: &Session) -> usize {
    session
        .records()
        .iter()
        .filter(|record| matches!(record.event, SessionEvent::Notice { .. }))
        .count()
}

#[tokio::test]
async fn two_processes_take_turns_and_each_sees_the_others() {
    let (folder, id, _) = stored().await;
    let (a, b) = (Process::start(folder.path()), Process::start(folder.path()));
    let (in_a, in_b) =
        (a.chat.open_session(&id).await.unwrap(), b.chat.open_session(&id).await.unwrap());
    let mut turn = in_a.send("Hang").await.unwrap();
    while turn.next().await.unwrap().text().is_none() {}

    assert!(matches!(in_b.send("Two").await, Err(ChatError::Store(StoreError::Busy(_)))));
    assert!(matches!(b.chat.delete_session(&id).await, Err(ChatError::Store(StoreError::Busy(_)))));
    in_b.leave_message("Left").await.unwrap();
    turn.cancel();
    turn.finish().await;

    let sent = b.send(&in_b, "Two").await;
    assert!(
        sent[..4] == ["One", "Réponse", "Hang", "Half"] && sent[4].ends_with("Two\n\nLeft"),
        "{sent:?}"
    );
    assert_eq!(a.send(&in_a, "Three").await[4..], [&sent[4], "Réponse", "Three"]);
}

#[tokio::test]
async fn a_journal_torn_at_any_byte_loses_nothing_before_it() {
    let (folder, id, path) = stored().await;
    let whole = fs::read(&path).unwrap();
    let text = String::from_utf8(whole.clone()).unwrap();
    let answer = text.find("Réponse").unwrap();
    let answer_end = answer + text[answer..].find('\n').unwrap();
    for length in (answer - 30..answer_end + 20).chain([whole.len() - 1]) {
        fs::write(&path, &whole[..length]).unwrap();
        let (session, sent) = resume(folder.path(), &id, "Two").await;
        assert_eq!(
            sent.iter().any(|text| text == "Réponse"),
            length >= answer_end,
            "cut at {length}"
        );
        assert!(sent[0].starts_with("One") && notices(&session) == 0, "cut at {length}");
        assert!(fs::read(&path).unwrap().starts_with(&whole[..length]), "it is only appended to");
        assert_eq!(resume(folder.path(), &id, "Three").await.1.len(), sent.len() + 2);
    }
}

#[tokio::test]
async fn unknown_kinds_and_fields_are_passed_over_and_damage_is_reported() {
    let (folder, id, path) = stored().await;
    let text =
        fs::read_to_string(&path).unwrap().replace(r#""turn":1"#, r#""turn":1,"later":true"#);
    let later = format!("\u{feff}{text}{{\"type\":\"from_the_future\",\"time\":1}}\n")
        .replace('\n', "\r\n");
    for (contents, damaged) in
        [(later, 0), (format!("{text}\0\0garbage\n"), 1), (text.replacen('{', "?", 1), 1)]
    {
        fs::write(&path, contents).unwrap();
        let (session, sent) = resume(folder.path(), &id, "Two").await;
        assert_eq!(
            (sent, notices(&session)),
            (vec!["One".into(), "Réponse".into(), "Two".into()], damaged)
        );
    }
}

#[tokio::test]
async fn a_newer_format_is_refused_and_left_untouched() {
    let (folder, id, path) = stored().await;
    let newer =
        fs::read_to_string(&path).unwrap().replacen(r#""version":2"#, r#""version":3"#, 1) + "torn";
    fs::write(&path, &newer).unwrap();
    let chat = Process::start(folder.path()).chat;
    assert!(chat.open_session(&id).await.unwrap_err().to_string().contains("newer Oriel"));
    assert_eq!(chat.list_sessions(&SessionFilter::default()).await.unwrap().len(), 1);
    assert_eq!(fs::read_to_string(&path).unwrap(), newer);
}

#[tokio::test]
async fn sessions_are_listed_by_workspace_and_deleted_whole() {
    let (folder, id, path) = stored().await;
    let ai = ai_chat::register(Ai::builder())
        .model(ScriptedModel::new([]))
        .workspace(MemoryWorkspace::new([("a", "")]));
    let elsewhere =
        ChatService::builder(ai.build()).store(Arc::new(JournalStore::new(folder.path()))).build();
    elsewhere.new_session().await.unwrap().send("Other\nlines").await.unwrap().finish().await;
    fs::File::options()
        .write(true)
        .open(&path)
        .unwrap()
        .set_modified(std::time::UNIX_EPOCH)
        .unwrap();

    let process = Process::start(folder.path());
    let all = process.chat.list_sessions(&SessionFilter::default()).await.unwrap();
    assert_eq!(all.iter().map(|it| it.header.title.as_str()).collect::<Vec<_>>(), ["Other", "One"]);
    let session = process.chat.latest_session().await.unwrap().unwrap();
    assert_eq!(session.id(), &id);

    elsewhere.delete_session(&id).await.unwrap();
    assert!(!path.parent().unwrap().exists());
    assert!(matches!(session.send("Gone?").await, Err(ChatError::Store(StoreError::NotFound(_)))));
    assert!("../x".parse::<SessionId>().is_err());
}

#[cfg(unix)]
#[tokio::test]
async fn a_session_is_private_to_the_user() {
    use std::os::unix::fs::PermissionsExt;
    let (_folder, _, path) = stored().await;
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&path), mode(path.parent().unwrap())), (0o600, 0o700));
}

#[tokio::test]
async fn the_list_has_every_session_in_order_whatever_was_done_to_the_folder() {
    let folder = tempdir().unwrap();
    let store = folder.path().join("sessions");
    let process = Process::start(&store);
    let titles = async |limit| {
        let mut filter = SessionFilter::default();
        filter.limit = limit;
        let listed = process.chat.list_sessions(&filter).await.unwrap();
        listed.into_iter().map(|it| it.header.title).collect::<Vec<_>>()
    };
    let mut sessions = Vec::new();
    for number in 0..40 {
        sessions.push(process.chat.new_session().await.unwrap());
        process.send(&sessions[number], &number.to_string()).await;
    }
    std::thread::sleep(std::time::Duration::from_millis(20));
    process.send(&sessions[0], "Again").await;
    assert_eq!((titles(Some(1)).await, titles(None).await.len()), (vec!["0".to_owned()], 40));

    fs::create_dir(store.join("copied")).unwrap();
    fs::copy(
        store.join(sessions[7].id().as_str()).join("journal.jsonl"),
        store.join("copied/journal.jsonl"),
    )
    .unwrap();
    process.send(&process.chat.new_session().await.unwrap(), "New").await;
    assert_eq!(titles(None).await.len(), 42);
    fs::remove_file(store.join(".recent/log")).unwrap();
    process.send(&sessions[1], "Again").await;
    assert_eq!(titles(None).await.len(), 42);
    process.chat.delete_session(sessions[2].id()).await.unwrap();
    assert_eq!(titles(None).await.len(), 41);
}
