//! The chat, used as a person would.

use std::fs;

use ai_testkit::HttpReply;
use rustix::process::Signal;
use serde_json::json;

use crate::screen::{ENTER, ESC, Screen, UP};
use crate::support::{ORIEL, Scene, done, edit, shell};

fn chat(scene: &Scene, arguments: &[&str]) -> Screen {
    Screen::start(&scene.command(arguments), 80, 40)
}

fn a_txt(scene: &Scene) -> String {
    fs::read_to_string(scene.work.join("a.txt")).unwrap()
}

#[test]
fn ask_approve_reject_stop_come_back_and_edit_a_prompt() {
    let stalls = |text| HttpReply::partial_text(text).then_stall();
    let scene = Scene::new([
        edit("a.txt", "-A", "-B"),
        edit("a.txt", "-B", "-C"),
        stalls("So **far**"),
        stalls("Cut short"),
        done(),
    ]);
    let screen = chat(&scene, &[]);
    screen.send("Change it");
    let asked = screen.wait_for("Allow this?");
    assert!(asked.contains("1 - INSIDE-A\n    1 + INSIDE-B"), "{asked}");
    // A command is no answer, so the question stays.
    screen
        .send("/approval")
        .wait_until("both", |it| it.contains("› /approval") && it.contains("Press a key"));
    screen.press("y").wait_for("+ INSIDE-C");
    // Its first letter is also the key for "always".
    screen.send("actually B is fine").wait_for("So far");
    assert_eq!(a_txt(&scene), "INSIDE-B\n");
    assert!(scene.sent()[4].ends_with("said: actually B is fine"));

    screen.send("/undo").wait_for("waits for the end");
    screen
        .press(ESC)
        .wait_until("the command back", |it| it.contains("Stopped") && it.contains("› /undo"));
    screen.send("\x15Go on").wait_for("Cut short");
    screen.signal(Signal::KILL);
    drop(screen);

    let mut screen = chat(&scene, &["--continue"]);
    let shown = screen.settle_on("interrupted");
    assert!(
        ["› Change it", "+ INSIDE-B", "So far", "Cut short"].iter().all(|it| shown.contains(it)),
        "{shown}"
    );
    scene.write(".prompts/workspace-system.prompttemplate", "Answer in Latin.");
    let shown = screen.send("Finish").settle_on("Done.");
    assert_eq!(shown.matches("interrupted").count(), 1, "{shown}");
    assert_eq!(
        scene.server.requests().pop().unwrap().json()["messages"][0]["content"],
        "Answer in Latin."
    );
    screen.press("\x04").wait_for("oriel --session");
    assert_eq!(screen.end(), Some(0));
}

#[test]
fn typing_steers_a_turn_and_cannot_answer_for_the_user() {
    let scene = Scene::new([
        shell("echo waiting; : ; until [ -e go ]; do sleep 0.02; done"),
        edit("a.txt", "-A", "-B"),
        done(),
    ]);
    let screen = chat(&scene, &[]);
    screen.send("Start").wait_for("Allow this?");
    screen.press("y").wait_for("│ waiting");
    screen.send("Mind the tests").wait_for("for the next step: Mind the tests");
    screen.press("half typed").wait_for("› half typed");
    scene.write("go", "");
    screen.wait_for("Allow this?");
    assert_eq!(scene.sent().last().unwrap(), "Mind the tests");
    // Neither Enter, nor a key that is taken back, nor a paste answers. What was half typed is kept.
    screen.press("\ra\x7f\r\x1b[200~y\x1b[201~").wait_for("› y");
    screen.press(ESC).press("n").wait_for("Done.");
    screen.wait_for("› half typed");
    assert_eq!(a_txt(&scene), "INSIDE-A\n");
}

#[test]
fn a_question_takes_one_key_or_words_and_stopping_leaves_it_unanswered() {
    let ask = |text| {
        HttpReply::call("ask_user", &json!({ "question": text, "options": ["Red", "Blue"] }))
    };
    let scene = Scene::new([ask("First?"), ask("Second?"), ask("Third?"), done()]);
    let screen = chat(&scene, &[]);
    screen.send("Paint").wait_for("First?\n\nYour answer:\n  1  Red");
    screen.press("2").wait_for("Second?\n\nYour answer:");
    screen.send("1 or 2").wait_for("Third?\n\nYour answer:");
    screen.press("\x03").settle_on("Stopped");
    screen.send("Well").settle_on("Done.");
    let sent = scene.sent();
    assert_eq!([&sent[2], &sent[4]], ["The user answered: Blue", "The user answered: 1 or 2"]);
    assert!(sent[6].contains("interrupted"), "{sent:?}");
}

#[test]
fn edits_are_reviewed_by_the_hunk() {
    let scene = Scene::new([
        edit("a.txt", "top", "TOP"),
        edit("a.txt", "mid", "MID"),
        edit("a.txt", "end", "END"),
        done(),
    ]);
    let text = ["top\n", "mid\n", "end\n"].join(&"same\n".repeat(9));
    scene.write("a.txt", &text);
    let screen = chat(&scene, &["--approval", "auto"]);
    screen.send("Shout").settle_on("1 to /review");
    screen.send("/review").wait_for("3 left");
    screen.press("s").wait_for("2 left");
    screen.press("n").wait_for("1 left");
    screen.press("y").settle_on("Accepted");
    screen.send("/review").wait_for("1 left");
    screen
        .press("y")
        .wait_until("no review", |it| !it.contains("to /review") && !it.contains("1 left"));
    assert_eq!(a_txt(&scene), text.replace("top", "TOP").replace("end", "END"));
}

#[test]
fn the_input_box_edits_pastes_completes_and_remembers() {
    let scene = Scene::new([done(), HttpReply::text("Second."), HttpReply::text("Third.")]);
    scene.write("src/my notes.md", "NOTES");
    scene.write("../shot 1.png", b"\x89PNG....");
    let mut screen = chat(&scene, &[]);
    screen
        .press("wrong\x17one\ntwo\\\r\x1b[200~three\r\n/exit\x1b[201~")
        .wait_for("› one\n  two\n  three\n  /exit");
    screen.press(ENTER).settle_on("Done.");
    assert_eq!(scene.sent(), ["one\ntwo\nthree\n/exit"]);

    screen.press("/und").wait_for("▸ /undo");
    screen.press("\x15see @not").wait_for("▸ @\"src/my notes.md\"");
    screen.press("\tand a.t\t").wait_for("and a.txt");
    screen.press(ENTER).settle_on("Second.");
    assert!(
        scene.sent()[2].contains("NOTES")
            && scene.sent()[2].ends_with("see src/my notes.md and a.txt ")
    );

    let dropped = scene.work.with_file_name("shot\\ 1.png");
    screen.send(&format!("{} what is it", dropped.display())).settle_on("Third.");
    let body = scene.server.requests().pop().unwrap().json();
    assert_eq!(
        body["messages"][5]["content"][0]["image_url"]["url"],
        "data:image/png;base64,iVBORy4uLi4="
    );
    screen.press("\x03\x03");
    assert_eq!(screen.end(), Some(0));

    // A new session knows the messages of the last, once it has read them.
    let screen = chat(&scene, &[]);
    screen.send("/sessions").wait_for("Which session?");
    screen.press(ESC).settle_on("approval ask");
    screen.press(&UP.repeat(2)).wait_for("what is it");
}

#[test]
fn pickers_change_the_model_and_the_session() {
    let scene = Scene::listing(&["mock", "other"], [HttpReply::text("First answer"), done()]);
    let screen = chat(&scene, &[]);
    screen.send("The old topic").settle_on("context 110");
    screen.send("/clear").wait_until("a clear screen", |it| !it.contains("First answer"));
    screen.send("/model").wait_for("openai/other");
    screen.send("oth").settle_on("openai/other · mode default");
    screen.press("\x1b[Z").wait_for("mode plan");
    screen.send("/sessions").wait_for("▸ The old topic");
    screen.press(ENTER).settle_on("First answer");
    screen.send("More").settle_on("Done.");
    let body = scene.server.requests().pop().unwrap().json();
    assert_eq!(
        (&body["model"], &body["messages"][2]["content"]),
        (&json!("other"), &json!("First answer"))
    );
    screen.send("/udno").wait_for("did you mean /undo?");
    screen.press("\x15").send("/help").wait_for("Shift-Tab");
}

#[test]
fn a_signal_ends_the_turn_and_gives_the_terminal_back() {
    let scene = Scene::new([HttpReply::partial_text("Half").then_stall()]);
    let mut screen = chat(&scene, &[]);
    screen.send("Go").wait_for("Half");
    screen.signal(Signal::TERM);
    assert_eq!(screen.end(), Some(130));
    assert!(scene.oriel(&["sessions", "show"]).stdout.contains("cancelled"));
}

#[test]
fn a_first_start_offers_the_choice_and_goes_on_to_the_chat() {
    let scene = Scene::with_server(ai_testkit::MockServer::from_fn(|request| {
        match request.header("authorization") {
            None => HttpReply::json(401, &serde_json::json!({})),
            _ if request.body.is_empty() => {
                HttpReply::json(200, &serde_json::json!({ "data": [{ "id": "coder" }] }))
            }
            _ => HttpReply::text("Hello there"),
        }
    }));
    let screen = Screen::spawn(&scene.bare(ORIEL), 120, 40);
    screen
        .answer("to leave:", "2")
        .answer("11434:", &scene.server.url())
        .answer("shown):", "the-pasted-key");
    screen.wait_for("›");
    screen.send("Hi").settle_on("Hello there");
    assert!(screen.bytes().contains("Paste a key") && !screen.bytes().contains("pasted-key"));
    assert_eq!(screen.bytes().contains("6.2 GB"), cfg!(feature = "local"));
    assert!(!Screen::start(&scene.bare(ORIEL), 80, 24).bytes().contains("No provider"));
    assert!(!chat(&scene, &[]).wait_for("›").contains("No provider"));
    assert!(scene.oriel(&["completions", "bash"]).stdout.contains("--approval"));
}

#[test]
fn the_plain_chat_edits_pastes_and_recalls_lines() {
    let scene = Scene::new([HttpReply::text("First."), HttpReply::text("Second.")]);
    let mut command = scene.command(&[]);
    let mut piped = std::process::Command::new("sh");
    piped.args(["-c", "\"$0\" | cat", ORIEL]).current_dir(&scene.work).env_clear();
    piped.envs(
        command
            .env("PATH", "/usr/bin:/bin")
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    let mut screen = Screen::spawn(&piped, 80, 40);
    screen.answer("\n>", "wrong\x17né\x01o\x05\x1b[200~\rtwo\x1b[201~");
    screen.after("First.").answer("\n>", &format!("{UP}!"));
    screen.after("Second.").answer("\n>", "/exit");
    assert_eq!(scene.sent(), ["oné\ntwo", "First.", "oné\ntwo!"]);
    assert_eq!(screen.end(), Some(0));
}

#[test]
fn a_suggested_command_is_edited_and_run() {
    let scene = Scene::new([HttpReply::text(r#"{"commands":["touch made"]}"#)]);
    let mut screen = Screen::spawn(&scene.command(&["suggest", "make a file"]), 80, 40);
    screen.answer("to leave:", "e1").answer("$ touch made", "-too");
    screen.after("1  touch made-too").answer("to leave:", "r1");
    assert_eq!(screen.end(), Some(0));
    assert!(scene.work.join("made-too").exists());
}

#[test]
fn a_first_message_a_shell_line_the_editor_and_a_plan() {
    let plan = HttpReply::call(
        "update_plan",
        &json!({ "steps": [{ "step": "Do it", "status": "pending" }] }),
    );
    let scene =
        Scene::new([HttpReply::text("First answer"), plan, HttpReply::text("Planned"), done()]);
    let mut command = scene.command(&["--mode", "plan", "@workspace Hello there"]);
    command.env("EDITOR", r#"sh -c 'echo "Type now"; read -r more; echo " $more" >> "$0"'"#);
    let screen = Screen::start(&command, 80, 40);
    screen.wait_for("First answer");
    screen.settle_on("@workspace · openai/mock");
    screen.send("!echo $((6 * 7))").settle_on("42");
    screen.press("Plan\x07").after("Type now").press("this\n").wait_for("Plan this");
    screen.press(ENTER).wait_for("Carry out the plan?");
    screen.send("carry").settle_on("Done.");
    let sent = scene.sent().join("\n");
    assert!(
        ["\n42\n", "Plan this", "Carry out the plan, one step"].iter().all(|it| sent.contains(it)),
        "{sent}"
    );
}

#[test]
fn a_shell_line_shows_its_output_as_it_comes_and_keeps_it_when_stopped() {
    let scene = Scene::new([done()]);
    let screen = Screen::start(&scene.command(&[]), 80, 40);
    screen.wait_for("Ask anything");
    screen.send("!echo $((6 * 7))nd; sleep 600").wait_for("42nd");
    screen.press("\x03").settle_on("stopped\n");
    screen.send("Why?").settle_on("Done.");
    screen.wait_for("42nd");
    let sent = scene.sent().join("\n");
    assert!(sent.contains("stopped by the user\n42nd\n") && sent.ends_with("\nWhy?"), "{sent}");
}
