use std::io::{self, IsTerminal};

use oriel::Oriel;
use oriel::ai::{Attachment, Image, text};
use oriel::chat::ChatRequest;

use crate::args::TurnFlags;
use crate::conversation::{Conversation, Output};
use crate::{Failure, input, screen};

const NEED_SESSION: &[&str] = &[
    "/undo", "/redo", "/rewind", "/revert", "/fork", "/review", "/accept", "/reject", "/compact",
    "/diff", "/cost", "/rename",
];

pub(super) async fn run(
    oriel: &Oriel,
    prompt: String,
    output: Output,
    flags: TurnFlags,
) -> Result<(), Failure> {
    let request = request(prompt, &input::piped().await?)?;
    let word = request.text.split_whitespace().next().unwrap_or_default();
    if NEED_SESSION.contains(&word) && !flags.resume && flags.session.is_none() {
        return Err(Failure::Usage(format!(
            "{word} acts on a session; add --continue, or --session ID"
        )));
    }
    let mut conversation =
        Conversation::open(oriel, flags, has_user(output.json || output.quiet)).await?;
    conversation.output = output;
    let before = conversation.session.options();
    let is_plan_step = request.text.starts_with("/next") || request.text.starts_with("/implement");
    conversation.submit(request).await?;
    if conversation.session.options() != before && !is_plan_step {
        screen::note("that ends with this run; to keep it, use a flag each time, or a setting");
    }
    Ok(())
}

pub(super) fn has_user(is_for_a_program: bool) -> bool {
    !is_for_a_program && io::stdin().is_terminal() && io::stderr().is_terminal()
}

pub(super) fn request(prompt: String, piped: &[u8]) -> Result<ChatRequest, Failure> {
    let has_prompt = !prompt.trim().is_empty() && prompt != "-";
    if let Some(image) = Image::from_bytes(piped).filter(|_| has_prompt) {
        return Ok(ChatRequest::from(prompt).attach(Attachment::image("stdin", image)));
    }
    let not_text = || {
        Failure::Error(
            "the piped input is not text, nor a picture with a prompt to go with it".into(),
        )
    };
    let piped = text::with_lf(&text::decode(piped).ok_or_else(not_text)?.text).into_owned();
    match (has_prompt, piped.trim().is_empty()) {
        (true, true) => Ok(prompt.into()),
        (true, false) => Ok(ChatRequest::from(prompt).attach(Attachment::text("stdin", piped))),
        (false, false) => Ok(piped.trim_end().into()),
        (false, true) => Err(Failure::Usage(
            "there is no prompt; try: oriel run \"What does this project do?\"".into(),
        )),
    }
}
