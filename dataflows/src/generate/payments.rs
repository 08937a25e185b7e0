//! An endless stream of payments, with fraud rings planted in it.

use fastrand::Rng;
use graphtide_sinks::{Kind, Value};

use super::Generate;
use crate::failure::Result;
use crate::plain_table::write;

/// The first payment's time, in Unix seconds; one follows each second.
const START: i64 = 1_700_000_000;
const HOUSEHOLD: u32 = 4;
const RING: u32 = 8;
const ACCOUNTS_FOR_EACH_RING: u32 = 500;

pub struct Payment {
    pub payer: String,
    pub payee: String,
    pub amount: f64,
}

/// Most payments are small and go to shops, or are larger and stay in a household. The members
/// of a ring pass large sums among themselves, and now and then collect one from a victim.
pub struct Payments {
    accounts: u32,
    random: Rng,
}

fn account(number: u32) -> String {
    format!("account-{number}")
}

impl Payments {
    pub fn new(accounts: u32, seed: u64) -> Self {
        Self {
            accounts: accounts.max(4 * RING),
            random: Rng::with_seed(seed),
        }
    }

    fn rings(&self) -> u32 {
        self.accounts.div_ceil(ACCOUNTS_FOR_EACH_RING)
    }

    /// Members are spread evenly over the accounts, so that no two share a household.
    fn member(&self, ring: u32, position: u32) -> u32 {
        (position % RING * self.rings() + ring) * (self.accounts / (RING * self.rings()))
    }

    /// Known accounts with their labels: one member of each ring, and some honest ones.
    pub fn seeds(&self) -> impl Iterator<Item = (String, &'static str)> {
        let fraud = (0..self.rings()).map(|ring| self.member(ring, 0));
        let step = self.member(1, 0) as usize;
        let honest = (step as u32 / 2..self.accounts).step_by(step);
        fraud
            .map(|number| (account(number), "fraud"))
            .chain(honest.map(|number| (account(number), "honest")))
    }
}

impl Iterator for Payments {
    type Item = Payment;

    fn next(&mut self) -> Option<Payment> {
        let (customer, ring, position) = (
            self.random.u32(..self.accounts),
            self.random.u32(..self.rings()),
            self.random.u32(..RING),
        );
        let (payer, payee, cents) = match self.random.u32(..1000) {
            0 => (
                customer,
                account(self.member(ring, position)),
                20_000..90_000,
            ),
            1..30 => {
                let next = position + self.random.u32(1..3);
                (
                    self.member(ring, position),
                    account(self.member(ring, next)),
                    100_000..950_000,
                )
            }
            30..330 => {
                let relative = customer / HOUSEHOLD * HOUSEHOLD
                    + (customer + self.random.u32(1..HOUSEHOLD)) % HOUSEHOLD;
                (customer, account(relative), 500..15_000)
            }
            // Mostly a shop of the customer's own town.
            330..950 => (
                customer,
                format!(
                    "shop-{}",
                    customer / 200 * 10 + (self.random.f64().powi(2) * 10.0) as u32
                ),
                100..6_000,
            ),
            _ => (
                customer,
                format!("shop-{}", self.random.u32(..self.accounts.div_ceil(20))),
                100..6_000,
            ),
        };
        Some(Payment {
            payer: account(payer),
            payee,
            amount: f64::from(self.random.u32(cents)) / 100.0,
        })
    }
}

/// Writes `count` payments, and then those that follow as the updates.
pub fn write_files(options: &Generate, count: usize) -> Result<()> {
    let payments = Payments::new(options.nodes, options.seed);
    if let Some(path) = &options.seeds {
        write(
            Some(path),
            &[("node", Kind::Text), ("label", Kind::Text)],
            |push| {
                payments
                    .seeds()
                    .for_each(|(node, label)| push(&[Value::Text(&node), Value::Text(label)]));
            },
        )?;
    }
    let mut timed = payments.zip(START..);
    let updates = options
        .updates
        .as_deref()
        .map(|path| (Some(path), options.update_count));
    for (path, count) in std::iter::once((options.output.as_deref(), count)).chain(updates) {
        write(
            path,
            &[
                ("src", Kind::Text),
                ("dst", Kind::Text),
                ("weight", Kind::Float),
                ("timestamp", Kind::Integer),
            ],
            |push| {
                for (
                    Payment {
                        payer,
                        payee,
                        amount,
                    },
                    time,
                ) in timed.by_ref().take(count)
                {
                    push(&[
                        Value::Text(&payer),
                        Value::Text(&payee),
                        Value::Float(amount),
                        Value::Integer(time),
                    ]);
                }
            },
        )?;
    }
    Ok(())
}
