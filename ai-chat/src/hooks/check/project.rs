//! A project's own test command, from the files at its top.

use crate::turn::TurnContext;

/// Each command with a file that calls for it, and a text that the file has to hold. The first fit counts.
const COMMANDS: &[(&str, &str, &str)] = &[
    ("cargo test", "Cargo.toml", ""),
    ("go test ./...", "go.mod", ""),
    ("npm test", "package.json", "\"test\""),
    ("python3 -m pytest -q", "pytest.ini", ""),
    ("python3 -m pytest -q", "conftest.py", ""),
    ("python3 -m pytest -q", "tests/conftest.py", ""),
    ("python3 -m pytest -q", "pyproject.toml", "pytest"),
    ("python3 -m pytest -q", "setup.cfg", "pytest"),
    ("make test", "Makefile", "\ntest:"),
    ("make check", "Makefile", "\ncheck:"),
    ("./gradlew test", "gradlew", ""),
    ("mvn -q test", "pom.xml", ""),
    ("mix test", "mix.exs", ""),
    ("swift test", "Package.swift", ""),
    ("bundle exec rspec", ".rspec", ""),
];
/// What `npm init` writes for a project without tests.
const NO_TESTS: &str = "no test specified";

pub(super) async fn test_command(turn: &TurnContext) -> Option<String> {
    for (command, file, text) in COMMANDS {
        if turn.observe(&format!("tests:{command}"), holds(turn, file, text)).await {
            return Some((*command).to_owned());
        }
    }
    None
}

async fn holds(turn: &TurnContext, file: &str, text: &str) -> bool {
    let Ok(files) = turn.ai().files() else { return false };
    let read = async { files.read_text(&files.resolve(file).await?).await }.await;
    read.is_ok_and(|file| {
        format!("\n{}", file.text).contains(text) && !file.text.contains(NO_TESTS)
    })
}
