use ai_chat::{Answer, ApprovalMode, ChatError};
use serde_json::json;

use crate::rewind::{editing, lines};
use crate::support::Rig;

/// Each file under review, with the lines that each of its hunks adds.
async fn pending(rig: &Rig) -> Vec<String> {
    let added =
        |hunk: &String| hunk.lines().filter(|line| line.starts_with('+')).collect::<String>();
    let reviews = rig.session.reviews().await.unwrap();
    reviews
        .iter()
        .map(|it| {
            format!("{} {}", it.path, it.hunks.iter().map(added).collect::<Vec<_>>().join(" "))
        })
        .collect()
}

#[tokio::test]
async fn hunks_are_accepted_and_rejected_one_by_one_across_restarts() {
    let mut rig =
        editing([json!({ "a": lines(&[(1, "x"), (10, "y"), (20, "z")]), "new": "n\n" })]).await;
    rig.send("Edit").await;
    rig.restart().await;
    assert_eq!(pending(&rig).await, ["a +x +y +z", "new +n"]);
    assert!(matches!(rig.session.reject(Some("a"), Some(4)).await, Err(ChatError::Invalid(_))));

    rig.session.command("/reject a 2").await.unwrap().unwrap();
    rig.session.command("/accept ./a 1").await.unwrap().unwrap();
    rig.restart().await;
    assert_eq!(
        (pending(&rig).await, rig.text("a").unwrap()),
        (vec!["a +z".to_owned(), "new +n".to_owned()], lines(&[(1, "x"), (20, "z")]))
    );

    assert_eq!(rig.session.reject(None, None).await.unwrap(), ["a", "new"]);
    assert_eq!(
        (pending(&rig).await.len(), rig.text("a").unwrap(), rig.text("new")),
        (0, lines(&[(1, "x")]), None)
    );
    rig.send("Go on").await;
    assert!(rig.sent().pop().unwrap().contains("rejected some of your edits to a, new"));

    rig.session.rewind(1).await.unwrap();
    assert_eq!(rig.text("a").unwrap(), lines(&[]));
}

#[tokio::test]
async fn hunks_keep_the_numbers_that_were_listed() {
    let mut rig = editing([json!({ "a": lines(&[(1, "x"), (10, "y"), (20, "z")]) })]).await;
    rig.send("Edit").await;
    for (command, works) in
        [("/review", true), ("/reject a 1", true), ("/reject a 1", false), ("/reject ./a 2", true)]
    {
        rig.restart().await;
        assert_eq!(rig.session.command(command).await.unwrap().is_ok(), works, "{command}");
    }
    assert_eq!(rig.text("a").unwrap(), lines(&[(20, "z")]));
}

#[tokio::test]
async fn edits_to_one_file_add_up_and_the_users_own_are_left_out() {
    let rig = editing([
        json!({ "a": lines(&[(1, "x")]) }),
        json!({ "a": lines(&[(1, "x"), (10, "user"), (20, "z")]) }),
    ])
    .await;
    rig.send("One").await;
    rig.workspace.set("a", lines(&[(1, "x"), (10, "user")]));
    rig.send("Two").await;
    assert_eq!(pending(&rig).await, ["a +x +z"]);
    rig.session.reject(Some("a"), None).await.unwrap();
    assert_eq!(rig.text("a").unwrap(), lines(&[(10, "user")]));
}

#[tokio::test]
async fn a_hunk_that_the_user_has_reworked_cannot_be_rejected() {
    let rig = editing([json!({ "a": lines(&[(1, "x")]) })]).await;
    rig.send("Edit").await;
    rig.workspace.set("a", lines(&[(1, "reworked")]));
    assert!(matches!(rig.session.reject(None, None).await, Err(ChatError::Conflict(_))));
    rig.session.accept(None, None).await.unwrap();
    assert_eq!((pending(&rig).await.len(), rig.text("a").unwrap()), (0, lines(&[(1, "reworked")])));
}

#[tokio::test]
async fn an_approved_diff_is_not_reviewed_again() {
    let rig = editing([
        json!({ "a": lines(&[(1, "x")]) }),
        json!({ "a": lines(&[(1, "x"), (20, "z")]), "b": "b" }),
    ])
    .await;
    rig.send("Unseen").await;
    let rig = rig.approval(ApprovalMode::Ask);
    rig.answer([Answer::Once]);
    rig.send("Approved").await;
    assert_eq!(pending(&rig).await, ["a +x"]);
}

#[tokio::test]
async fn undoing_a_later_turn_does_not_bring_a_rejected_edit_back() {
    let rig = editing([
        json!({ "a": lines(&[(1, "x"), (10, "y")]) }),
        json!({ "a": lines(&[(1, "x"), (10, "y"), (20, "z")]) }),
    ])
    .await;
    rig.send("One").await;
    rig.send("Two").await;
    rig.session.reject(Some("a"), Some(1)).await.unwrap();
    rig.session.undo().await.unwrap();
    assert_eq!(
        (pending(&rig).await, rig.text("a").unwrap()),
        (vec!["a +y".to_owned()], lines(&[(10, "y")]))
    );
}
