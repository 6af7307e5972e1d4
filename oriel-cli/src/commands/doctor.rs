use oriel::{Health, Oriel, Settings};
use serde_json::json;

use crate::Failure;
use crate::screen::{self, println};

pub(super) async fn doctor(
    settings: Result<Settings, oriel::Error>,
    json: bool,
) -> Result<(), Failure> {
    let oriel = async { Oriel::builder().settings(settings?).find_ollama().build().await }.await;
    let found = match &oriel {
        Ok(oriel) => super::closing(oriel, oriel.doctor())
            .await
            .into_iter()
            .map(|it| (it.health, it.topic, it.message))
            .collect(),
        // Nothing else can be checked without them.
        Err(error) => vec![(Health::Error, "settings".to_owned(), error.to_string())],
    };
    match json {
        true => found.iter().try_for_each(|(health, topic, message)| {
            println(json!({ "topic": topic, "health": health, "message": message }))
        }),
        false => screen::table(
            ["", "", ""],
            found
                .iter()
                .cloned()
                .map(|(health, topic, message)| [health.to_string(), topic, message])
                .collect(),
            "",
        ),
    }?;
    if found.iter().any(|it| it.0 == Health::Error) { Err(Failure::Reported) } else { Ok(()) }
}
