//! What the chat looks like.

use ai_testkit::HttpReply;
use serde_json::json;

use crate::screen::Screen;
use crate::support::{Scene, done, shell};

const ANSWER: &str = "## Result\n\nIt is `x`, see [docs](https://d.test).\n\n1. 日本語のとても長い文章がここに続きます\n\
    1. two\n   - deep\n\n| Name | Size |\n|---|--:|\n| 世界 | 1 |\n| a rather long name here | 22 |\n\n```json\n{\"a\": 1}\n```";

fn in_pieces(text: &str) -> HttpReply {
    HttpReply::deltas(text.chars().map(|it| json!({ "content": it })), Some("stop")).split(|| 200)
}

fn answer(columns: u16, no_color: bool) -> (Vec<String>, String) {
    let scene = Scene::new([in_pieces(ANSWER)]);
    let mut command = scene.command(&[]);
    command.envs(no_color.then_some(("NO_COLOR", "1")));
    let screen = Screen::start(&command, columns, 12);
    screen.send("Go").settle_on("1 step");
    let rows = screen.rows().into_iter().skip_while(|row| row != "› Go").skip(2);
    (rows.take_while(|row| !row.starts_with("1 step")).collect(), screen.bytes())
}

#[test]
fn markdown_is_laid_out_for_the_width_with_wide_characters() {
    let (rows, bytes) = answer(28, false);
    let expected = [
        "Result",
        "",
        "It is x, see docs",
        "(https://d.test).",
        "",
        "1. 日本語のとても長い文章が",
        "   ここに続きます",
        "2. two",
        "   ◦ deep",
        "",
        "Name                  │ Size",
        "──────────────────────┼─────",
        "世界                  │    1",
        "──────────────────────┼─────",
        "a rather long name    │   22",
        "here                  │",
        "",
        "  {\"a\": 1}",
        "",
    ];
    assert_eq!(rows, expected);
    assert_eq!(bytes.contains("\x1b[33m1\x1b[0m"), cfg!(feature = "highlight"));
    assert!(!bytes.contains("\x1b[?1049h"));
}

#[test]
fn without_colour_or_room_nothing_is_lost() {
    let (rows, bytes) = answer(16, true);
    assert!(
        rows.join(" ").contains("It is `x`") && rows.join(" ").contains("Name: 世界 Size: 1"),
        "{rows:?}"
    );
    let styles = bytes.split("\x1b[").filter(|it| {
        it.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';').starts_with('m')
    });
    assert_eq!(styles.count(), 0);
}

#[test]
fn control_sequences_are_shown_and_not_obeyed() {
    let evil = "a\x1b]0;title\x07\x1b[2J\u{9b}31m\u{202e}b";
    let thought = json!({ "reasoning_content": format!("hidden {evil}") });
    let scene = Scene::new([
        shell(&format!(": ; printf 'x\\033[2Jy\\a' # {evil}")),
        HttpReply::deltas(
            [thought, json!({ "content": format!("{evil}\n```\n{evil}\n```\n&#27;[2J") })],
            Some("stop"),
        ),
    ]);
    let screen = Screen::start(&scene.command(&[]), 100, 60);
    screen.send("Go").wait_for("Allow this?");
    assert!(!screen.press("y").settle_on("Reasoning, 2 words").contains("hidden"));
    let shown = screen.press("\x0f").wait_for("hidden");
    assert!(shown.contains("a\\u{1b}]0;title") && shown.contains("│ xy\n"), "{shown}");
    assert!(
        !["\x07", "\x1b]", "\x1b[2J", "\u{9b}", "\u{202e}"]
            .iter()
            .any(|it| screen.bytes().contains(it))
    );
}

#[test]
fn the_cursor_follows_wide_characters_and_a_resize_leaves_no_copy() {
    let scene = Scene::new([done()]);
    let screen = Screen::start(&scene.command(&[]), 60, 20);
    screen.press("日本e\u{301}x\x1b[D\x7f").wait_for("› 日本x");
    assert_eq!(screen.cursor_column(), 6);
    for columns in [30, 2, 90] {
        let drawn = screen.bytes().len();
        screen.resize(columns, 20);
        while screen.bytes().len() == drawn {
            std::thread::yield_now();
        }
    }
    screen.press("\r").settle_on("Done.");
    assert_eq!(screen.rows().iter().filter(|row| row.contains("approval ask")).count(), 1);
}

#[test]
fn a_long_answer_is_written_once_and_a_long_session_shows_its_end() {
    let lines = (0..20_000).map(|number| json!({ "content": format!("w{number}{}", if number % 10 == 9 { "\n\n" } else { " " }) }));
    let scene = Scene::new(
        std::iter::repeat_with(done).take(7).chain([HttpReply::deltas(lines, Some("stop"))]),
    );
    scene.with_input(&[], (1..=7).map(|number| format!("Question {number}\n")).collect::<String>());
    let screen = Screen::start(&scene.command(&["--continue"]), 100, 50);
    let shown = screen.wait_for("2 earlier turn(s)");
    assert!(shown.contains("Question 3") && !shown.contains("Question 2"), "{shown}");

    screen.send("Talk").settle_on("w19999");
    let rows = screen.rows();
    let words = rows
        .iter()
        .flat_map(|row| row.split(' '))
        .filter_map(|word| word.strip_prefix('w')?.parse::<u32>().ok());
    assert!(words.eq(0..20_000));
}
