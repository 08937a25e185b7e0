//! Publishes a short list of scores without chatter.

/// Gives the updates that turn `old` rows into `new` ones, both ordered by key. A score that has
/// moved by no more than `tolerance` of itself is no update, and goes back to its old value.
pub(crate) fn keep_close_scores(
    old: &[(u32, f64)],
    new: &mut [(u32, f64)],
    tolerance: f64,
    mut give: impl FnMut(&(u32, f64), isize),
) {
    let mut old = old.iter().peekable();
    for row in new {
        while let Some(gone) = old.next_if(|old| old.0 < row.0) {
            give(gone, -1);
        }
        match old.next_if(|old| old.0 == row.0) {
            Some(old) if (row.1 - old.1).abs() <= tolerance * old.1.abs().min(row.1.abs()) => {
                *row = *old
            }
            old => {
                old.into_iter().for_each(|old| give(old, -1));
                give(row, 1);
            }
        }
    }
    old.for_each(|gone| give(gone, -1));
}
