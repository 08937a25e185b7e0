//! The coordinates of a point, or the features of a node.

use std::cmp::Ordering;
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Finite numbers that collections can hold. Clones share their memory.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Vector(Arc<[f32]>);

impl Vector {
    /// The same numbers, cut or filled with zeros to `width`.
    pub(crate) fn fitted(self, width: usize) -> Self {
        if self.len() == width {
            return self;
        }
        let padded = self.iter().copied().chain(std::iter::repeat(0.0));
        padded.take(width).collect()
    }

    fn bits(&self) -> impl Iterator<Item = u32> {
        self.iter().map(|value| value.to_bits())
    }
}

impl Deref for Vector {
    type Target = [f32];

    #[inline]
    fn deref(&self) -> &[f32] {
        &self.0
    }
}

impl From<&[f32]> for Vector {
    fn from(values: &[f32]) -> Self {
        Self(values.into())
    }
}

impl FromIterator<f32> for Vector {
    fn from_iter<I: IntoIterator<Item = f32>>(values: I) -> Self {
        Self(values.into_iter().collect())
    }
}

impl Ord for Vector {
    fn cmp(&self, other: &Self) -> Ordering {
        self.bits().cmp(other.bits())
    }
}

impl PartialOrd for Vector {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Vector {
    fn eq(&self, other: &Self) -> bool {
        self.bits().eq(other.bits())
    }
}

impl Eq for Vector {}
