//! What a provider refuses must not be sent for ever.

use ai_chat::{ChatRequest, Outcome};
use ai_core::{
    Attachment, Capability, FinishReason, Image, Message, ModelError, ModelErrorKind as Kind,
    ModelEvent, ModelInfo, ModelRequest, Replayed,
};
use ai_testkit::{ScriptedModel, Step};
use serde_json::json;

use crate::support::{Rig, call, done, rig};

async fn seeing(steps: impl IntoIterator<Item = Step>) -> Rig {
    let mut info = ModelInfo::new("test/seeing");
    info.set(Capability::Images, true);
    Rig::new(ScriptedModel::with_info(info, steps), |ai| ai, |chat| chat).await
}

fn refusal(blames: Option<Replayed>) -> Step {
    Step::default().then_fail_with(ModelError::new(Kind::BadRequest, "no").with_blame(blames))
}

fn signed(step: Step) -> Step {
    step.and(ModelEvent::ProviderData(json!("signature")))
}

async fn show(rig: &Rig, bytes: &[u8]) -> Outcome {
    let picture = Attachment::image("shot", Image::from_bytes(bytes).unwrap());
    rig.session
        .send(ChatRequest::from("Look").attach(picture))
        .await
        .unwrap()
        .finish()
        .await
        .outcome
}

/// How many pictures and signatures each request had.
fn counts(rig: &Rig) -> Vec<(usize, usize)> {
    let is_signed =
        |it: &&Message| matches!(it, Message::Assistant(reply) if reply.provider_data.is_some());
    let count = |request: &ModelRequest| {
        let messages = &request.messages;
        (
            messages.iter().flat_map(Message::images).count(),
            messages.iter().filter(is_signed).count(),
        )
    };
    rig.model.requests().iter().map(|request| count(request)).collect()
}

#[tokio::test]
async fn refused_reasoning_costs_one_request_and_stays_out_after_a_restart() {
    let blamed = refusal(Some(Replayed::Reasoning));
    let mut rig = rig([signed(call("echo", "KEPT")), blamed, signed(done()), done()]).await;
    assert_eq!(rig.send("One").await.outcome, Outcome::Done);
    rig.restart().await;
    rig.send("Two").await;
    // The last request has only the new reply's.
    assert_eq!(counts(&rig), [(0, 0), (0, 1), (0, 0), (0, 1)]);
    assert!(rig.sent().contains(&"KEPT".to_owned()));
}

#[tokio::test]
async fn a_refused_picture_gives_way_to_a_note_and_accepted_ones_stay() {
    for blames in [Some(Replayed::Images), None] {
        let rig = seeing([done(), refusal(blames), done(), done()]).await;
        show(&rig, b"\x89PNG good").await;
        assert_eq!(show(&rig, b"\x89PNG bad").await, Outcome::Done);
        rig.send("Go on").await;
        assert_eq!(counts(&rig), [(1, 0), (2, 0), (1, 0), (1, 0)]);
        assert!(rig.sent()[2].contains("refused it"));
        assert!(format!("{:?}", rig.events()).contains("trying again without the picture"));
    }
}

#[tokio::test]
async fn a_repair_that_does_not_help_loses_nothing() {
    let rig = seeing([signed(done()), refusal(None), refusal(None), refusal(None), done()]).await;
    rig.send("One").await;
    assert!(matches!(show(&rig, b"\x89PNG").await, Outcome::Failed { .. }));
    rig.send("Again").await;
    assert_eq!(counts(&rig), [(0, 0), (1, 1), (0, 1), (1, 0), (1, 1)]);
}

#[tokio::test]
async fn a_request_that_is_too_large_for_its_picture_goes_without() {
    let rig = seeing([Step::error(Kind::Overflow), done()]).await;
    assert_eq!(show(&rig, b"\x89PNG").await, Outcome::Done);
    assert_eq!(counts(&rig), [(1, 0), (0, 0)]);
}

#[tokio::test]
async fn a_filtered_summary_replaces_nothing() {
    let rig = rig([
        Step::text("word ".repeat(2000)),
        Step::text("Half a").then_finish(FinishReason::Refusal),
        done(),
    ])
    .await;
    rig.send("One").await;
    assert!(rig.session.compact().await.is_err());
    rig.send("Two").await;
    assert_eq!(rig.sent()[0], "One");
}

#[cfg(feature = "pictures")]
#[tokio::test]
async fn a_picture_is_scaled_only_if_a_provider_might_refuse_its_size() {
    use base64::Engine;
    use image::{ImageFormat, RgbImage};
    let mut random = fastrand::Rng::with_seed(1);
    let noise =
        RgbImage::from_fn(1200, 1200, |_, _| [random.u8(..), random.u8(..), random.u8(..)].into());
    for (pixels, expected) in [
        (RgbImage::new(90, 9000), ("image/png", (20, 2000))),
        (RgbImage::new(2000, 10), ("image/png", (2000, 10))),
        (noise, ("image/jpeg", (1200, 1200))),
    ] {
        let mut file = std::io::Cursor::new(Vec::new());
        pixels.write_to(&mut file, ImageFormat::Png).unwrap();
        let rig = seeing([done()]).await;
        show(&rig, file.get_ref()).await;

        let request = rig.last_request();
        let sent = request.messages[0].images().next().unwrap();
        let bytes = base64::engine::general_purpose::STANDARD.decode(&sent.base64).unwrap();
        let size = image::load_from_memory(&bytes).unwrap().into_rgb8().dimensions();
        assert_eq!((sent.media_type.as_str(), size), expected);
        let was_told = format!("{:?}", rig.events()).contains("too large for some providers");
        assert!(sent.base64.len() <= 5_000_000 && was_told == (bytes != *file.get_ref()));
    }
}
