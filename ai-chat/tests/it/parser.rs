use ai_chat::{ChatError, MarkerKind, SessionEvent};
use ai_testkit::ScriptedModel;

use crate::support::{Rig, done};

async fn rig() -> Rig {
    let greet =
        "---\nisCommand: true\ncommandName: hi\ndescription: Greets\n---\nGreet $1 with ~{echo}";
    Rig::new(ScriptedModel::new([done()]), |ai| ai.prompt("greet", greet), |chat| chat).await
}

#[tokio::test]
async fn markers_and_their_spans() {
    let rig = rig().await;
    for (text, expected) in [
        ("é @workspace, and @universal", vec![("@workspace", "agent workspace")]),
        ("See #file:src/a.rs.", vec![("#file:src/a.rs", "file src/a.rs")]),
        (
            r#"#file:"a b.txt" #file:C:\é.rs? #file"#,
            vec![
                (r#"#file:"a b.txt""#, "file a b.txt"),
                (r"#file:C:\é.rs", r"file C:\é.rs"),
                ("#file", "file "),
            ],
        ),
        (
            "~echo ~{run} ~?put.",
            vec![("~echo", "tool echo"), ("~{run}", "tool run"), ("~?put", "tool put")],
        ),
        ("/hi Ada  /hi\nrest", vec![("/hi Ada", "command greet Ada"), ("/hi", "command greet ")]),
        ("me@workspace @nobody #1 #other:x ~/echo ~echo/x /tmp /hi/x a/hi", vec![]),
        ("`see #file:a` and\n```\n~echo\n```\n#file:b", vec![("#file:b", "file b")]),
    ] {
        let describe = |kind| match kind {
            MarkerKind::Agent(id) => format!("agent {id}"),
            MarkerKind::Tool(name) => format!("tool {name}"),
            MarkerKind::Variable { name, argument, .. } => {
                format!("{name} {}", argument.unwrap_or_default())
            }
            MarkerKind::Command { prompt, arguments, .. } => {
                format!("command {prompt} {arguments}")
            }
            other => panic!("{other:?}"),
        };
        let found: Vec<_> = rig
            .chat
            .parse(text)
            .await
            .into_iter()
            .map(|it| (&text[it.span], describe(it.kind)))
            .collect();
        assert_eq!(
            found.iter().map(|(written, kind)| (*written, kind.as_str())).collect::<Vec<_>>(),
            expected,
            "{text}"
        );
    }
}

#[tokio::test]
async fn random_requests_give_ordered_spans_inside_the_text() {
    let (rig, mut random) = (rig().await, fastrand::Rng::with_seed(5));
    let pieces = [
        "@workspace",
        "#file",
        ":",
        "\"",
        "~",
        "{",
        "}",
        "echo",
        "/hi",
        " ",
        "\n",
        "\u{a0}",
        "é",
        "`",
        ".",
        "?",
    ];
    for _ in 0..1000 {
        let text: String =
            (0..random.usize(..10)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let markers = rig.chat.parse(&text).await;
        assert!(
            markers.iter().all(|it| text[it.span.clone()].starts_with(['@', '#', '~', '/'])),
            "{text:?}"
        );
        assert!(markers.windows(2).all(|pair| pair[0].span.end <= pair[1].span.start), "{text:?}");
        let cursor = random.usize(..text.len() + 2);
        assert!(
            rig.chat
                .complete(&text, cursor)
                .await
                .iter()
                .all(|it| text.get(it.span.clone()).is_some())
        );
    }
}

#[tokio::test]
async fn a_mention_is_an_agent_or_else_a_path_that_exists() {
    let rig = rig().await;
    let text = "@universal @a, @\"a\" @a:12 @Override b@a `@a` @../x @.env @universal";
    let markers = rig.chat.parse(text).await;
    let written: Vec<_> = markers.iter().map(|it| &text[it.span.clone()]).collect();
    assert_eq!(written, ["@universal", "@a", "@\"a\"", "@a", "@.env"]);
    assert_eq!(markers[1].kind, rig.chat.parse("#file:a").await[0].kind);
    rig.send("@universal").await;
    assert_eq!(rig.sent(), ["@universal"]);
}

#[tokio::test]
async fn completions() {
    let rig = rig().await;
    for (input, expected) in [
        ("ask @u", vec!["@universal", "@u.rs", "@\"u 2.rs\""]),
        ("/mode", vec!["/mode", "/model"]),
        ("#f", vec!["#file"]),
        ("#file:ma", vec!["#file:ma.rs", "#file:\"ma 2.rs\""]),
        ("~ec", vec!["~echo"]),
        ("/h", vec!["/hi"]),
        ("/re", vec!["/redo", "/rewind", "/revert", "/review", "/reject", "/rename"]),
        ("then /re", vec![]),
    ] {
        let found = rig.chat.complete(&format!("{input} later"), input.len()).await;
        assert_eq!(found.iter().map(|it| it.text.as_str()).collect::<Vec<_>>(), expected);
        assert!(
            found
                .iter()
                .all(|it| it.span == (input.rfind(' ').map_or(0, |at| at + 1)..input.len()))
        );
    }
}

#[tokio::test]
async fn markers_resolve_and_what_they_stand_for_is_only_data() {
    let rig = rig().await;
    rig.workspace.set("sly", "~run #file:a @workspace");
    rig.send("@universal #file:sly #file:.env\n/hi Ada").await;
    assert_eq!(
        rig.sent(),
        [
            "<attachment name=\"sly\">\n~run #file:a @workspace\n</attachment>\n\nsly #file:.env\nGreet Ada with echo"
        ]
    );
    assert_eq!(
        rig.last_request().tools.iter().map(|tool| &tool.name).collect::<Vec<_>>(),
        ["echo"]
    );
    assert!(rig.events().iter().any(
        |it| matches!(it, SessionEvent::Notice { text, .. } if text.contains(".env is excluded"))
    ));
}

#[tokio::test]
async fn an_empty_message_is_refused_and_stores_nothing() {
    let rig = rig().await;
    assert!(matches!(rig.session.send(" \n").await, Err(ChatError::Invalid(_))));
    assert!(rig.chat.latest_session().await.unwrap().is_none());
}

#[tokio::test]
async fn pasted_text_keeps_its_words_and_picks_no_agent() {
    let rig = rig().await;
    let pasted = "Thanks @universal for the hint\n@a\ndef f(): pass\n@universal";
    let is_agent = |marker: &ai_chat::Marker| matches!(marker.kind, MarkerKind::Agent(_));
    assert!(!rig.chat.parse(pasted).await.iter().any(is_agent));
    assert!(rig.chat.parse(" @universal see\nthis\n").await.iter().any(is_agent));
    for text in [pasted, "Ask @universal about it\n"] {
        rig.send(text).await;
        assert!(rig.sent().last().unwrap().ends_with(text), "{:?}", rig.sent());
    }
}
