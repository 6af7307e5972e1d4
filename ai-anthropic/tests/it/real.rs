//! Against real servers. `scripts/model-servers start` prints the variables that these need.

use std::env::var;

use ai_anthropic::{AnthropicProvider, ServerOptions};
use ai_core::Provider;
use ai_testkit::conformance::check_live;

#[tokio::test]
#[ignore = "needs Ollama and llama-server"]
async fn both_servers_speak_the_messages_api() {
    let name = var("ORIEL_TEST_OLLAMA_MODEL").expect("ORIEL_TEST_OLLAMA_MODEL");
    for server in ["ORIEL_TEST_OLLAMA_URL", "ORIEL_TEST_LLAMA_URL"] {
        let mut options = ServerOptions::new("real", var(server).expect(server));
        options.discover = true;
        let provider = AnthropicProvider::new(options);
        assert!(provider.list().await.unwrap().iter().any(|id| id.starts_with(&name)), "{server}");
        assert_eq!(check_live(&*provider.model(&name).await.unwrap()).await, Ok(()), "{server}");
    }
}
