//! The places in an arena that lists have left. Using them again puts off compaction, which stalls
//! an epoch for as long as a copy of all links takes.

/// Sizes fall into classes, four to each doubling.
#[derive(Default)]
pub struct Holes {
    /// For each class, the starts of holes that have at least its size.
    starts: Vec<Vec<u32>>,
}

/// The greatest class whose size is at most `size`.
fn class_of(size: u32) -> usize {
    let shift = size.max(4).ilog2() - 2;
    (4 * shift + (size >> shift)) as usize
}

fn size_of_class(class: usize) -> u32 {
    let shift = (class / 4).saturating_sub(1);
    ((class - 4 * shift) << shift) as u32
}

impl Holes {
    pub fn add(&mut self, start: u32, size: u32) {
        if size > 1 {
            let class = class_of(size);
            self.starts
                .resize(self.starts.len().max(class + 1), Vec::new());
            self.starts[class].push(start);
        }
    }

    /// Rounds `size` up to that of a class, and gives the start of such a hole if there is one.
    pub fn take(&mut self, size: u32) -> (u32, Option<u32>) {
        let class = class_of(size - 1) + 1;
        (
            size_of_class(class),
            self.starts.get_mut(class).and_then(Vec::pop),
        )
    }
}
