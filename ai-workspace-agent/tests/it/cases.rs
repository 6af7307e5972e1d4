//! Model-written edits with the right result for each.

use std::collections::BTreeMap;

use ai_core::Permit;
use base64::Engine;
use serde_json::Value;

use crate::support::Project;

fn contents(files: &Value) -> BTreeMap<String, Vec<u8>> {
    let bytes = |file: &Value| match file["text"].as_str() {
        Some(text) => text.as_bytes().to_vec(),
        None => base64::engine::general_purpose::STANDARD
            .decode(file["base64"].as_str().unwrap())
            .unwrap(),
    };
    files
        .as_object()
        .unwrap()
        .iter()
        .filter(|(_, file)| !file.is_null())
        .map(|(name, file)| (name.clone(), bytes(file)))
        .collect()
}

#[tokio::test]
async fn every_case_gives_its_result_and_can_be_taken_back() {
    let cases: Vec<Value> = include_str!("../fixtures/edits.jsonl")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(cases.len() > 20);
    for case in cases {
        let (name, before) = (&case["name"], contents(&case["files"]));
        let project = Project::new(before.iter().map(|(name, bytes)| (name.as_str(), bytes))).await;
        let action = project
            .prepare(case["call"]["tool"].as_str().unwrap(), case["call"]["arguments"].clone())
            .await;
        assert_eq!(project.files(), before, "{name}: preparing changes nothing");
        if let Some(cause) = case["expect"]["refused"].as_str() {
            let words = match cause {
                "not_found" => "not found",
                "empty_old_text" => "old_text is empty",
                "file_exists" => "exists already",
                other => other,
            };
            assert!(action.unwrap_err().to_string().contains(words), "{name}");
            continue;
        }
        let (action, files) = (action.unwrap(), project.cx.files().unwrap());
        let ai_core::Preview::Changes(changes) = action.preview().clone() else { panic!("{name}") };
        action.run(Some(files), Permit::default()).await.unwrap();
        assert_eq!(project.files(), contents(&case["expect"]["files"]), "{name}");
        changes.invert().apply(files).await.unwrap();
        assert_eq!(project.files(), before, "{name}");
    }
}
