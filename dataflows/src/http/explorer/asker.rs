//! Takes questions to worker 0, one at a time.

use std::time::Instant;

use tokio::sync::{mpsc, oneshot};

use super::{Question, Reply};
use crate::engine::Errand;

const WAITING_QUESTIONS: usize = 256;
/// After each question the workers are left alone this many times as long as it took.
const REST: u32 = 3;

type Waiting = (usize, Question, oneshot::Sender<(u64, Reply)>);

pub struct Asker(mpsc::Sender<Waiting>);

impl Asker {
    pub fn start(send: impl Fn(Errand) + Send + 'static) -> Self {
        let (sender, mut questions) = mpsc::channel::<Waiting>(WAITING_QUESTIONS);
        std::thread::spawn(move || {
            while let Some((view, question, client)) = questions.blocking_recv() {
                if client.is_closed() {
                    continue;
                }
                let (done, took) = oneshot::channel();
                send(Box::new(move |engine| {
                    let started = Instant::now();
                    _ = client.send(engine.explore(view, question));
                    _ = done.send(started.elapsed());
                }));
                std::thread::sleep(took.blocking_recv().unwrap_or_default() * REST);
            }
        });
        Self(sender)
    }

    /// The reply from a view's graph and the epoch that it shows, unless too many wait.
    pub async fn ask(&self, view: usize, question: Question) -> Option<(u64, Reply)> {
        let (client, reply) = oneshot::channel();
        self.0.try_send((view, question, client)).ok()?;
        reply.await.ok()
    }
}
