//! The crate's modules use each other one way.

use std::fs;
use std::path::{Path, PathBuf};

fn sources(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| sources(entry.unwrap().path())).collect(),
        Err(_) => vec![path.with_extension("rs")],
    }
}

#[test]
fn each_module_uses_only_those_that_are_declared_before_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let lib = fs::read_to_string(root.join("lib.rs")).unwrap();
    let order: Vec<_> =
        lib.lines().filter_map(|it| it.strip_prefix("mod ")?.strip_suffix(';')).collect();
    assert_eq!(order[..3], ["log", "view", "approval"]);
    for (at, module) in order.iter().enumerate() {
        for file in sources(root.join(module)) {
            let text = fs::read_to_string(&file).unwrap();
            // `super` leads to the root, and so to any module, from this many levels down.
            let below = file.strip_prefix(&root).unwrap();
            let depth = below.components().count() - usize::from(file.ends_with("mod.rs"));
            for line in text.lines().filter(|line| !line.trim_start().starts_with("//")) {
                assert!(!line.contains(&"super::".repeat(depth)), "{}: {line}", below.display());
                for path in line.split("crate::").skip(1) {
                    let used =
                        path.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
                    assert!(order[..=at].contains(&used), "{}: {line}", below.display());
                }
            }
        }
    }
}
