use serde_json::{Value, json};

use crate::support::{Editor, Place, done, edit};

async fn edited_in(client: &str) -> (Place, Editor) {
    let place = Place::new([edit("a.txt", "saved", "changed"), done().and_usage(90, 10)]);
    let mut editor = place.editor_with(client, json!({})).await;
    editor.choose("once");
    editor.prompt("Change it").await;
    (place, editor)
}

fn has_null(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_null),
        Value::Object(fields) => fields.values().any(has_null),
        other => other.is_null(),
    }
}

#[tokio::test]
async fn it_gets_previews_and_usage_in_its_own_forms() {
    let (place, editor) = edited_in("reasonix-vscode").await;
    let asked = editor.asked("session/request_permission")[0];
    let preview = &asked["toolCall"]["preview"];
    assert_eq!(
        (&preview["path"], &preview["newText"]),
        (&json!(place.work.join("a.txt")), &json!("changed\n"))
    );
    assert_eq!(
        (&preview["added"], &preview["removed"], &asked["options"][2]["kind"]),
        (&json!(1), &json!(1), &json!("allow_persistent"))
    );
    assert_eq!(&editor.updates("tool_call").pop().unwrap()["preview"], preview);
    assert_eq!(editor.last_call_update()["status"], "completed");
    let usage = &editor.updates("usage")[0]["usage"];
    assert_eq!(
        (&usage["totalTokens"], &usage["sessionCacheMissTokens"]),
        (&json!(100), &json!(90))
    );
    let all = json!(editor.seen);
    assert!(!all.to_string().contains(r#""type":"diff""#) && !has_null(&all), "{all:#}");
}

#[tokio::test]
async fn no_other_client_gets_those() {
    let all = json!(edited_in("zed").await.1.seen).to_string();
    for form in ["\"preview\"", "allow_persistent", "promptTokens"] {
        assert!(!all.contains(form), "{form}");
    }
}
