//! An embedder spawns these futures. This fails to compile if one of them cannot be sent.

use oriel::chat::{Session, SessionFilter};
use oriel::{Environment, Oriel, Settings};

fn send(_: impl Future + Send) {}

#[expect(dead_code, reason = "the compiler is the test")]
fn futures_are_send(oriel: &Oriel, session: &Session, settings: &Settings) {
    let chat = oriel.chat();
    send(Settings::load(Environment::from_process(), "."));
    send(settings.set_trusted(true));
    send(Oriel::builder().build());
    send(oriel.close());
    send(chat.commands());
    send(chat.complete("", 0));
    send(chat.parse(""));
    send(chat.new_session());
    send(chat.open_session(session.id()));
    send(chat.latest_session());
    send(chat.list_sessions(&SessionFilter::default()));
    send(chat.delete_session(session.id()));
    send(chat.recover());
    send(async { Some(session.send("").await.ok()?.finish().await) });
    send(session.leave_message(""));
    send(session.command(""));
    send(session.fork(1));
    send(session.undo());
    send(session.rewind(1));
    send(session.reviews());
    send(session.explain(""));
    send(chat.replay(&[], &[]));
    send(chat.agents());
    send(chat.find_session(""));
    send(oriel.agents());
    send(oriel.doctor());
    send(oriel.prompts());
    send(oriel.prompt_diff(""));
    send(oriel.customize_prompt("", None));
    send(oriel.reset_prompt(""));
    send(session.editor_status());
}
