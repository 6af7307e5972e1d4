//! Explaining a message sends nothing to any model.

use std::sync::Arc;

use ai_testkit::{HttpReply, MockServer};
use futures::StreamExt;
use oriel::ai::{AgentSpec, ModelNeed, ModelRequest, async_trait};
use oriel::chat::{Brief, ChatAgent, ChatError, Outcome, TurnContext};

use crate::support::Place;

/// Asks models directly before it joins the turn loop.
struct Direct(AgentSpec);

#[async_trait]
impl ChatAgent for Direct {
    fn spec(&self) -> &AgentSpec {
        &self.0
    }

    fn is_routable(&self) -> bool {
        false
    }

    async fn respond(&self, turn: &TurnContext) -> Result<Outcome, ChatError> {
        let model = turn.model(&ModelNeed::new("chat")).await?;
        for model in [model.clone(), turn.ai().models().get("default").await?] {
            model.stream(Arc::new(ModelRequest::new("", "SECRET"))).count().await;
        }
        turn.converse(Brief::new(model, "Be direct.")).await
    }
}

/// The notices of an explanation of `message`, which must not have posted anything.
async fn explain(message: &str) -> Vec<String> {
    let server = MockServer::from_fn(|_| HttpReply::text("Hello"));
    let settings = format!(
        "model = 'p/chat'\nindex.embeddings = 'p/embed'\n[providers.p]\nbase_url = '{}'",
        server.url()
    );
    let place = Place::new(&[("../home/config.toml", &settings), ("a.py", "def retry(): pass\n")]);
    let agent = Arc::new(Direct(AgentSpec::new("direct", "Asks directly.")));
    let oriel = place.builder().await.agent(agent).build().await.unwrap();
    let mut explained = oriel.chat().new_session().await.unwrap().explain(message).await.unwrap();
    let posted = server.requests().into_iter().filter(|request| !request.body.is_empty());
    assert_eq!(posted.map(|request| request.path).collect::<Vec<_>>(), [""; 0]);
    explained.pop().unwrap().notices
}

#[tokio::test]
async fn an_agent_that_asks_a_model_itself_is_refused() {
    let notices = explain("@direct Hi").await;
    assert!(notices.iter().any(|it| it.contains("nothing is sent to a model")), "{notices:?}");
}

#[cfg(feature = "index")]
#[tokio::test]
async fn no_code_is_sent_to_be_embedded() {
    let notices = explain("#codebase Where do we retry?").await;
    assert!(notices.iter().any(|it| it.contains("nothing is sent to a model")), "{notices:?}");
}
