use std::fs;
use std::path::PathBuf;

use ai_testkit::{HttpReply, MockServer};
use oriel::chat::{Answer, ApprovalMode, Ask, TurnEnd};
use oriel::{Environment, Error, Oriel, Settings};
use serde_json::{Value, json};
use tempfile::TempDir;

struct Place {
    folder: TempDir,
    variables: Vec<(&'static str, String)>,
}

impl Place {
    fn new(user: impl AsRef<[u8]>, workspace: &str) -> Self {
        let place = Self { folder: tempfile::tempdir().unwrap(), variables: Vec::new() };
        for (file, bytes) in
            [(place.user_file(), user.as_ref()), (place.workspace_file(), workspace.as_bytes())]
        {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, bytes).unwrap();
        }
        place
    }

    fn user_file(&self) -> PathBuf {
        self.folder.path().join("home/config.toml").components().collect()
    }

    fn workspace_file(&self) -> PathBuf {
        self.folder.path().join(".oriel/config.toml").components().collect()
    }

    async fn load(&self) -> Result<Settings, Error> {
        let home = ("ORIEL_HOME", self.folder.path().join("home").display().to_string());
        Settings::load(
            Environment::from_iter(self.variables.iter().cloned().chain([home])),
            self.folder.path(),
        )
        .await
    }

    async fn oriel(&self) -> Oriel {
        Oriel::builder().settings(self.load().await.unwrap()).build().await.unwrap()
    }

    async fn ask(&self, model: Option<&str>) -> TurnEnd {
        let session = self.oriel().await.chat().new_session().await.unwrap();
        session.configure(|options| options.model = model.map(str::to_owned));
        session.on_ask(|ask| {
            if let Ask::Approval(approval) = ask {
                approval.answer(Answer::Always);
            }
        });
        session.send("Hi").await.unwrap().finish().await
    }

    async fn values(&self) -> Value {
        self.load()
            .await
            .unwrap()
            .entries()
            .into_iter()
            .map(|it| (it.key, it.value))
            .collect::<serde_json::Map<_, _>>()
            .into()
    }
}

fn server() -> MockServer {
    MockServer::from_fn(|request| match request.path.as_str() {
        "/models" => {
            HttpReply::json(200, &json!({ "data": [{ "id": "an-embedder" }, { "id": "listed" }] }))
        }
        _ => HttpReply::text("Hello"),
    })
}

fn keys_sent(server: &MockServer) -> Vec<Option<String>> {
    server
        .requests()
        .iter()
        .map(|request| request.header("authorization").map(|it| it.replace("Bearer ", "")))
        .collect()
}

#[tokio::test]
async fn the_environment_beats_the_workspace_which_beats_the_user() {
    let mut place = Place::new(
        "model = 'a/user'\neffort = 'low'\nmode = 'plan'",
        "model = 'a/own'\neffort = 'high'",
    );
    place.load().await.unwrap().set_trusted(true).await.unwrap();
    assert_eq!(place.values().await, json!({ "mode": "plan", "effort": "high", "model": "a/own" }));
    place
        .variables
        .extend([("OPENAI_MODEL", "env".into()), ("OPENAI_API_KEY", "sk-secret".into())]);
    let values = place.values().await;
    assert_eq!(
        (&values["model"], &values["providers.openai.api_key"]),
        (&json!("openai/env"), &json!("(hidden)"))
    );
    assert!(!format!("{:?}", place.load().await.unwrap()).contains("sk-secret"));
}

#[tokio::test]
async fn a_mistake_names_file_line_and_nearest_key_and_voids_nothing_else() {
    let text = "modle = 'a/b'\neffort = 'low'\n[limits]\nsteps = 'many'\nstall = 5\nretries = 1\nallow = ['ls']\n\
                [providers.x]\nbaseurl = 'u'\n[aprovals]\n[tools]\n\ngerp = 'allow'\n[zzz]";
    let place = Place::new(text, "");
    assert_eq!(
        place.values().await,
        json!({ "effort": "low", "limits.retries": 1, "tools.gerp": "allow" })
    );
    let warnings = place.oriel().await.warnings().to_vec();
    let expected = [
        ":1: `modle` is ignored: there is no such setting; did you mean `model`?",
        ":4: `limits.steps` is ignored: it is the string \"many\"; it has to be a whole number from 1 to 4,294,967,295",
        ":5: `limits.stall` is ignored: there is no such setting; did you mean `limits.stall_seconds`?",
        ":7: `limits.allow` is ignored: there is no such setting; did you mean `approvals.allow`?",
        ":9: `providers.x.baseurl` is ignored: there is no such setting; did you mean `providers.x.base_url`?",
        ":10: `aprovals` is ignored: there is no such setting; did you mean `approvals`?",
        ":14: `zzz` is ignored: there is no such setting; the keys here are version, enabled, model, mode,",
        ":13: `gerp` is none of the tools; did you mean `grep`?",
    ];
    assert_eq!(warnings.len(), expected.len(), "{warnings:#?}");
    for (warning, expected) in warnings.iter().zip(expected) {
        assert!(
            warning.starts_with(&format!("{}{expected}", place.user_file().display())),
            "{warning}"
        );
    }
    let error =
        Place::new("mode = 'plan'\r\nmodel = “a/b”", "").load().await.unwrap_err().to_string();
    assert!(error.contains("config.toml:2: ") && error.contains("straight quotes"), "{error}");
}

#[tokio::test]
async fn a_missing_folder_is_a_warning_and_false_disables_a_tool() {
    let place = Place::new("tools.grep = false\nworkspace.folders = ['gone']", "");
    assert_eq!(place.values().await["tools.grep"], "disabled");
    assert_eq!(place.oriel().await.warnings().len(), 1);
}

#[tokio::test]
async fn a_stray_byte_loads_in_a_comment_but_not_in_a_value() {
    let place = Place::new(b"# caf\xe9\neffort = 'low'", "");
    assert_eq!(place.values().await, json!({ "effort": "low" }));
    let error = Place::new(b"\napprovals.deny = ['caf\xe9']", "").load().await.unwrap_err();
    assert!(error.to_string().contains("config.toml:2: this is not UTF-8"), "{error}");
}

#[tokio::test]
async fn capitals_and_quotes_that_leave_no_doubt_are_forgiven() {
    let place = Place::new(
        "mode = 'Plan'\nmodel = 'A/12'\nlimits.steps = '30'\napprovals.edits = 'True'",
        "",
    );
    assert_eq!(
        place.values().await,
        json!({ "mode": "plan", "model": "A/12", "limits.steps": 30, "approvals.edits": true })
    );
}

#[tokio::test]
async fn every_listed_key_takes_some_value_and_is_in_the_manual() {
    let manual =
        fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/settings.md")).unwrap();
    let values = [
        "'plan'",
        "'economy'",
        "'low'",
        "'ollama'",
        "'auto'",
        "'allow'",
        "'off'",
        "1",
        "true",
        "[{ command = 'x' }]",
    ];
    for key in Settings::keys() {
        let mut is_taken = false;
        for value in values {
            is_taken = is_taken
                || Place::new(format!("{} = {value}", key.name), "")
                    .load()
                    .await
                    .is_ok_and(|settings| settings.entries().len() == 1);
        }
        assert!(is_taken && manual.contains(&format!("`{}`", key.name)), "{}", key.name);
    }
}

#[tokio::test]
async fn a_workspace_can_only_tighten_until_exactly_its_settings_are_trusted() {
    let own = "[approvals]\nmode = 'yolo'\ndeny = 'rm'\n[tools]\ngrep = 'confirm'\nlint = 'confirm'\n[lint]\ncommand = 'make'\n";
    let place = Place::new("tools.lint = 'disabled'", own);
    let approval =
        async || place.oriel().await.chat().new_session().await.unwrap().options().approval;
    assert_eq!(
        place.values().await,
        json!({ "tools.lint": "disabled", "approvals.deny": ["rm"], "tools.grep": "confirm" })
    );
    assert!(
        place.oriel().await.warnings()[0].contains(
            "approvals.mode, tools.lint, lint.command. Read them, then run `oriel trust`"
        )
    );

    place.load().await.unwrap().set_trusted(true).await.unwrap();
    fs::write(place.workspace_file(), format!("# A comment\neffort = 'low'\n{own}")).unwrap();
    assert_eq!(approval().await, ApprovalMode::Yolo);
    fs::write(place.workspace_file(), own.replace("make", "evil")).unwrap();
    assert_eq!(approval().await, ApprovalMode::Ask);
    assert!(place.oriel().await.warnings()[0].contains("have changed since you trusted them"));
}

#[tokio::test]
async fn nor_can_it_start_the_check_command_or_raise_a_limit() {
    let place =
        Place::new("mode = 'plan'", "mode = 'goal'\nlimits = { steps = 9000, goal_tokens = 5 }");
    assert_eq!(place.values().await, json!({ "mode": "plan", "limits.goal_tokens": 5 }));
    assert!(
        !place.oriel().await.ai().terminal().unwrap().can_sandbox(),
        "the workspace holds the user's settings"
    );
}

#[tokio::test]
async fn a_key_goes_only_to_the_provider_that_it_is_for() {
    let [openai, office, open, own] = [(); 4].map(|()| server());
    let user = format!(
        "[providers]\nopenai.base_url = '{}'\noffice = {{ base_url = '{}', api_key_env = 'OFFICE' }}\nopen.base_url = '{}'\nnowhere.api_key = 'k'",
        openai.url(),
        office.url(),
        open.url()
    );
    let moved =
        format!("providers.openai.base_url = '{0}'\nproviders.office.base_url = '{0}'", own.url());
    let mut place = Place::new(user, &moved);
    place
        .variables
        .extend([("OPENAI_API_KEY", "openai-key".into()), ("OFFICE", "office-key".into())]);
    for model in ["openai/m", "office/m", "open/m"] {
        assert_eq!(place.ask(Some(model)).await.answer, "Hello");
    }
    assert!(
        place
            .ask(Some("nowhere/m"))
            .await
            .outcome
            .to_string()
            .contains("Set providers.nowhere.base_url")
    );
    place.load().await.unwrap().set_trusted(true).await.unwrap();
    for model in ["openai/m", "office/m"] {
        place.ask(Some(model)).await;
    }
    let key = |key: &str| Some(key.to_owned());
    assert_eq!(
        [&openai, &office, &open, &own].map(keys_sent),
        [vec![key("openai-key")], vec![key("office-key")], vec![None], vec![None, None]]
    );
}

#[tokio::test]
async fn a_server_without_a_chosen_model_uses_the_first_that_it_lists() {
    let (server, mut place) = (server(), Place::new("", ""));
    place.variables.push(("OPENAI_BASE_URL", server.url()));
    assert_eq!(place.ask(None).await.answer, "Hello");
    assert_eq!(server.requests()[1].json()["model"], "listed");
}

#[tokio::test]
async fn a_choice_is_added_to_the_users_file_as_it_was_saved_and_the_model_cannot_read_that() {
    let write = HttpReply::call("write_file", &json!({ "path": "new", "content": "x" }));
    let server = MockServer::start([
        write,
        HttpReply::call("read_file", &json!({ "path": "home/config.toml" })),
        HttpReply::text("Done"),
    ]);
    let utf16 = |text: &str| {
        text.replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()
    };
    let text = format!(
        "\u{feff}# Réglages\nmodel = 'p/m'\n\n[providers.p]\nbase_url = '{}' # mine\n",
        server.url()
    );
    let place = Place::new(utf16(&text), "");
    assert_eq!(place.ask(None).await.report.files.len(), 1);
    place
        .oriel()
        .await
        .save_agent_choice("terminal", oriel::AgentChoice::Enabled(false))
        .await
        .unwrap();
    assert_eq!(
        fs::read(place.user_file()).unwrap(),
        utf16(&format!("{text}\n[agents.terminal]\nenabled = false\n"))
    );
    assert!(server.requests()[2].body.contains("home/config.toml is excluded"));
}

#[tokio::test]
async fn a_restriction_that_cannot_be_understood_stops_the_load() {
    let mistakes = [
        "[tools]\nrun_command = 'disable'",
        "[approvals]\ndeny = ['rm', 5]",
        "[approvals]\ndeny = true",
        "[approvals]\ndenny = ['rm']",
        "[limits]\ndeny = ['rm']",
        "\n[aprovals]\ndeny = ['rm']",
        "\n[tool]\nrun_command = 'disabled'",
        "\nenabled = 'no'",
        "[agents.workspace]\nmax_tool_calls = -1",
        "[approvals]\ndeny = ['rm'",
    ];
    for mistake in mistakes {
        let (user, own, parent) =
            (Place::new(mistake, ""), Place::new("", mistake), Place::new("", mistake));
        let below = parent.folder.path().join("below");
        fs::create_dir(&below).unwrap();
        fs::create_dir(parent.folder.path().join(".git")).unwrap();
        let home = Environment::from_iter([("ORIEL_HOME", parent.folder.path().join("home"))]);
        for (loaded, file) in [
            (user.load().await, user.user_file()),
            (own.load().await, own.workspace_file()),
            (Settings::load(home, below).await, parent.workspace_file()),
        ] {
            let error = loaded.expect_err(mistake).to_string();
            assert!(error.contains(&format!("{}:2", file.display())), "{mistake}: {error}");
        }
    }
}

#[tokio::test]
async fn taking_an_agents_choice_back_keeps_every_comment() {
    for (before, after) in [
        (
            "[agents.workspace] # Mine\n# Cheap\nmodel = \"openai/a\" # For now\n\n[index]\n",
            "[agents.workspace] # Mine\n# Cheap\n# For now\n\n[index]\n",
        ),
        (
            "[agents.workspace]\n# Cheap\nmodel = \"openai/a\"\n# On\nenabled = true\n",
            "[agents.workspace]\n# Cheap\n# On\nenabled = true\n",
        ),
        (
            "[agents.workspace]\nenabled = true # On\nmodel = \"openai/a\" # Cheap\n",
            "[agents.workspace]\nenabled = true # On\n# Cheap\n",
        ),
        ("# Cheap\nagents.workspace.model = \"openai/a\"\n", "# Cheap\n"),
    ] {
        let place = crate::support::Place::new(&[]);
        place.write("../home/config.toml", before);
        let (oriel, _) = place.with_model(&ai_testkit::ScriptedModel::new([])).await;
        oriel.save_agent_choice("workspace", oriel::AgentChoice::Model(None)).await.unwrap();
        let now = std::fs::read_to_string(place.work.join("../home/config.toml")).unwrap();
        assert_eq!(now, after);
    }
}
