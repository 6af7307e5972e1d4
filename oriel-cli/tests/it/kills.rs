//! `kill -9` at seeded random moments of a turn that edits and runs commands. `ORIEL_TEST_KILLS` sets how many.

use std::fs::{self, File};
use std::time::{Duration, Instant};

use ai_testkit::{HttpReply, MockServer};
use serde_json::{Value, json};

use crate::support::{Scene, done, shell};

const FILES: usize = 12;
const ROUNDS: usize = 3;
const PROMPT: &str = "PROMPT: count up";

/// Large enough that a torn write would show.
fn contents(round: usize) -> String {
    format!("round {round}\n{}", "filler\n".repeat(2000))
}

/// Each round runs a command, says something, and takes every file to the next round in one change set.
fn reply(body: &Value) -> HttpReply {
    let messages = body["messages"].as_array().unwrap();
    let step = messages.iter().filter(|message| message["role"] == "tool").count();
    let round = step / 2;
    if body.to_string().contains("Carry on") || round == ROUNDS {
        return done();
    } else if step % 2 == 0 {
        return shell(&format!(
            "cd work; for f in {round}-*; do mv $f moved-$f; echo more >> kept; done; rm -r {round}; ln -s kept {round}; echo ran"
        ));
    }
    let update =
        |file| format!("*** Update File: {file}.txt\n-round {round}\n+round {}\n", round + 1);
    let updates: String = (0..FILES).map(update).collect();
    let patch =
        format!("*** Begin Patch\n{updates}*** Add File: new/{round}.txt\n+x\n*** End Patch");
    let function =
        json!({ "name": "apply_patch", "arguments": json!({ "patch": patch }).to_string() });
    let words = (0..40).map(|word| json!({ "content": format!("r{round}w{word} ") }));
    let call =
        json!({ "tool_calls": [{ "index": 0, "id": format!("c{step}"), "function": function }] });
    HttpReply::deltas(words.chain([call]), Some("tool_calls")).split(|| 300)
}

fn scene() -> Scene {
    let scene = Scene::with_server(MockServer::from_fn(|request| reply(&request.json())));
    (0..FILES).for_each(|file| scene.write(&format!("{file}.txt"), contents(0)));
    for round in 0..ROUNDS {
        (0..4).for_each(|file| {
            scene.write(&format!("work/{round}-{file}"), format!("{round} {file}"))
        });
        scene.write(&format!("work/{round}/inner"), "inner");
    }
    scene.write("work/kept", "kept\n");
    scene
}

/// Gives the events that the run had shown.
fn run_for(scene: &Scene, approval: &str, time: Option<Duration>) -> Vec<Value> {
    let output = scene.work.with_file_name("shown");
    let mut command = scene.command(&["run", "--json", "--approval", approval, PROMPT]);
    let mut child = command.stdout(File::create(&output).unwrap()).spawn().unwrap();
    if let Some(time) = time {
        std::thread::sleep(time);
        child.kill().unwrap();
    }
    child.wait().unwrap();
    fs::read_to_string(output)
        .unwrap()
        .lines()
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect()
}

/// Gives what the kill had hit.
fn check(scene: &Scene, shown: &[Value], seed: u64) -> &'static str {
    let original = self::scene().files();
    let resumed = scene.oriel(&["run", "--continue", "Carry on"]);
    if shown.is_empty() && resumed.stderr.contains("no session to continue") {
        assert_eq!(scene.files(), original, "seed {seed}");
        return "before a session";
    }
    assert_eq!(
        (resumed.status, &*resumed.stdout),
        (Some(0), "Done.\n"),
        "seed {seed}: {resumed:?}"
    );

    let sent = scene.sent().join("\n");
    let is = |event: &Value, kind: &str| event["type"] == kind;
    assert!(shown.is_empty() || sent.contains(PROMPT), "seed {seed}");
    for event in shown.iter().filter(|it| is(it, "text") || is(it, "tool_finished")) {
        assert!(
            sent.contains(event["text"].as_str().unwrap().trim()),
            "seed {seed}: {event} is lost"
        );
    }

    // A command may be cut anywhere, so only the rewind can be checked for what it did.
    let edited = |scene: &Scene| {
        let mut files = scene.files();
        files.retain(|path, _| !path.starts_with("work"));
        files
    };
    let files = edited(scene);
    let round = (0..=ROUNDS)
        .find(|round| files[std::path::Path::new("0.txt")] == contents(*round).as_bytes());
    let round = round.unwrap_or_else(|| panic!("seed {seed}: 0.txt is torn"));
    let expected = self::scene();
    (0..FILES).for_each(|file| expected.write(&format!("{file}.txt"), contents(round)));
    (0..round).for_each(|round| expected.write(&format!("new/{round}.txt"), "x\n"));
    assert!(
        files == edited(&expected),
        "seed {seed}: round {round} is half made: {:?}",
        files.keys()
    );
    let is_edit = |pair: &&[Value]| pair[0]["cause"] == "edit" && is(&pair[1], "changes_finished");
    assert!(round >= shown.windows(2).filter(is_edit).count(), "seed {seed}");

    let rewound = scene.oriel(&["run", "--continue", "/rewind 1"]);
    assert!(rewound.status == Some(0) && scene.files() == original, "seed {seed}: {rewound:?}");
    match shown.last() {
        _ if resumed.stderr.contains("taken back") => "inside a change set",
        _ if resumed.stderr.contains("during a command") => "inside a command",
        Some(last) if is(last, "turn_finished") => "after the turn",
        _ => "elsewhere in the turn",
    }
}

#[test]
fn a_killed_turn_resumes_with_all_that_was_shown_and_no_half_made_edit() {
    let count = std::env::var("ORIEL_TEST_KILLS").map_or(8, |count| count.parse().unwrap());
    let (whole, start) = (scene(), Instant::now());
    let shown = run_for(&whole, "auto", None);
    let length = start.elapsed();
    assert_eq!(fs::read_to_string(whole.work.join("0.txt")).unwrap(), contents(ROUNDS));
    assert_eq!(check(&whole, &shown, 0), "after the turn");

    let mut hits = std::collections::BTreeMap::<_, u32>::new();
    let (mut seed, mut in_time) = (0, 0);
    while in_time < count {
        seed += 1;
        let scene = scene();
        let approval = if seed % 2 == 0 { "auto" } else { "yolo" };
        let shown =
            run_for(&scene, approval, Some(length.mul_f64(fastrand::Rng::with_seed(seed).f64())));
        let hit = check(&scene, &shown, seed);
        in_time += u32::from(hit != "after the turn");
        *hits.entry(hit).or_default() += 1;
    }
    println!("{hits:?}");
}
