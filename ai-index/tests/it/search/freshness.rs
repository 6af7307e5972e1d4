use std::fs::{self, File};
use std::time::Duration;

use ai_core::Context;
use ai_index::IndexError;

use super::support::{Project, place, places};

const APPLE: (&str, &str) = ("a.py", "def apple():\n    pass\n");

#[tokio::test]
async fn changes_made_while_closed_are_found_and_only_they_are_indexed() {
    let project = Project::new(&[APPLE, ("b.py", "banana = 1\n"), ("c.py", "cherry = 1\n")]);
    assert_eq!(project.places("apple").await, ["a.py:1-2"]);
    project.write("a.py", format!("{}\n\n{}", "x = 1\n".repeat(200), APPLE.1));
    fs::rename(project.path("b.py"), project.path("moved.py")).unwrap();

    let (index, cx) = project.open().await;
    assert_eq!(index.update(&cx).await.unwrap().changed, 3);
    assert_eq!(index.update(&cx).await.unwrap().changed, 0);
    assert_eq!(place(&index.definitions("apple", 9, &cx).await.unwrap()[0]), "a.py:203-204");
    assert_eq!(project.places("banana").await, ["moved.py:1-1"]);
}

#[tokio::test]
async fn an_edit_that_keeps_the_size_and_the_time_is_found() {
    let project = Project::new(&[("a.txt", "apple")]);
    let time = fs::metadata(project.path("a.txt")).unwrap().modified().unwrap();
    for (index, word) in ["melon", "lemon", "mango", "peach"].into_iter().enumerate() {
        // Both at once and after the clock has moved on.
        tokio::time::sleep(Duration::from_millis(index as u64 % 2 * 40)).await;
        project.places("apple").await;
        project.write("a.txt", word);
        if cfg!(unix) {
            File::options()
                .write(true)
                .open(project.path("a.txt"))
                .unwrap()
                .set_modified(time)
                .unwrap();
        }
        assert_eq!(project.places(word).await, ["a.txt:1-1"]);
    }
}

#[tokio::test]
async fn what_is_ignored_excluded_binary_minified_or_huge_is_left_out() {
    let project = Project::new(&[
        (".gitignore", "out/\n"),
        (".orielignore", "private/\n"),
        ("ok.js", "needle"),
    ]);
    for name in [
        "out/a.js",
        "private/a.js",
        ".env",
        "id_rsa",
        "a.min.js",
        "Cargo.lock",
        "node_modules/a/a.js",
    ] {
        project.write(name, "needle");
    }
    project.write("blob.dat", b"needle\0\x01\x02\0\0\x07");
    project.write("bundle.js", "needle();".repeat(1000));
    project.write("huge.js", "needle\n".repeat(200_000));
    assert_eq!(project.places("needle").await, ["ok.js:1-1"]);

    let (index, cx) = project.open().await;
    project.write(".orielignore", "private/\nok.js\n");
    assert!(index.search_now("needle", &cx).await.unwrap().is_empty());
    assert_eq!(project.places("needle").await, [""; 0]);
}

#[tokio::test]
async fn a_workspace_over_a_limit_is_refused_before_anything_is_written() {
    let mut project = Project::new(&[APPLE, ("b.py", "b = 1")]);
    for (files, bytes, expected) in [(1, 1 << 20, "more than 1 files"), (9, 10, "MiB of text")] {
        (project.options.max_files, project.options.max_bytes) = (files, bytes);
        let (index, cx) = project.open().await;
        let error = index.search("apple", &cx).await.unwrap_err();
        assert!(
            matches!(error, IndexError::TooLarge { .. }) && error.to_string().contains(expected),
            "{error}"
        );
    }
    assert!(!project.options.cache.unwrap().exists());
}

#[tokio::test]
async fn damage_to_any_file_of_the_index_is_mended() {
    let project = Project::new(&[APPLE]);
    tokio::time::sleep(Duration::from_millis(30)).await;
    let damages: [fn(&mut Vec<u8>); 3] = [
        Vec::clear,
        |it| it.truncate(it.len() / 2),
        |it| {
            let half = it.len() / 2;
            it[..half].iter_mut().for_each(|byte| *byte ^= 0x55);
        },
    ];
    project.places("apple").await;
    for at in 0..project.cached().len() {
        for damage in damages.iter().map(Some).chain([None]) {
            // The index goes by a file's time to tell that it needs checking.
            tokio::time::sleep(Duration::from_millis(12)).await;
            let Some(path) = project.cached().get(at).cloned() else { continue };
            let mut bytes = fs::read(&path).unwrap();
            fs::remove_file(&path).unwrap();
            if let Some(damage) = damage {
                damage(&mut bytes);
                fs::write(&path, bytes).unwrap();
            }
            assert_eq!(project.places("apple").await, ["a.py:1-2"], "{path:?}");
        }
    }
}

#[tokio::test]
async fn while_another_writes_a_search_gives_only_lines_that_are_there() {
    let filler = "    step()\n".repeat(70);
    let (apple, pear) = (format!("def apple():\n{filler}\n"), format!("def pear():\n{filler}\n"));
    let project = Project::new(&[("a.py", &format!("{apple}{pear}")), ("b.py", "pear = 1")]);
    project.places("apple").await;
    let lock = project.cached().into_iter().find(|path| path.ends_with("lock")).unwrap();
    let lock = File::open(lock).unwrap();
    lock.lock().unwrap();
    project.write("a.py", &pear);
    fs::remove_file(project.path("b.py")).unwrap();

    let (index, cx) = project.open().await;
    let found = index.search("apple pear", &cx).await.unwrap();
    assert_eq!(found.hits.iter().map(place).collect::<Vec<_>>(), ["a.py:1-71"]);
    assert!(found.notes[0].contains("being updated"));
}

#[tokio::test(flavor = "multi_thread")]
async fn many_can_search_and_write_at_once() {
    let project = Project::new(&[APPLE]);
    let search = async |number: usize| {
        for round in 0..3 {
            project.write(&format!("{number}.txt"), format!("word{number} {round}"));
            assert_eq!(project.places("apple").await, ["a.py:1-2"]);
        }
    };
    futures::future::join_all((0..5).map(search)).await;
    assert_eq!(project.places("word").await.len(), 5);
}

#[tokio::test]
async fn a_cache_that_cannot_be_written_to_only_costs_a_note() {
    let project = Project::new(&[APPLE]);
    fs::write(project.options.cache.as_ref().unwrap(), "a file, where a folder should be").unwrap();
    let (index, cx) = project.open().await;
    let found = index.search("apple", &cx).await.unwrap();
    assert!(found.hits.len() == 1 && found.notes[0].contains("in memory"), "{found:?}");
}

#[tokio::test]
async fn a_watcher_indexes_changes_without_being_asked() {
    let project = Project::new(&[("src/a.py", APPLE.1)]);
    let (index, cx) = project.open().await;
    let appears = async |word: &str, cx: &Context| {
        while index.search_now(word, cx).await.unwrap().is_empty() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    let _watcher = index.watch(&cx);
    let all = async {
        appears("apple", &cx).await;
        project.write("src/new/b.py", "banana = 1");
        appears("banana", &cx).await;
        project.write("src/new/b.py", "cherry = 1");
        appears("cherry", &cx).await;
    };
    tokio::time::timeout(Duration::from_secs(60), all).await.unwrap();
}

#[tokio::test]
async fn deleting_leaves_nothing() {
    let project = Project::new(&[APPLE]);
    let (index, cx) = project.open().await;
    index.update(&cx).await.unwrap();
    index.delete(&cx).await.unwrap();
    assert_eq!(project.cached(), [""; 0].map(std::path::PathBuf::from));
    assert_eq!(places(&index, "apple", &cx).await, ["a.py:1-2"]);
}
