//! Decides which hosts a sandboxed command reaches. A new one is one question, while the connection waits.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use ai_core::{Action, HostGate, ToolCall};
use ai_support::lock;
use futures::FutureExt;
use tokio::sync::{mpsc, oneshot};

use super::TurnContext;
use super::approve::{Verdict, approve};
use crate::approval::{PendingCall, Ruling};
use crate::log::Denial;

/// The hosts of one command.
pub(super) struct Hosts<'a> {
    turn: &'a TurnContext,
    /// For each host that has been ruled on, why it was refused, if it was.
    decided: Arc<Mutex<BTreeMap<String, Option<String>>>>,
    wanted: mpsc::UnboundedReceiver<(String, oneshot::Sender<bool>)>,
}

impl<'a> Hosts<'a> {
    /// The gate outlives the call if the command does. Nobody can be asked then, so only grants count.
    pub(super) fn new(turn: &'a TurnContext) -> (Self, HostGate) {
        let (sender, wanted) = mpsc::unbounded_channel();
        let hosts = Self { turn, decided: Arc::default(), wanted };
        let decided = hosts.decided.clone();
        let approver = turn.setup().approver.clone();
        let mode = turn.options().mode;
        let gate = move |host: String| {
            let (call, action) = connection(&host);
            let pending = PendingCall {
                call: &call,
                title: action.title(),
                effect: action.effect(),
                preview: action.preview(),
            };
            let is_allowed = lock(&decided).get(&host) == Some(&None)
                || matches!(approver.rule(&pending, mode, &[]), Ruling::Run(_));
            let (reply, answer) = oneshot::channel();
            if !is_allowed {
                _ = sender.send((host, reply));
            }
            async move { is_allowed || answer.await == Ok(true) }.boxed()
        };
        (hosts, Arc::new(gate))
    }

    /// Puts each new host to the user.
    pub(super) async fn answer(&mut self) -> Infallible {
        while let Some((host, reply)) = self.wanted.recv().await {
            if !lock(&self.decided).contains_key(&host) {
                let refusal = self.ask(&host).await;
                lock(&self.decided).insert(host.clone(), refusal);
            }
            _ = reply.send(lock(&self.decided).get(&host) == Some(&None));
        }
        std::future::pending().await
    }

    async fn ask(&self, host: &str) -> Option<String> {
        let (call, action) = connection(host);
        let Verdict::Denied(denial, why) = approve(self.turn, &call, &action).await else {
            return None;
        };
        if denial == Denial::NeedsHostGrant {
            self.turn.warn_once(&format!(
                "a command could not reach {host}; to let it, add the host to approvals.hosts"
            ));
        } else {
            self.turn.notice(format!("the command was not let through to {host}: {why}"));
        }
        Some(why)
    }

    /// What the model is told of the hosts that the command did not reach.
    pub(super) fn refusals(self) -> Vec<String> {
        let refusal = |(host, why): (&String, &Option<String>)| {
            Some(format!("the sandbox refused a connection to {host}: {}", why.as_ref()?))
        };
        lock(&self.decided).iter().filter_map(refusal).collect()
    }
}

/// A connection as a call, so that the same rules and policies hold as for any other request.
fn connection(host: &str) -> (ToolCall, Action) {
    let call = ToolCall::new(ToolCall::fresh_id(), "network", serde_json::json!({ "host": host }));
    let title = format!("Let the running command connect to {host}");
    (call, Action::network(title, host, async { Ok("".into()) }))
}
