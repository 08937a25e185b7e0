//! Generated payments as a source that keeps to a rate.

use std::time::{Duration, Instant};

use graphtide_sources::{Batch, Error, Op, Record, Stream};

use crate::generate::Payments;

const LARGEST_BATCH: u64 = 1 << 16;
const TICK: Duration = Duration::from_millis(50);
/// By their own clock, payments are a second apart.
const MICROS_APART: i64 = 1_000_000;

pub struct Paced {
    payments: Payments,
    /// This many are there from the start, so that the first epoch has a whole graph.
    history: u64,
    rate: u32,
    started: Instant,
    given: u64,
}

impl Paced {
    pub fn new(payments: Payments, history: u64, rate: u32) -> Self {
        Self {
            payments,
            history,
            rate,
            started: Instant::now(),
            given: 0,
        }
    }

    fn due(&self) -> u64 {
        self.history + (self.started.elapsed() * self.rate).as_secs() - self.given
    }
}

impl Stream for Paced {
    fn poll(&mut self, timeout: Duration) -> Result<Option<Batch>, Error> {
        if self.caught_up() && self.due() < LARGEST_BATCH {
            std::thread::sleep(timeout.min(TICK));
        }
        let (mut batch, count) = (Batch::default(), self.due().min(LARGEST_BATCH));
        for payment in self.payments.by_ref().take(count as usize) {
            self.given += 1;
            batch.records.push(Record {
                weight: payment.amount,
                time: Some(self.given.cast_signed() * MICROS_APART),
                ..Record::new(Op::Insert, &payment.payer, &payment.payee)
            });
        }
        Ok((count > 0).then_some(batch))
    }

    fn caught_up(&self) -> bool {
        self.given >= self.history
    }

    fn lag(&self) -> Option<u64> {
        Some(self.due())
    }
}
