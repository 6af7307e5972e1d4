//! Watches each exchange go by.

use std::sync::Arc;
use std::time::{Instant, UNIX_EPOCH};

use ai_core::layer::{self, ModelService};
use ai_core::{ModelError, ModelEvent};
use futures::{StreamExt, stream};

use super::History;
use super::format::Answer;
use super::queue::{Job, Queue, Ticket};

impl tower::Layer<ModelService> for History {
    type Service = ModelService;

    fn layer(&self, inner: ModelService) -> ModelService {
        let queue = self.queue.clone();
        layer::service(move |call| {
            let ticket = Ticket::default();
            let time = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
            let notice = queue.take_problem().map(|problem| Ok(ModelEvent::Notice(problem)));
            queue.push(Job::Request {
                ticket: ticket.clone(),
                time,
                model: call.model.clone(),
                request: call.request.clone(),
            });
            let mut watch = Watch {
                queue: queue.clone(),
                ticket,
                start: Instant::now(),
                answer: Some(Box::default()),
            };
            stream::iter(notice)
                .chain(layer::call(&inner, call).inspect(move |event| watch.see(event)))
                .boxed()
        })
    }
}

/// It hands in what it has when the reply ends, or when that is dropped.
struct Watch {
    queue: Arc<Queue>,
    ticket: Ticket,
    start: Instant,
    answer: Option<Box<Answer>>,
}

impl Watch {
    fn see(&mut self, event: &Result<ModelEvent, ModelError>) {
        let Some(answer) = &mut self.answer else { return };
        match event {
            Ok(event) => {
                if matches!(
                    event,
                    ModelEvent::Text(_)
                        | ModelEvent::Reasoning(_)
                        | ModelEvent::ToolCall(_)
                        | ModelEvent::Working
                ) {
                    answer
                        .first_output_milliseconds
                        .get_or_insert_with(|| self.start.elapsed().as_millis() as u64);
                }
                answer.is_complete = answer.reply.add(event);
            }
            Err(error) => answer.error = Some(error.clone()),
        }
        if answer.is_complete || answer.error.is_some() {
            self.hand_in();
        }
    }

    fn hand_in(&mut self) {
        if let Some(mut answer) = self.answer.take() {
            answer.milliseconds = self.start.elapsed().as_millis() as u64;
            self.queue.push(Job::Reply { ticket: self.ticket.clone(), answer });
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.hand_in();
    }
}
