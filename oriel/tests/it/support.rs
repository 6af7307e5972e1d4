use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use ai_testkit::{ScriptedModel, Step};
use oriel::chat::{Outcome, Session, SessionEvent};
use oriel::{Environment, Oriel, OrielBuilder, Setup};
use serde_json::json;
use tempfile::TempDir;

/// A home and a workspace on disk. Names are relative to the workspace, and `../home` is the home.
pub(crate) struct Place {
    _folder: TempDir,
    pub(crate) work: PathBuf,
    pub(crate) variables: Vec<(&'static str, String)>,
}

impl Place {
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let place = Self {
            work: dunce::canonicalize(folder.path()).unwrap().join("my projéct"),
            _folder: folder,
            variables: Vec::new(),
        };
        [("a.txt", "one\n")].iter().chain(files).for_each(|(name, text)| place.write(name, text));
        place
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.work.join(name).parent().unwrap()).unwrap();
        fs::write(self.work.join(name), bytes).unwrap();
    }

    pub(crate) fn home(&self) -> PathBuf {
        self.work.with_file_name("home")
    }

    pub(crate) async fn builder(&self) -> OrielBuilder {
        let own = [
            ("ORIEL_HOME", self.home().display().to_string()),
            // The developer's own Ollama is not for tests.
            ("ORIEL_FIND_OLLAMA", "off".to_owned()),
            ("PATH", std::env::var("PATH").unwrap()),
        ];
        Environment::from_iter(own.into_iter().chain(self.variables.iter().cloned()))
            .builder(&self.work)
            .await
            .unwrap()
    }

    pub(crate) async fn oriel(&self) -> Oriel {
        self.builder().await.build().await.unwrap()
    }

    pub(crate) async fn with_model(&self, model: &Arc<ScriptedModel>) -> (Oriel, Session) {
        let oriel = self.builder().await.model(model.clone()).build().await.unwrap();
        let session = oriel.chat().new_session().await.unwrap();
        (oriel, session)
    }

    pub(crate) async fn scripted(
        &self,
        steps: impl IntoIterator<Item = Step>,
    ) -> (Oriel, Session, Arc<ScriptedModel>) {
        let model = ScriptedModel::new(steps);
        let (oriel, session) = self.with_model(&model).await;
        (oriel, session, model)
    }
}

pub(crate) async fn say(session: &Session, text: &str) -> Outcome {
    session.send(text).await.unwrap().finish().await.outcome
}

pub(crate) fn notices(session: &Session) -> String {
    let notice = |event| {
        if let SessionEvent::Notice { text, .. } = event { Some(text + "\n") } else { None }
    };
    session.live_events().into_iter().filter_map(notice).collect()
}

pub(crate) fn read(path: &str) -> Step {
    Step::call("read_file", json!({ "path": path }))
}

pub(crate) fn done() -> Step {
    Step::text("Done.")
}
