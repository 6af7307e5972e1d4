use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ai_core::{Ai, ChangeSet, FileError, FileState, Files, Workspace};
use ai_testkit::MemoryWorkspace;

fn open(workspace: &Arc<MemoryWorkspace>) -> Files {
    Ai::builder().workspace(workspace.clone()).build().files().unwrap().clone()
}

async fn changes(files: &Files, wanted: &[(&str, Option<&[u8]>)]) -> ChangeSet {
    let mut set = ChangeSet::default();
    for (name, bytes) in wanted {
        let path = files.resolve(name).await.unwrap();
        let before = set.state(files, &path).await.unwrap();
        set.stage(files, path, before, bytes.map(|bytes| FileState::new(bytes, None)))
            .await
            .unwrap();
    }
    set
}

#[tokio::test]
async fn paths_stay_inside_the_workspace() {
    let files = open(&MemoryWorkspace::new([("a/b.txt", "")]));
    assert_eq!(files.resolve("./a/../a//b.txt").await.unwrap().name(), "a/b.txt");
    assert_eq!(files.resolve(files.roots()[0].join("a")).await.unwrap().name(), "a");
    for outside in ["..", "a/../../x", "/elsewhere", "../project-2/x"] {
        assert!(matches!(files.resolve(outside).await, Err(FileError::Outside(_))), "{outside}");
    }
}

#[tokio::test]
async fn one_policy_binds_resolving_and_listing() {
    let excluded = [
        ".env",
        "a/.ENV.local",
        "k/id_rsa",
        "tls.pem",
        ".aws/config",
        "private/x.txt",
        "a/draft.md",
        "open/.env",
        "open/test.key",
        ".env~",
        "#.env#",
        ".env.swp",
        ".env-prod",
        "a/.id_rsa.swp",
        "id_ed25519_github",
        "terraform.tfstate.1700000000.backup",
        "credentials (1).json",
        "credentials.json.bak2",
        "tls.pem.old",
        "b/x.log",
    ];
    let allowed = [
        ".env.example",
        "k/id_rsa.pub",
        "draft.md",
        "env.rs",
        "test.key",
        "open/x",
        ".env.example.bak",
        "old.rs",
    ];
    let workspace = MemoryWorkspace::new(excluded.iter().chain(&allowed).map(|name| (*name, "")));
    workspace
        .set(".orielignore", "\u{feff}private/\r\n!test.key\r\n!open/**\r\n*.log\r\n.orielignore");
    workspace.set("b/.orielignore", "!*.log");
    workspace.set("a/.orielignore", "*.md");
    let ai = Ai::builder().workspace(workspace).reveal("/test.key").build();
    let files = ai.files().unwrap();
    for name in excluded {
        assert!(matches!(files.resolve(name).await, Err(FileError::Excluded(_))), "{name}");
    }
    let listing = files.list(&files.resolve("").await.unwrap()).await.unwrap();
    let mut expected = allowed.to_vec();
    expected.sort();
    assert_eq!(listing.files.iter().map(|path| path.name()).collect::<Vec<_>>(), expected);
}

#[tokio::test]
async fn an_ignore_file_that_cannot_be_understood_exposes_nothing() {
    let files = open(&MemoryWorkspace::new([(".orielignore", "ok\n[z-a]"), ("x", "")]));
    assert!(files.resolve("x").await.unwrap_err().to_string().contains(".orielignore: line 2"));
    let files = open(&MemoryWorkspace::new([(".orielignore", b"# caf\xe9\ncaf\xe9")]));
    assert!(files.resolve("x").await.unwrap_err().to_string().contains("line 2 is not UTF-8"));
}

#[tokio::test]
async fn a_change_set_applies_whole_or_not_at_all() {
    let workspace = MemoryWorkspace::new([("a", "1"), ("b", "2"), ("c", "3")]);
    let (files, original) = (open(&workspace), workspace.files());
    let set =
        changes(&files, &[("a", None), ("new", Some(b"x")), ("b", Some(b"y")), ("c", Some(b"z"))])
            .await;
    workspace.fail_writes_to("c");
    assert!(set.apply(&files).await.unwrap_err().to_string().starts_with("cannot write c"));
    assert_eq!(workspace.files(), original);

    workspace.set("b", "changed after the preview");
    assert!(matches!(set.apply(&files).await, Err(FileError::Stale(name)) if name == "b"));
    assert_eq!(workspace.text("a").unwrap(), "1");
}

#[tokio::test]
async fn apply_then_invert_restores_every_byte() {
    let names = ["a", "b", "d/c", "d/e/f"];
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut file = || {
            let bytes = (0..random.usize(..20)).map(|_| random.u8(..)).collect::<Vec<_>>();
            (names[random.usize(..4)], random.bool().then_some(bytes))
        };
        let workspace = MemoryWorkspace::new(
            (0..5).map(|_| file()).filter_map(|(name, bytes)| Some((name, bytes?))),
        );
        let (files, original, wanted) =
            (open(&workspace), workspace.files(), [file(), file(), file(), file()]);
        let set = changes(
            &files,
            &wanted.iter().map(|(name, bytes)| (*name, bytes.as_deref())).collect::<Vec<_>>(),
        )
        .await;

        set.apply(&files).await.unwrap();
        assert_eq!(workspace.files().get(wanted[3].0), wanted[3].1.as_ref(), "seed {seed}");
        set.invert().apply(&files).await.unwrap();
        assert_eq!(workspace.files(), original, "seed {seed}");
    }
}

/// A workspace in which `.orielignore` cannot be read.
struct Denying(Arc<MemoryWorkspace>);

#[ai_core::async_trait]
impl Workspace for Denying {
    fn roots(&self) -> &[PathBuf] {
        self.0.roots()
    }

    async fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        if path.ends_with(".orielignore") {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        self.0.read(path).await
    }

    async fn list(&self, folder: &Path, limit: usize) -> io::Result<Vec<PathBuf>> {
        self.0.list(folder, limit).await
    }
}

#[tokio::test]
async fn an_ignore_file_that_cannot_be_read_exposes_nothing() {
    let workspace = Denying(MemoryWorkspace::new([(".orielignore", "hidden"), ("hidden", "")]));
    let ai = Ai::builder().workspace(Arc::new(workspace)).build();
    let files = ai.files().unwrap();
    assert!(files.resolve("hidden").await.unwrap_err().to_string().contains(".orielignore"));
    assert!(files.list(&files.resolve("").await.unwrap()).await.is_err());
}
