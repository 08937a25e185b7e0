//! A float weight as a link's integer, which is zero only where there is no link.

/// A weight's bits plus one, so that a weight of zero is still a link.
#[inline]
pub fn encode(weight: f64) -> i64 {
    weight.to_bits().cast_signed() + 1
}

#[inline]
pub fn decode(link: i64) -> Option<f64> {
    (link != 0).then(|| f64::from_bits((link - 1).cast_unsigned()))
}
