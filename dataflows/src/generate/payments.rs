//! An endless stream of payments, with fraud rings planted in it.

use fastrand::Rng;
use graphtide_sinks::{Kind, Value};

use super::Generate;
use crate::failure::Result;
use crate::plain_table::write;

/// The first payment's time, in Unix seconds; one follows each second.
const START: i64 = 1_700_000_000;
const HOUSEHOLD: u32 = 4;
const TOWN: u32 = 200;
const SHOPS_IN_TOWN: u32 = 10;
/// Each ring is drawn from this many accounts, far enough apart to share no household.
const DISTRICT: u32 = 400;
const LARGEST_RING: u32 = 16;
const SPACING: u32 = DISTRICT / LARGEST_RING;
/// A ring finds a new mule after this many payments for each account.
const MULE_TERM: u64 = 2;

pub struct Payment {
    pub payer: String,
    pub payee: String,
    pub amount: f64,
}

/// Most payments are small, and go to shops or stay in a household. The members of a ring collect
/// hundreds from victims, and pass thousands among themselves, through a mule and, rarely, to
/// another ring. No other payment reaches [`Payments::LARGE`].
pub struct Payments {
    accounts: u32,
    made: u64,
    random: Rng,
}

fn account(number: u32) -> String {
    format!("account-{number}")
}

fn ring_size(ring: u32) -> u32 {
    LARGEST_RING - ring * 3 % 11
}

fn member(ring: u32, position: u32) -> u32 {
    ring * DISTRICT
        + position % ring_size(ring) * SPACING
        + (ring + position % ring_size(ring) * 7) % 12
}

impl Payments {
    /// The least that the members of a ring pay each other.
    pub const LARGE: f64 = 2000.0;

    pub fn new(accounts: u32, seed: u64) -> Self {
        Self {
            accounts: accounts.max(DISTRICT),
            made: 0,
            random: Rng::with_seed(seed),
        }
    }

    fn rings(&self) -> u32 {
        self.accounts / DISTRICT
    }

    /// One member of each ring.
    pub fn known_fraud(&self) -> impl Iterator<Item = String> + use<> {
        (0..self.rings()).map(|ring| account(member(ring, 0)))
    }

    /// Known accounts with their labels: one member of each ring, and some honest ones.
    pub fn seeds(&self) -> impl Iterator<Item = (String, &'static str)> + use<> {
        let honest = (0..self.accounts).filter(|number| matches!(number % SPACING, 13 | 18 | 23));
        let honest = honest.map(|number| (account(number), "honest"));
        self.known_fraud().map(|id| (id, "fraud")).chain(honest)
    }

    fn mule(&self, ring: u32) -> u32 {
        let accounts = u64::from(self.accounts);
        let term = (self.made + u64::from(ring * DISTRICT) * MULE_TERM) / (MULE_TERM * accounts);
        ring * DISTRICT + (term % u64::from(LARGEST_RING)) as u32 * SPACING + 16
    }
}

impl Iterator for Payments {
    type Item = Payment;

    fn next(&mut self) -> Option<Payment> {
        self.made += 1;
        let (customer, ring) = (
            self.random.u32(..self.accounts),
            self.random.u32(..self.rings()),
        );
        let position = self.random.u32(..ring_size(ring));
        let (insider, large) = (member(ring, position), Self::LARGE as u32 * 100..950_000);
        let (payer, payee, cents) = match self.random.u32(..10_000) {
            0 => (
                insider,
                account(member((ring + 1) % self.rings(), position)),
                large,
            ),
            1..20 => (insider, account(self.mule(ring)), large),
            20..50 => (self.mule(ring), account(insider), large),
            50..600 => (
                insider,
                account(member(ring, position + self.random.u32(1..4))),
                large,
            ),
            600..720 if customer != insider => (customer, account(insider), 15_000..45_000),
            600..4500 => {
                let relative = customer / HOUSEHOLD * HOUSEHOLD
                    + (customer + self.random.u32(1..HOUSEHOLD)) % HOUSEHOLD;
                (customer, account(relative), 500..12_000)
            }
            kind => {
                // Mostly a shop of the customer's own town.
                let town = if kind < 9500 {
                    customer
                } else {
                    self.random.u32(..self.accounts)
                } / TOWN;
                let shop = town * SHOPS_IN_TOWN + self.random.u32(..SHOPS_IN_TOWN);
                (customer, format!("shop-{shop}"), 100..6_000)
            }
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
