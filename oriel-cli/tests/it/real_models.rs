//! The binary against real servers and the real local model. `scripts/model-servers start` prints the
//! variables that these need; run them with `--release -- --ignored`.
//!
//! The 135M model proves the protocols. It is too small to be judged on what it says.

use std::process::Command;

use serde_json::Value;

use crate::support::{ORIEL, Ran, Scene, finish, json_lines, variable};

fn scene(model: &str, settings: &str) -> Scene {
    let scene = Scene::new([]);
    let (ollama, llama) = (variable("ORIEL_TEST_OLLAMA_URL"), variable("ORIEL_TEST_LLAMA_URL"));
    let config = format!(
        "model = '{model}'\nlimits.steps = 3\n[providers]\nollama.base_url = '{ollama}'\nv1.base_url = '{ollama}/v1'\n\
         llama.base_url = '{llama}'\n[models.'{model}']\nsmall = true\ntemperature = 0.0\nmax_output_tokens = 96\n{settings}"
    );
    scene.write("../home/config.toml", config);
    scene
}

fn oriel(scene: &Scene, arguments: &[&str]) -> Ran {
    finish(scene.bare(ORIEL).args(arguments).spawn().unwrap())
}

fn of_kind<'a>(events: &'a [Value], kind: &str) -> Vec<&'a Value> {
    events.iter().filter(|event| event["type"] == kind).collect()
}

fn check_answer(mut command: Command) {
    let ran = finish(
        command
            .args(["run", "--json", "@universal What is the capital of France?"])
            .spawn()
            .unwrap(),
    );
    let events = json_lines(&ran.stdout);
    let text: String =
        of_kind(&events, "text").iter().filter_map(|event| event["text"].as_str()).collect();
    assert!(ran.status == Some(0) && text.contains("Paris"), "{ran:?}");
    assert!(of_kind(&events, "usage")[0]["usage"]["input_tokens"].as_u64() > Some(20));
}

/// The model is made to call a tool, and the server takes the result back.
fn check_tool_call(mut command: Command) -> Vec<Value> {
    let ran = finish(command.args(["run", "--json", "What is in a.txt?"]).spawn().unwrap());
    let events = json_lines(&ran.stdout);
    assert!(
        !of_kind(&events, "tool_finished").is_empty() && of_kind(&events, "usage").len() > 1,
        "{ran:?}"
    );
    events
}

#[test]
#[ignore = "needs real servers"]
fn each_server_answers_and_lists_its_model() {
    let name = variable("ORIEL_TEST_OLLAMA_MODEL");
    for provider in ["ollama", "v1", "llama"] {
        let scene = scene(&format!("{provider}/{name}"), "");
        check_answer(scene.bare(ORIEL));
        assert!(oriel(&scene, &["models", provider]).stdout.contains("(default)"));
    }
}

#[test]
#[ignore = "needs real servers"]
fn ollama_takes_tools_and_their_results() {
    check_tool_call(
        scene(&format!("ollama/{}", variable("ORIEL_TEST_OLLAMA_MODEL")), "").bare(ORIEL),
    );
}

#[test]
#[ignore = "needs real servers"]
fn real_failures_come_with_their_remedies() {
    let narrow =
        scene(&format!("ollama/{}", variable("ORIEL_TEST_OLLAMA_MODEL")), "context_window = 256");
    let long = format!("@universal {}", "some filler words ".repeat(4000));
    for (model, prompt, expected) in [
        (None, &long[..3000], "raise the model's context_window"),
        (Some("llama/any"), &long, "exceeds the available context size"),
        (Some("ollama/no-such-model"), "Hi", "oriel models pull ollama/no-such-model"),
        (Some("v1/no-such-model"), "Hi", "not found"),
    ] {
        let flags = model.map_or(Vec::new(), |model| vec!["--model", model]);
        let ran = oriel(&narrow, &[&["run", prompt], &flags[..]].concat());
        assert!(ran.status == Some(1) && ran.stderr.contains(expected), "{}", ran.stderr);
    }
}

#[cfg(all(unix, feature = "local"))]
#[test]
#[ignore = "needs the real 135M model"]
fn the_local_model_answers_calls_a_tool_and_reuses_its_cache() {
    let (scene, cache) = (Scene::new([]), variable("ORIEL_TEST_MODEL_CACHE"));
    scene.write("../home/config.toml", "model = 'local/smollm2-135m'\nlimits.steps = 3\nmodels.'local/smollm2-135m'.max_output_tokens = 96");
    std::fs::create_dir_all(&cache)
        .and_then(|()| std::fs::create_dir(scene.home().join("cache")))
        .unwrap();
    std::os::unix::fs::symlink(cache, scene.home().join("cache/models")).unwrap();
    let command = || {
        let mut command = scene.bare(ORIEL);
        command.envs(std::env::vars().filter(|(name, _)| {
            name.starts_with("SSL_") || name.to_uppercase().ends_with("_PROXY")
        }));
        command
    };
    check_answer(command());
    let events = check_tool_call(command());
    assert!(of_kind(&events, "usage")[1]["usage"]["cached_tokens"].as_u64() > Some(100));
}

#[test]
#[ignore = "needs real servers and Neovim"]
fn a_real_model_fills_in_code_for_a_script_and_for_neovim() {
    let name = variable("ORIEL_TEST_OLLAMA_INFILL_MODEL");
    for (provider, settings) in [("ollama", ""), ("v1", "infill = true")] {
        let model = format!("{provider}/{name}");
        let scene =
            scene(&model, &format!("{settings}\n[agents.code-completion]\nmodel = '{model}'"));
        scene.write(
            "a.py",
            "def subtract(a, b):\n    return a - b\n\ndef add(a, b):\n    return a +\n",
        );
        let ran = oriel(&scene, &["complete", "a.py:5:15"]);
        assert!(ran.stdout.starts_with(" b\n"), "{ran:?}");

        scene.write("b.py", "def add(a, b):\n    return a +\n");
        let completed = crate::completion::accept_in_neovim(&scene, "b.py");
        assert!(
            completed.trim_end().len() > "def add(a, b):\n    return a +".len(),
            "{completed:?}"
        );
    }
}

#[cfg(feature = "index")]
#[test]
#[ignore = "needs real servers"]
fn real_embeddings_find_code_that_shares_no_word_with_the_query() {
    for provider in ["ollama", "v1"] {
        let model = format!("{provider}/{}", variable("ORIEL_TEST_OLLAMA_EMBEDDING_MODEL"));
        let scene = scene("ollama/unused", &format!("[index]\nembeddings = '{model}'"));
        scene.write("one.py", "def check_password(user, secret):\n    return user.login(secret)\n");
        scene.write("two.py", "def draw_circle(canvas, radius):\n    canvas.paint(radius)\n");
        scene.write("long.txt", "x y z 1 2 3 . , ; ".repeat(60));
        for (query, expected) in
            [("authentication credentials", "one.py"), ("render a round shape", "two.py")]
        {
            let ran = oriel(&scene, &["search", "--json", query]);
            assert!(
                json_lines(&ran.stdout).first().is_some_and(|hit| hit["path"] == expected),
                "{ran:?}"
            );
        }
    }
}

#[test]
#[ignore = "needs real servers"]
fn a_real_session_that_changes_provider_replays_until_a_prompt_is_edited() {
    let (name, url) = (variable("ORIEL_TEST_OLLAMA_MODEL"), variable("ORIEL_TEST_OLLAMA_URL"));
    let mut settings = format!(
        "[providers.messages]\nkind = 'anthropic'\nbase_url = '{url}'\n[providers.responses]\nbase_url = '{url}/v1'\n"
    );
    let others = ["messages", "responses", "llama"].map(|provider| format!("{provider}/{name}"));
    others.iter().for_each(|id| settings += &format!("[models.'{id}']\nmax_output_tokens = 16\n"));
    let scene = scene(&format!("ollama/{name}"), &settings);
    oriel(&scene, &["run", "What does a.txt say?"]);
    for model in &others {
        let ran = oriel(&scene, &["run", "--continue", "--model", model, "@universal Say hello."]);
        assert_eq!(ran.status, Some(0), "{ran:?}");
    }
    oriel(&scene, &["sessions", "export", "-o", "../it.json"]);
    scene.write("../home/config.toml", "");
    let same = oriel(&scene, &["replay", "../it.json"]);
    assert!(same.status == Some(0) && same.stdout.contains("of 4 turn(s)"), "{same:?}");

    let prompt = oriel(&scene, &["prompts", "show", "workspace-system-small"]).stdout;
    scene.write(".prompts/workspace-system-small.prompttemplate", format!("Be brief.\n{prompt}"));
    let edited = oriel(&scene, &["replay", "../it.json"]);
    assert!(
        edited.status == Some(1) && edited.stdout.contains("-small.prompttemplate:1\n"),
        "{edited:?}"
    );
}
