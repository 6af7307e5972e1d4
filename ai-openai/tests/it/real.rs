//! Against real servers. `scripts/model-servers start` prints the variables that these need.

use ai_core::{Capability, ModelErrorKind, ModelRequest, Provider, Reply};
use ai_openai::{OpenAiProvider, ServerOptions};
use ai_testkit::conformance::check_live;

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("set {name}"))
}

fn llama() -> ServerOptions {
    ServerOptions::new("llama", variable("ORIEL_TEST_LLAMA_URL"))
}

#[tokio::test]
#[ignore = "needs Ollama and llama-server"]
async fn both_servers_speak_both_apis() {
    let ollama = ServerOptions::new("ollama", variable("ORIEL_TEST_OLLAMA_URL") + "/v1");
    for options in [ollama, llama()] {
        for provider in [OpenAiProvider::new(options.clone()), OpenAiProvider::responses(options)] {
            let model = provider.model(&variable("ORIEL_TEST_OLLAMA_MODEL")).await.unwrap();
            assert_eq!(check_live(&*model).await, Ok(()), "{provider:?}");
        }
    }
}

#[tokio::test]
#[ignore = "needs llama-server"]
async fn llama_server_tells_the_window_that_it_enforces() {
    let mut options = llama();
    options.discover = true;
    let model = OpenAiProvider::responses(options).model("any").await.unwrap();
    assert!(model.info().small && !model.info().can(Capability::Images));
    let window = model.info().context_window.unwrap();
    // Refused after counting, so the model does no work.
    let request = ModelRequest::new("", " a".repeat(window as usize));
    let error = Reply::collect(model.stream(request.into())).await.unwrap_err();
    assert_eq!(error.kind(), ModelErrorKind::Overflow);
    assert!(error.message().contains(&window.to_string()), "{error}");
}
