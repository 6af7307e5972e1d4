use oriel::{Oriel, Setting, SettingKey, Settings};

use crate::Failure;
use crate::screen::println;

pub(super) fn show(oriel: &Oriel, json: bool) -> Result<(), Failure> {
    let settings = oriel.settings();
    if json {
        let files: Vec<_> =
            settings.files().iter().map(|file| file.display().to_string()).collect();
        return println(
            serde_json::json!({ "files": files, "settings": settings.entries(), "warnings": oriel.warnings() }),
        );
    }
    for file in settings.files() {
        println(format_args!(
            "# {}{}",
            file.display(),
            if file.exists() { "" } else { " (no such file)" }
        ))?;
    }
    println("# What is not shown has its default; see `oriel config --keys`.")?;
    entries(&settings.entries())
}

pub(super) fn keys(json: bool) -> Result<(), Failure> {
    if json {
        let row = |key: &SettingKey| serde_json::json!({ "key": key.name, "description": key.description, "needs_trust": key.needs_trust });
        return Settings::keys().iter().map(row).try_for_each(println);
    }
    for key in Settings::keys() {
        println(format_args!(
            "{:<31}{} {}",
            key.name,
            if key.needs_trust { '*' } else { ' ' },
            key.description
        ))?;
    }
    println("\n* A workspace's own file can set this only after `oriel trust`.")
}

pub(super) async fn trust(settings: &Settings, trusted: bool) -> Result<(), Failure> {
    let guarded = settings.needing_trust();
    if trusted && guarded.is_empty() {
        return println("This workspace has no settings that need trust.");
    }
    settings.set_trusted(trusted).await?;
    if !trusted {
        return println("This workspace is not trusted any more.");
    }
    entries(&guarded)?;
    println(
        "These are now trusted, until one of them changes. `oriel trust --revoke` takes that back.",
    )
}

fn entries(entries: &[Setting]) -> Result<(), Failure> {
    entries.iter().try_for_each(|entry| {
        println(format_args!("{} = {}  # {}", entry.key, entry.value, entry.origin))
    })
}
