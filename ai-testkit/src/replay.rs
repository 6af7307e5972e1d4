use std::path::Path;

use ai_chat::ChatService;
use ai_history::Recording;

/// Replays a session that `oriel sessions export --json` has saved, with the agents and prompts of
/// `chat`. It needs no model, and runs no tool.
///
/// ```no_run
/// # async fn test(chat: &ai_chat::ChatService) {
/// ai_testkit::assert_replays(chat, "tests/fix-the-parser.json").await;
/// # }
/// ```
///
/// # Panics
///
/// At the first request that differs from its recording, and says where.
#[allow(clippy::panic, reason = "it is an assertion")]
pub async fn assert_replays(chat: &ChatService, file: impl AsRef<Path>) {
    let replay = async {
        Ok::<_, ai_core::BoxError>(
            Recording::from_json(&std::fs::read(&file)?)?.replay(chat).await?,
        )
    };
    match replay.await {
        Ok(replay) if replay.divergence.is_none() => {}
        Ok(replay) => panic!("{}: {replay}", file.as_ref().display()),
        Err(error) => panic!("cannot replay {}: {error}", file.as_ref().display()),
    }
}
