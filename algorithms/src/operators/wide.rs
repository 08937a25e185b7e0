//! Conversions between `i128` and `f64` in two halves; `as` calls a slow library routine.

const HALF: f64 = (1_u64 << 63) as f64;

/// `value` as a float, within two roundings.
#[inline]
pub fn narrow(value: i128) -> f64 {
    match i64::try_from(value) {
        Ok(small) => small as f64,
        Err(_) => {
            (value >> 64) as i64 as f64 * (2.0 * HALF) + ((value as u64) >> 1) as i64 as f64 * 2.0
        }
    }
}

/// `value` without its fraction; saturates near 2^126.
#[inline]
pub fn widen(value: f64) -> i128 {
    let high = (value / HALF) as i64;
    let low = (value - high as f64 * HALF) as i64;
    (i128::from(high) << 63) + i128::from(low)
}
