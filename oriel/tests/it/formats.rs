//! What users have stored with a release opens, whole, in every later one.

use std::fs;
use std::path::{Path, PathBuf};

use oriel::ai::Digest;
use oriel::chat::{Outcome, RecordedExchange};
use oriel::history::Recording;
use oriel::{Environment, Settings};
use serde_json::{Value, json};

use crate::support::{Place, done, say};

const SESSION: &str = "inzg1y8hnzhq";

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1").join(name)
}

fn copy(from: &Path, to: &Path) {
    if from.is_file() {
        return fs::write(to, fs::read(from).unwrap()).unwrap();
    }
    fs::create_dir_all(to).unwrap();
    fs::read_dir(from).unwrap().flatten().for_each(|it| copy(&it.path(), &to.join(it.file_name())));
}

/// The workspace is as the session left it.
fn place() -> Place {
    let place = Place::new(&[("a.txt", "two\n"), ("new/b.txt", "bé\n")]);
    copy(&fixture(""), &place.home());
    place
}

/// Later versions may know more, but nothing less.
fn holds(now: &Value, stored: &Value) -> bool {
    match (now, stored) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().all(|(key, it)| holds(&now[key], it))
        }
        (Value::Array(now), Value::Array(stored)) => {
            now.len() == stored.len() && now.iter().zip(stored).all(|(now, it)| holds(now, it))
        }
        _ => now == stored,
    }
}

fn lines(name: &str) -> Vec<Value> {
    let text = fs::read_to_string(fixture(name)).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[tokio::test]
async fn every_field_of_a_journal_of_format_1_is_read() {
    let place = place();
    let oriel = place.oriel().await;
    for id in [SESSION, "rest"] {
        let session = oriel.chat().find_session(id).await.unwrap();
        let mut stored = lines(&format!("sessions/{id}/journal.jsonl"));
        assert!(holds(
            &stored.remove(0),
            &json!({ "version": 1, "title": session.header().title })
        ));
        assert_eq!(session.records().len(), stored.len());
        for (record, line) in session.records().iter().zip(stored) {
            assert!(holds(&json!(record), &line), "{line}");
        }
    }
}

#[tokio::test]
async fn a_session_of_format_1_goes_on_and_is_rewound() {
    let place = place();
    let (oriel, _, model) = place.scripted([done()]).await;
    let session = oriel.chat().find_session(SESSION).await.unwrap();
    assert_eq!(session.reviews().await.unwrap()[0].path, "new/b.txt");
    assert_eq!(say(&session, "Again").await, Outcome::Done);
    let sent: String = model.requests()[0].messages.iter().map(|it| it.text()).collect();
    assert!(sent.contains("went from one to two") && sent.contains("Last."), "{sent}");

    session.rewind(1).await.unwrap();
    assert_eq!(fs::read_to_string(place.work.join("a.txt")).unwrap(), "one\n");
    assert!(!place.work.join("new").exists());
}

#[tokio::test]
async fn a_history_and_an_export_of_format_1_give_every_request_and_reply() {
    let place = place();
    let (oriel, stored) = (place.oriel().await, lines(&format!("history/{SESSION}.jsonl")));
    let exported = Recording::from_json(&fs::read(fixture("export.json")).unwrap()).unwrap();
    let (history, exported) = (oriel.history().unwrap(), exported.exchanges());
    assert_eq!((history.list(&Default::default()).await.unwrap().len(), exported.len()), (16, 16));

    let mut pieces = Vec::new();
    for exchange in exported {
        let whole = json!(history.get(&exchange.id()).await.unwrap());
        assert_eq!(whole, json!(exchange));
        let is_its =
            |line: &&Value| exchange.id() == format!("{SESSION}.{}", line["reply"]["number"]);
        assert!(holds(&whole["reply"], &stored.iter().find(is_its).unwrap()["reply"]["reply"]));
        pieces.extend(whole["request"]["messages"].as_array().unwrap().clone());
        pieces.extend([whole["request"]["system"].clone(), whole["request"]["tools"].clone()]);
    }
    for piece in stored.iter().filter_map(|line| line.get("piece")) {
        assert!(pieces.iter().any(|now| holds(now, &piece["value"])), "{piece}");
    }
}

#[tokio::test]
async fn settings_and_trust_of_format_1_hold() {
    let place = place();
    place.write(".oriel/config.toml", "approvals.allow = [\"cargo test\"]\n");
    let name = Digest::of(place.work.as_os_str().as_encoded_bytes());
    let digest = "68da8c2d2e3c6ec2db908be50c551542937e1b06afeb879866420cd0e358b9c7";
    place
        .write(&format!("../home/trusted/{name}"), format!("{digest}\n{}\n", place.work.display()));
    let oriel = place.oriel().await;
    assert_eq!(oriel.settings().warnings(), [""; 0]);
    assert!(oriel.settings().is_trusted());
    assert_eq!(oriel.settings().entries().len(), 82);
}

#[tokio::test]
async fn settings_of_a_newer_format_are_refused_and_left_alone() {
    let place = Place::new(&[]);
    let (oriel, newer) = (place.oriel().await, "# Mine\nversion = 2\napprovals.mode = \"yolo\"\n");
    place.write("../home/config.toml", newer);
    let environment = Environment::from_iter([("ORIEL_HOME", place.home())]);
    let error = Settings::load(environment, &place.work).await.unwrap_err().to_string();
    assert!(
        error.contains("config.toml:2: these settings are of format 2")
            && error.contains("upgrade"),
        "{error}"
    );
    assert!(oriel.save_agent_choice("terminal", oriel::AgentChoice::Enabled(false)).await.is_err());
    assert_eq!(fs::read_to_string(place.home().join("config.toml")).unwrap(), newer);
}

#[cfg(unix)]
#[tokio::test]
async fn a_session_of_format_2_is_read_whole_and_its_commands_are_undone() {
    let place = Place::new(&[("a.txt", "two\n"), ("new/b.bin", "\0b")]);
    std::os::unix::fs::symlink("a.txt", place.work.join("link")).unwrap();
    copy(&fixture("../format-2"), &place.home());
    let session = place.oriel().await.chat().find_session("commands").await.unwrap();
    let stored = lines("../format-2/sessions/commands/journal.jsonl");
    assert_eq!(session.records().len(), stored.len() - 1);
    for (record, line) in session.records().iter().zip(&stored[1..]) {
        assert!(holds(&json!(record), line), "{line}");
    }

    assert_eq!(session.undo().await.unwrap().files, ["a.txt", "gone/big.txt", "link", "new/b.bin"]);
    assert_eq!(
        fs::read_to_string(place.work.join("gone/big.txt")).unwrap(),
        "row\n".repeat(100_000)
    );
    assert_eq!(fs::read_to_string(place.work.join("a.txt")).unwrap(), "one\n");
    assert!(!place.work.join("new").exists() && !place.work.join("link").is_symlink());
}
