use std::fs;

use ai_core::ModelErrorKind::{self, *};
use ai_core::Provider;
use ai_local::LocalProvider;
use serde_json::json;

use crate::hub::SHARD;
use crate::tiny::Tiny;
use crate::{ask, assert_fails, events, notices, request, try_ask};

#[tokio::test]
async fn a_folder_is_quantised_once_and_left_alone() {
    let tiny = Tiny::random();
    for expected in [true, false] {
        let events = events(&tiny.model().await, &request("Hi", 1)).await;
        assert_eq!(format!("{events:?}").contains("Quantising"), expected);
    }
    assert_eq!(fs::read_dir(tiny.folder()).unwrap().count(), 4);
    tiny.configure("rope_theta", json!(500));
    assert!(notices(&tiny.model().await).await.contains("has changed"));
}

#[tokio::test]
async fn a_damaged_or_outdated_cache_is_rebuilt() {
    let tiny = Tiny::random();
    let expected = ask(&tiny.model().await, &request("Hi", 8)).await;
    let path = tiny.cached().join("model.bin");
    let good = fs::read(&path).unwrap();
    let flipped = |at: usize| [&good[..at], &[good[at] ^ 1], &good[at + 1..]].concat();
    for bad in [flipped(good.len() / 2), flipped(14), good[..good.len() - 9].to_vec(), Vec::new()] {
        // The last model may still have the file mapped, so it is replaced and not overwritten.
        fs::write(path.with_extension("bad"), bad).unwrap();
        // Windows refuses even that until the model's threads have ended.
        let replace = |_| {
            std::thread::sleep(std::time::Duration::from_millis(10));
            fs::rename(path.with_extension("bad"), &path).is_ok()
        };
        assert!((0..1000).any(replace));
        assert!(notices(&tiny.model().await).await.starts_with("Preparing the model again"));
        assert_eq!(ask(&tiny.model().await, &request("Hi", 8)).await, expected);
    }
}

#[tokio::test]
async fn what_a_killed_process_left_is_tidied() {
    let tiny = Tiny::random();
    ask(&tiny.model().await, &request("Hi", 1)).await;
    fs::create_dir(tiny.cached().join("download")).unwrap();
    assert_eq!(notices(&tiny.model().await).await, "");
    assert!(!tiny.cached().join("download").exists());
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_full_disk_is_reported_and_leaves_no_half_model() {
    let tiny = Tiny::random();
    ask(&tiny.model().await, &request("Hi", 1)).await;
    fs::remove_file(tiny.cached().join("model.bin")).unwrap();
    std::os::unix::fs::symlink("/dev/full", tiny.cached().join("model.draft")).unwrap();
    let model = tiny.model().await;
    assert_fails(try_ask(&model, &request("Hi", 1)).await, Setup, "disk space");
    assert_eq!(fs::read_dir(tiny.cached()).unwrap().count(), 1);
    ask(&model, &request("Hi", 1)).await;
}

async fn check(spoil: impl FnOnce(&Tiny), kind: ModelErrorKind, words: &str) {
    let tiny = Tiny::random();
    spoil(&tiny);
    let provider = LocalProvider::new(tiny.options());
    let outcome = async { try_ask(&provider.model(&tiny.name()).await?, &request("Hi", 1)).await };
    assert_fails(outcome.await, kind, words);
}

#[tokio::test]
async fn a_bad_config_is_explained() {
    check(|tiny| tiny.write("config.json", "[]"), Setup, "config.json").await;
    for (key, value, kind, words) in [
        ("model_type", json!("gpt2"), Unsupported, "gpt2"),
        ("rope_scaling", json!({ "factor": 8 }), Unsupported, "rope_scaling"),
        ("num_attention_heads", json!(0), Setup, "do not fit"),
        ("num_key_value_heads", json!(3), Setup, "do not fit"),
        ("hidden_size", json!(u64::MAX), Setup, "do not fit"),
        ("intermediate_size", json!(64), Setup, "shape"),
        ("vocab_size", json!(100), Unsupported, "more tokens"),
    ] {
        check(|tiny| tiny.configure(key, value), kind, words).await;
    }
}

#[tokio::test]
async fn bad_weights_and_tokenizers_are_explained() {
    let cut =
        |tiny: &Tiny| tiny.write(SHARD, &fs::read(tiny.folder().join(SHARD)).unwrap()[..5000]);
    check(cut, Setup, "cut short").await;
    check(|tiny| tiny.write(SHARD, "not weights at all"), Setup, "not a safetensors").await;
    check(|tiny| fs::remove_file(tiny.folder().join(SHARD)).unwrap(), Setup, "shard").await;
    check(|tiny| tiny.write("tokenizer.json", "{}"), Unsupported, "tokenizer").await;
}

/// The first release cached this model of one layer, which has all four of that format's kinds of tensor. Each
/// word leads to the next only through the layer's matrices, so the reply shows that they were converted.
#[tokio::test]
async fn a_model_in_the_first_format_is_converted_without_a_download() {
    let cache = tempfile::tempdir().unwrap();
    fs::create_dir(cache.path().join("owner--old")).unwrap();
    fs::write(cache.path().join("owner--old/model.bin"), include_bytes!("../format-1.bin"))
        .unwrap();
    let mut options = ai_local::LocalOptions::new(cache.path());
    options.offline = true;
    for is_converted in [true, false] {
        let model = LocalProvider::new(options.clone()).model("owner/old").await.unwrap();
        assert_eq!(notices(&model).await.contains("Converting"), is_converted);
        assert_eq!(ask(&model, &request("Hi", 16)).await.message.text, "abcdefgh");
    }
}
