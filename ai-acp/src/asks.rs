//! Approvals and questions, put to the editor's user.

use agent_client_protocol::UntypedMessage;
use agent_client_protocol::v1::schema::{
    self as acp, PermissionOption, PermissionOptionKind as Kind, ToolCallUpdateFields,
};
use oriel::ai::{FileState, Preview, ToolCall};
use oriel::chat::{Answer, Approval, Ask, Choice, Question};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::calls;
use crate::reasonix;
use crate::session::Live;
use oriel::ai::text::fenced;

/// An ask that gets no proper answer is dropped, which is a no.
pub(crate) async fn put(session: &Live, ask: Ask, cancel: CancellationToken) {
    match ask {
        Ask::Approval(approval) => {
            let answer = approve(session, &approval).await;
            // An editor answers its open requests as it cancels. That is no decision of the user's.
            if cancel.is_cancelled() {
                return std::future::pending().await;
            }
            approval.answer(answer);
        }
        Ask::Question(question) => {
            let can_type =
                session.editor.can.elicitation.as_ref().is_some_and(|it| it.form.is_some());
            let answer = if can_type {
                elicit(session, &question).await
            } else {
                choose(session, &question).await
            };
            if let Some(answer) = answer {
                question.answer(answer);
            }
        }
        _ => {}
    }
}

async fn approve(session: &Live, approval: &Approval) -> Answer {
    let mut content = Vec::new();
    if let Preview::Changes(changes) = &approval.preview {
        for change in changes.changes() {
            let bytes = |state: &Option<FileState>| state.as_ref().map(|state| state.bytes.clone());
            let diff = calls::diff(
                session.path_of(change.path.name()),
                bytes(&change.before).as_deref(),
                bytes(&change.after).as_deref(),
            );
            let owned = diff.is_none().then(|| change.clone());
            let hunks = tokio::task::spawn_blocking(move || {
                owned.map(|it| format!("{}\n{}", it.path, it.diff()))
            })
            .await;
            content.extend(diff.or(hunks.ok().flatten().map(|hunks| fenced(&hunks).into())));
        }
    }
    let shown = calls::describe(session, &approval.call, &approval.title);
    let changed = calls::locations(&content);
    // Editors cut a title to one short line, and not all of them show raw input.
    let in_full = match &approval.preview {
        Preview::None => Some(format!("{:#}", Value::from(approval.call.arguments.clone()))),
        Preview::Command(command) if command.line.len() > 50 || command.line.contains('\n') => {
            Some(command.line.clone())
        }
        _ => None,
    };
    content.extend(in_full.map(|text| fenced(&text).into()));
    content.extend(approval.reason.iter().map(|reason| format!("Asking because {reason}.").into()));
    let fields = ToolCallUpdateFields::new()
        .title(&approval.title)
        .kind(shown.kind)
        .status(acp::ToolCallStatus::Pending);
    let fields = fields.raw_input(shown.raw_input).locations(if changed.is_empty() {
        shown.locations
    } else {
        changed
    });
    let fields = fields.content(Some(content).filter(|content| !content.is_empty()));

    let choices = approval.choices();
    let option = |choice: &Choice| {
        let kind = match choice.answer {
            Answer::Once => Kind::AllowOnce,
            Answer::Reject(_) => Kind::RejectOnce,
            _ => Kind::AllowAlways,
        };
        PermissionOption::new(choice.id, &choice.label, kind)
    };
    let call = acp::ToolCallUpdate::new(shown.tool_call_id, fields);
    let id = request(session, call, choices.iter().map(option).collect()).await;
    let chosen = choices.into_iter().find(|choice| Some(choice.id) == id.as_deref());
    chosen.map_or(Answer::Reject(String::new()), |choice| choice.answer)
}

/// For an editor without forms: the answers are the buttons. With none to offer, the model is told
/// to ask in its reply.
async fn choose(session: &Live, question: &Question) -> Option<String> {
    question.options.first()?;
    let id = format!("ask-{}", ToolCall::fresh_id());
    let option = |(index, answer): (usize, &String)| {
        PermissionOption::new(
            format!("{id}:{index}"),
            if answer.trim().is_empty() { "(nothing)" } else { answer },
            Kind::AllowOnce,
        )
    };
    let mut options: Vec<_> = question.options.iter().enumerate().map(option).collect();
    options.push(PermissionOption::new(format!("{id}:cancel"), "Do not answer", Kind::RejectOnce));
    let input = json!({ "question": question.text, "options": question.options });
    let fields = ToolCallUpdateFields::new()
        .title(&question.text)
        .kind(acp::ToolKind::Other)
        .raw_input(input);
    let chosen = request(session, acp::ToolCallUpdate::new(id.clone(), fields), options).await?;
    if !session.editor.is_reasonix {
        let done = ToolCallUpdateFields::new().status(acp::ToolCallStatus::Completed);
        session
            .editor
            .update(acp::SessionUpdate::ToolCallUpdate(acp::ToolCallUpdate::new(id, done)))
            .await;
    }
    question.options.get(chosen.rsplit(':').next()?.parse::<usize>().ok()?).cloned()
}

async fn elicit(session: &Live, question: &Question) -> Option<String> {
    let mut properties = json!({});
    if !question.options.is_empty() {
        properties["choice"] =
            json!({ "type": "string", "title": "Choose", "enum": question.options });
    }
    properties["answer"] = json!({ "type": "string", "title": "In your own words" });
    let form = json!({
        "sessionId": session.editor.session(), "mode": "form", "message": question.text,
        "requestedSchema": { "type": "object", "properties": properties },
    });
    let reply =
        session.editor.request(UntypedMessage::new("elicitation/create", form).ok()?).await.ok()?;
    let given = ["choice", "answer"]
        .map(|field| reply["content"][field].as_str().filter(|it| !it.trim().is_empty()));
    let given: Vec<_> = given.into_iter().flatten().collect();
    (reply["action"] == "accept" && !given.is_empty()).then(|| given.join(". "))
}

/// The id of the option that was chosen.
async fn request(
    session: &Live,
    call: acp::ToolCallUpdate,
    options: Vec<PermissionOption>,
) -> Option<String> {
    let editor = &session.editor;
    let mut request =
        serde_json::to_value(acp::RequestPermissionRequest::new(editor.session(), call, options))
            .ok()?;
    if editor.is_reasonix {
        reasonix::permission(&mut request);
    }
    let reply: Value = editor
        .request(UntypedMessage::new("session/request_permission", request).ok()?)
        .await
        .ok()?;
    let outcome = &reply["outcome"];
    outcome["optionId"].as_str().filter(|_| outcome["outcome"] == "selected").map(str::to_owned)
}
