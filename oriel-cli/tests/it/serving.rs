//! `oriel serve`, with real clients.

use std::io::{BufRead, BufReader};
use std::path::Path;

use ai_testkit::HttpReply;

use crate::support::{ORIEL, Scene, finish, read, variable};

#[test]
fn a_process_with_no_key_uses_the_hosts_model() {
    let scene = Scene::listing(&["mock"], [read("a.txt"), HttpReply::text("It says INSIDE-A.")]);
    let mut host = scene.command(&["serve", "--port", "0"]).spawn().unwrap();
    let mut lines = BufReader::new(host.stderr.take().unwrap()).lines().map(Result::unwrap);
    let hint = lines.find(|line| line.contains("OPENAI_API_KEY")).unwrap();
    let variables = hint.split(' ').filter_map(|word| word.split_once('='));

    let ran = finish(scene.bare(ORIEL).envs(variables).args(["run", "Read it"]).spawn().unwrap());
    assert_eq!(ran.stdout, "It says INSIDE-A.\n", "{ran:?}");
    assert_eq!(
        scene.server.requests().pop().unwrap().header("authorization"),
        Some("Bearer sk-test-key")
    );

    rustix::process::kill_process(
        rustix::process::Pid::from_child(&host),
        rustix::process::Signal::INT,
    )
    .unwrap();
    let served = finish(host);
    assert!(
        served.status == Some(0) && served.stdout.starts_with("http://127.0.0.1:"),
        "{served:?}"
    );
    assert_eq!(scene.oriel(&["history", "--agent", "gateway", "--json"]).stdout.lines().count(), 2);
}

#[test]
#[ignore = "needs Chromium and npm packages"]
fn the_page_works_in_chromium() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/browser");
    // Node 20 expands no pattern itself.
    let tests = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let tests = tests.filter(|path| path.to_string_lossy().ends_with(".test.mjs"));
    let mut node = std::process::Command::new("node");
    node.args(["--test", "--test-concurrency=1"]).args(tests).env("ORIEL", ORIEL);
    let output =
        node.env("NODE_PATH", variable("ORIEL_TEST_NPM") + "/node_modules").output().unwrap();
    let printed = [output.stdout, output.stderr].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&printed));
}
