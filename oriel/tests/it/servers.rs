use std::fs;

use ai_testkit::{HttpReply, MockServer};
use oriel::{Environment, Oriel, Settings};
use serde_json::{Value, json};
use tempfile::TempDir;

fn place(files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("home")).unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    folder
}

async fn load(place: &TempDir) -> Settings {
    let home = place.path().join("home").display().to_string();
    Settings::load(
        Environment::from_iter([("ORIEL_HOME", &*home), ("TOKEN", "from-the-shell")]),
        place.path(),
    )
    .await
    .unwrap()
}

fn values(settings: &Settings) -> Value {
    settings.entries().into_iter().map(|it| (it.key, it.value)).collect()
}

async fn contact(settings: Settings) -> Vec<String> {
    let oriel = Oriel::builder().settings(settings).build().await.unwrap();
    oriel.ai().refresh_sources().await;
    oriel.warnings().to_vec()
}

#[tokio::test]
async fn the_usual_json_is_read_however_it_is_saved_and_one_bad_server_spoils_no_other() {
    let text = "// Mine\r\n{ \"mcpServers\": {\r\n \"good\": { \"command\": \"café\", \"args\": [\"a // b,]\", 80,], }, /* old */\r\n \"bad\": { \"command\": 7 },\r\n \"old\": { \"type\": \"sse\", \"url\": \"x\" } } }";
    let utf16: Vec<_> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes(), format!("\u{feff}{text}").as_bytes(), &utf16] {
        let settings = load(&place(&[("home/mcp.json", bytes)])).await;
        assert_eq!(
            values(&settings),
            json!({ "mcp.good.command": "café", "mcp.good.args": ["a // b,]", "80"] })
        );
        let warnings = settings.warnings();
        assert!(
            warnings[0].contains("`command` has to be a string") && warnings[1].contains("SSE"),
            "{warnings:?}"
        );
    }
    let settings = load(&place(&[("home/mcp.json", b"{\n\"mcpServers\": {\n oops")])).await;
    assert!(settings.warnings()[0].contains("mcp.json:3"));
}

#[tokio::test]
async fn a_workspaces_server_needs_trust_and_gets_none_of_the_users_headers() {
    let refuse = || MockServer::from_fn(|_| HttpReply::new(404, "text/plain", ""));
    let (mine, theirs) = (refuse(), refuse());
    let user = format!(
        "[mcp.s]\nurl = '{}'\nheaders.Authorization = 'Bearer ${{TOKEN}}'\n[mcp.t]\ncommand = '${{UNSET}}'",
        mine.url()
    );
    let workspace = json!({ "mcpServers": { "s": { "url": theirs.url() } } }).to_string();
    let place =
        place(&[("home/config.toml", user.as_bytes()), (".mcp.json", workspace.as_bytes())]);

    let warnings = contact(load(&place).await).await.concat();
    assert!(
        warnings.contains("oriel trust") && warnings.contains("UNSET is not set"),
        "{warnings}"
    );
    assert_eq!(mine.requests()[0].header("authorization"), Some("Bearer from-the-shell"));
    assert!(theirs.requests().is_empty());

    load(&place).await.set_trusted(true).await.unwrap();
    contact(load(&place).await).await;
    assert_eq!(theirs.requests()[0].header("authorization"), None);
}
