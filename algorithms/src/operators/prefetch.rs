//! Loads memory ahead of need. Graphs are read at random, so this is much of the engine's speed.

use prefetch_index::prefetch_index;

/// Starts loading `items[at]`, which need not exist, and is at most a cache line long.
#[inline(always)]
pub fn prefetch<T>(items: &[T], at: usize) {
    prefetch_index(items, at);
    // Such an item may end in the next line, where its successor starts.
    if !size_of::<T>().is_power_of_two() {
        prefetch_index(items, at + 1);
    }
}
