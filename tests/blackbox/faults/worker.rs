//! One agent. It makes a call at a time, sends again what may be sent again, and notes it all.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rand::RngExt;
use rand::rngs::StdRng;
use serde_json::Value;
use tokio::sync::watch;

use super::courier::{Courier, Manners, Outcome};
use super::journal::{Answer, Journal, State, Write};

const PAUSE: Duration = Duration::from_millis(25);

pub(super) struct Worker {
    pub name: String,
    pub rng: StdRng,
    pub nodes: Vec<Courier>,
    pub manners: Manners,
    pub journal: watch::Sender<Journal>,
    pub is_stopping: Arc<AtomicBool>,
}

impl Worker {
    pub(super) fn is_stopping(&self) -> bool {
        self.is_stopping.load(Ordering::Relaxed)
    }

    /// Makes a write that must succeed, and gives its answer. Half of them have an idempotency key,
    /// and are sent until one comes. Without an answer, nothing more may be done to the subject.
    pub(super) async fn write(
        &mut self,
        subject: &str,
        tool: &'static str,
        mut arguments: Value,
        leaves: State,
    ) -> Option<Value> {
        if self.is_stopping() {
            return None;
        }
        let number = self.journal.borrow().writes.get(subject).map_or(0, Vec::len);
        let mark = format!("{subject}, write {number}");
        let has_key = changes_schema(&arguments) || self.rng.random();
        arguments["reason"] = mark.as_str().into();
        if has_key {
            arguments["idempotency_key"] = mark.as_str().into();
        }
        let steps = arguments["steps"].as_array().map_or(0, Vec::len);
        let write = Write { mark, steps, leaves, is_answered: false };
        self.journal.send_modify(|it| it.writes.entry(subject.into()).or_default().push(write));

        let answer = self.call(tool, &arguments, has_key).await?;
        if answer["success"] != true {
            self.note_surprise(tool, &arguments, &answer.to_string());
            return None;
        }
        self.journal.send_modify(|journal| {
            journal.writes.get_mut(subject).expect("its writes")[number].is_answered = true;
            journal.writes_answered += 1;
        });
        if has_key && self.rng.random_ratio(1, 6) {
            self.ask(tool, arguments, |again| again["replayed"] == true).await;
        }
        Some(answer)
    }

    /// Makes a call that must change nothing, whenever it runs.
    pub(super) async fn ask(
        &mut self,
        tool: &'static str,
        arguments: Value,
        is_right: impl FnOnce(&Value) -> bool,
    ) {
        if let Some(answer) = self.call(tool, &arguments, false).await
            && !is_right(&answer)
        {
            self.note_surprise(tool, &arguments, &answer.to_string());
        }
    }

    async fn call(
        &mut self,
        tool: &'static str,
        arguments: &Value,
        may_repeat: bool,
    ) -> Option<Value> {
        loop {
            match self.send(tool, arguments, may_repeat && changes_schema(arguments)).await {
                Outcome::Answered(answer) => {
                    let call_id = answer["call_id"].as_str().unwrap_or_default().to_owned();
                    let noted = Answer { call_id, tool, is_success: answer["success"] == true };
                    self.journal.send_modify(|journal| journal.answers.push(noted));
                    return Some(answer);
                }
                Outcome::Wrong(what) => {
                    self.note_surprise(tool, arguments, &what);
                    return None;
                }
                Outcome::Unanswered => {
                    self.journal.send_modify(|journal| journal.unanswered += 1);
                    if !may_repeat {
                        return None;
                    }
                    // At once, so that it can meet the first while that still runs.
                    continue;
                }
                Outcome::PutOff => self.journal.send_modify(|journal| journal.put_off += 1),
                Outcome::NotSent => {}
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    /// Sends to any node. A schema change is announced, so that a fault can be aimed at it.
    async fn send(&mut self, tool: &str, arguments: &Value, is_announced: bool) -> Outcome {
        let (node, began) = (self.rng.random_range(0..self.nodes.len()), Instant::now());
        if is_announced {
            self.journal.send_modify(|journal| journal.changing_schema = Some(node));
        }
        let outcome = self.nodes[node].deliver(tool, arguments, self.manners, &mut self.rng).await;
        if is_announced {
            self.journal.send_modify(|journal| {
                journal.changing_schema = None;
                if matches!(&outcome, Outcome::Answered(answer) if answer["replayed"] != true) {
                    journal.schema_change_time = began.elapsed();
                }
            });
        }
        outcome
    }

    fn note_surprise(&self, tool: &str, arguments: &Value, what: &str) {
        let surprise = format!("{tool} {arguments}: {what}");
        self.journal.send_modify(|journal| journal.surprises.push(surprise));
    }
}

fn changes_schema(arguments: &Value) -> bool {
    arguments["doctype"] == "Custom Field"
}
