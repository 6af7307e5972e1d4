use std::sync::{Arc, Mutex};

use ai_core::{LanguageModel, ModelError, ModelErrorKind, ModelInfo, Provider, async_trait};
use ai_testkit::{ScriptedModel, Step};

use super::support::{Project, places};

const FILES: &[(&str, &str)] =
    &[("a.py", "def cb(): sleep(n * 2)\n"), ("b.py", "def render(): paint()\n")];

#[tokio::test]
async fn descriptions_are_searched_and_paid_for_once() {
    let mut project = Project::new(FILES);
    project.options.describe = true;
    let model = ScriptedModel::from_fn(ModelInfo::new("test/describer"), |request| {
        Step::text(if request.messages[0].text().contains("sleep") {
            "Exponential backoff."
        } else {
            "Draws."
        })
    });
    let (index, cx) = project.open_with(|ai| ai.model(model.clone())).await;
    assert_eq!((places(&index, "backoff", &cx).await.len(), model.requests().len()), (0, 0));
    assert_eq!(index.update(&cx).await.unwrap().described, 2);
    assert_eq!(places(&index, "backoff", &cx).await, ["a.py:1-1"]);
    assert_eq!(model.requests()[0].caller.agent, "index");

    // The chunk has moved, and not changed.
    project.write("a.py", format!("\n\n{}", FILES[0].1));
    let (index, cx) = project.open_with(|ai| ai.model(model.clone())).await;
    assert_eq!(index.update(&cx).await.unwrap().described, 0);
    assert_eq!(places(&index, "backoff", &cx).await, ["a.py:3-3"]);
}

#[tokio::test]
async fn descriptions_from_before_a_failure_are_kept() {
    let mut project = Project::new(FILES);
    project.options.describe = true;
    let failing = ScriptedModel::new([
        Step::text("Exponential backoff."),
        Step::error(ModelErrorKind::Quota),
    ]);
    let (index, cx) = project.open_with(|ai| ai.model(failing)).await;
    assert!(index.update(&cx).await.is_err());
    assert_eq!(places(&index, "backoff", &cx).await, ["a.py:1-1"]);

    let notes = project.cached().into_iter().find(|path| path.ends_with("descriptions-1")).unwrap();
    std::fs::write(&notes, [std::fs::read(&notes).unwrap(), b"torn".to_vec()].concat()).unwrap();
    for expected in [1, 0] {
        let (index, cx) =
            project.open_with(|ai| ai.model(ScriptedModel::new([Step::text("Draws.")]))).await;
        assert_eq!(index.update(&cx).await.unwrap().described, expected);
    }
}

/// Knows that waiting and sleeping are alike, and remembers what it was asked.
#[derive(Clone, Default)]
struct Embedder(Arc<Mutex<Vec<String>>>);

#[async_trait]
impl Provider for Embedder {
    fn name(&self) -> &str {
        "test"
    }

    async fn model(&self, _: &str) -> Result<Arc<dyn LanguageModel>, ModelError> {
        Err(ModelError::new(ModelErrorKind::UnknownModel, "only embeddings"))
    }

    async fn list(&self) -> Result<Vec<String>, ModelError> {
        Ok(Vec::new())
    }

    async fn embed(&self, model: &str, texts: &[String]) -> Result<Vec<Vec<f32>>, ModelError> {
        if model == "broken" {
            return Err(ModelError::new(ModelErrorKind::BadKey, "the key is wrong"));
        }
        self.0.lock().unwrap().extend_from_slice(texts);
        let is_idle = |text: &String| text.contains("sleep") || text.contains("wait");
        Ok(texts
            .iter()
            .map(|text| if is_idle(text) { vec![0.9, 0.1] } else { vec![-0.2, 0.7] })
            .collect())
    }
}

#[tokio::test]
async fn embeddings_find_by_meaning_and_are_made_once() {
    let (mut project, embedder) = (Project::new(FILES), Embedder::default());
    project.write(".env", "wait = secret");
    project.options.embeddings = Some("test/small".into());
    for (query, expected, texts) in [("waits a while", "a.py:1-1", 3), ("render", "b.py:1-1", 4)] {
        let (index, cx) = project.open_with(|ai| ai.provider(embedder.clone())).await;
        assert_eq!(places(&index, query, &cx).await[0], expected);
        assert_eq!(embedder.0.lock().unwrap().len(), texts);
    }
}

#[tokio::test]
async fn a_search_outlives_its_embedding_model() {
    let mut project = Project::new(FILES);
    project.options.embeddings = Some("test/broken".into());
    let (index, cx) = project.open_with(|ai| ai.provider(Embedder::default())).await;
    let found = index.search("render", &cx).await.unwrap();
    assert!(found.hits.len() == 1 && found.notes[0].contains("the key is wrong"), "{found:?}");
    assert!(index.update(&cx).await.is_err());
}
