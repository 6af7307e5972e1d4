//! What the home folder holds that a sandboxed command must not see, or has to write to.

use std::path::{Path, PathBuf};
use std::{env, fs};

use ai_core::Files;

/// Besides whatever has the name of a secret file. Shells' files are here because people export keys in them.
#[rustfmt::skip]
const CREDENTIALS: &[&str] = &[
    ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".oci", ".password-store", ".pki", ".vault-token",
    ".boto", ".s3cfg", ".my.cnf", ".yarnrc.yml", ".terraformrc", ".terraform.d/credentials.tfrc.json",
    ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".composer/auth.json",
    ".m2/settings-security.xml", ".cache/huggingface/token", ".cache/huggingface/stored_tokens", ".huggingface",
    ".claude.json", ".claude/.credentials.json", ".claude/history.jsonl", ".claude/ide", ".claude/projects",
    ".claude/settings.json", ".codex", ".gemini", ".ollama/id_ed25519",
    ".config/1Password", ".config/Bitwarden", ".config/containers/auth.json", ".config/doctl", ".config/gcloud",
    ".config/gh", ".config/git/credentials", ".config/github-copilot", ".config/glab-cli", ".config/hub",
    ".config/op", ".config/pypoetry/auth.toml", ".config/rclone", ".config/sops", ".config/fish",
    ".local/share/keyrings", ".local/share/kwalletd", ".local/share/opencode/auth.json", ".local/share/fish",
    ".mozilla", ".thunderbird", ".config/google-chrome", ".config/chromium", ".config/BraveSoftware",
    ".config/microsoft-edge", ".config/Code/User/globalStorage",
    "Library/Keychains", "Library/Cookies", "Library/Application Support/Google", "Library/Application Support/Firefox",
    ".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv", ".zprofile", ".secrets",
    ".bash_aliases", ".bash_login", ".zlogin",
];
/// Build tools need these, so they are hidden only if they hold a password.
#[rustfmt::skip]
const TOOL_SETTINGS: &[&str] = &[
    ".m2/settings.xml", ".gradle/gradle.properties", ".config/pip/pip.conf", ".pip/pip.conf", ".config/uv/uv.toml",
    ".bundle/config", ".condarc", ".cargo/config.toml", ".nuget/NuGet/NuGet.Config", ".yarnrc",
];
/// Variables that say where credentials are.
const CREDENTIAL_VARIABLES: &[&str] = &[
    "AWS_SHARED_CREDENTIALS_FILE",
    "DOCKER_CONFIG",
    "GH_CONFIG_DIR",
    "GNUPGHOME",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "KUBECONFIG",
    "NETRC",
];

pub(super) const GIT_SETTINGS: &[&str] =
    &[".gitconfig", ".gitignore", ".gitignore_global", ".config/git"];

/// Each with the variable that moves it.
const CACHES: &[(&str, Option<&str>)] = &[
    (".npm", Some("npm_config_cache")),
    (".cache/yarn", None),
    (".yarn/berry/cache", None),
    (".cache/pnpm", None),
    (".local/share/pnpm/store", None),
    (".bun/install/cache", Some("BUN_INSTALL_CACHE_DIR")),
    (".cache/node/corepack", Some("COREPACK_HOME")),
    (".cache/node-gyp", None),
    (".cache/pip", Some("PIP_CACHE_DIR")),
    (".cache/uv", Some("UV_CACHE_DIR")),
    (".cache/pypoetry", Some("POETRY_CACHE_DIR")),
    (".cache/pre-commit", Some("PRE_COMMIT_HOME")),
    (".cache/go-build", Some("GOCACHE")),
    ("go/pkg", None),
    (".cache/ccache", Some("CCACHE_DIR")),
    (".cache/sccache", None),
    (".m2/repository", None),
    (".gradle/caches", None),
    (".nuget/packages", None),
    ("Library/Caches", None),
];

pub(super) struct Cache {
    pub(super) path: PathBuf,
    /// If the cache does not exist, this can put one in the temporary folder.
    pub(super) variable: Option<&'static str>,
}

pub(super) fn credentials(home: &Path) -> Vec<PathBuf> {
    let is_secret = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default();
        Files::is_secret(name.as_ref()) || name.as_encoded_bytes().ends_with(b"_history")
    };
    let at_the_top =
        fs::read_dir(home).into_iter().flatten().flatten().map(|it| it.path()).filter(is_secret);
    let mut found: Vec<_> =
        CREDENTIALS.iter().map(|name| home.join(name)).chain(at_the_top).collect();
    found.extend(TOOL_SETTINGS.iter().map(|name| home.join(name)).filter(|it| holds_password(it)));
    found.extend(CREDENTIAL_VARIABLES.iter().filter_map(|name| folder_in(name)));
    found.extend(folder_in("CARGO_HOME").map(|cargo| cargo.join("credentials.toml")));
    if let Some(config) = folder_in("XDG_CONFIG_HOME") {
        found.extend(
            CREDENTIALS.iter().filter_map(|name| Some(config.join(name.strip_prefix(".config/")?))),
        );
    }
    found
}

pub(super) fn caches(home: &Path) -> Vec<Cache> {
    let usual = |name: &str| match (name.strip_prefix(".cache/"), folder_in("XDG_CACHE_HOME")) {
        (Some(below), Some(cache)) => cache.join(below),
        _ => home.join(name),
    };
    let cache = |(name, variable): &(&str, Option<&'static str>)| Cache {
        path: variable.and_then(folder_in).unwrap_or_else(|| usual(name)),
        variable: *variable,
    };
    let mut caches: Vec<_> = CACHES.iter().map(cache).collect();

    // Not all of cargo's folder: its programs and settings are used outside the sandbox.
    let cargo = folder_in("CARGO_HOME").unwrap_or_else(|| home.join(".cargo"));
    for name in ["registry", "git"] {
        // Cargo could not make them from inside. This fails unless cargo's own folder exists.
        _ = fs::create_dir(cargo.join(name));
    }
    let of_cargo =
        ["registry", "git", ".package-cache", ".package-cache-mutate"].map(|name| cargo.join(name));
    let moved = ["CARGO_TARGET_DIR", "GOMODCACHE"].into_iter().filter_map(folder_in);
    caches.extend(of_cargo.into_iter().chain(moved).map(|path| Cache { path, variable: None }));
    caches
}

fn holds_password(file: &Path) -> bool {
    let text = fs::read_to_string(file).unwrap_or_default().to_lowercase();
    text.lines().filter(|line| !line.trim_start().starts_with('#')).any(|line| {
        ["password", "token", "secret", "apikey"].iter().any(|word| line.contains(word))
            || super::plan::has_password(line)
    })
}

fn folder_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}
