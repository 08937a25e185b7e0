//! The names of one worker's nodes.

use std::array::from_fn;
use std::ops::Index;
use std::rc::Rc;

use super::{Partition, prefetch};
use crate::{Name, Node};

/// Names on a page, and pages in a book.
const FAN: usize = 64;

type Page = Rc<[Name; FAN]>;
type Book = Rc<[Page; FAN]>;

/// The names of one worker's nodes. A clone is a cheap snapshot: it shares pages with the
/// original until they are written to, so operators may stand at different epochs.
#[derive(Clone)]
pub struct NameTable {
    partition: Partition,
    books: Rc<Vec<Book>>,
    blank: Page,
    /// The names in this many first slots are in order, but for empty ones.
    ordered: usize,
}

impl NameTable {
    /// Every name is empty.
    pub fn new(partition: Partition) -> Self {
        Self {
            partition,
            books: Rc::default(),
            blank: Rc::new(from_fn(|_| Name::default())),
            ordered: 0,
        }
    }

    /// Starts loading a name.
    #[inline]
    pub fn prefetch(&self, node: Node) {
        prefetch(std::slice::from_ref(&self[node]), 0);
    }

    /// Starts loading the names of the `upcoming` nodes, and then the texts of long ones.
    #[inline]
    pub fn look_ahead(&self, upcoming: &[Node]) {
        if let Some(&far) = upcoming.get(24) {
            self.prefetch(far);
            self[upcoming[12]].prefetch();
        }
    }

    /// Whether the name of `a` comes before that of `b`. A load numbers names in order, so this
    /// seldom has to read them.
    #[inline]
    pub fn precedes(&self, a: Node, b: Node) -> bool {
        if self.partition.slot(a.max(b)) < self.ordered {
            a < b
        } else {
            self[a] < self[b]
        }
    }

    /// The one of `nodes` with the least name.
    pub fn least(&self, nodes: impl Iterator<Item = Node>) -> Option<Node> {
        nodes.reduce(|least, node| {
            if self.precedes(node, least) {
                node
            } else {
                least
            }
        })
    }

    /// The names by slot, with some empty ones at the end.
    pub fn into_names(self) -> Vec<Name> {
        let mut names = Vec::with_capacity(self.books.len() * FAN * FAN);
        for book in Rc::unwrap_or_clone(self.books) {
            for page in Rc::unwrap_or_clone(book) {
                names.extend(Rc::unwrap_or_clone(page));
            }
        }
        names
    }

    /// Sets a name, and returns the old one.
    #[inline]
    pub fn replace(&mut self, node: Node, name: Name) -> Name {
        let slot = self.partition.slot(node);
        if slot <= self.ordered && !name.as_str().is_empty() {
            let follows = |previous: &Name| !previous.as_str().is_empty() && *previous < name;
            self.ordered = slot + usize::from(slot == 0 || follows(self.at(slot - 1)));
        }
        let books = Rc::make_mut(&mut self.books);
        while books.len() <= slot / FAN / FAN {
            books.push(Rc::new(from_fn(|_| self.blank.clone())));
        }
        let page = &mut Rc::make_mut(&mut books[slot / FAN / FAN])[slot / FAN % FAN];
        std::mem::replace(&mut Rc::make_mut(page)[slot % FAN], name)
    }

    #[inline]
    fn at(&self, slot: usize) -> &Name {
        let book = self.books.get(slot / FAN / FAN);
        &book.map_or(&self.blank, |book| &book[slot / FAN % FAN])[slot % FAN]
    }
}

impl Index<Node> for NameTable {
    type Output = Name;

    #[inline]
    fn index(&self, node: Node) -> &Name {
        self.at(self.partition.slot(node))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn orders_names_as_they_are_replaced_and_leaves_snapshots_alone() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in (0..200).map(|case| if case == 0 { 5000 } else { 12 }) {
            let mut table = NameTable::new(Partition::new(0, 1));
            let first = |node: Node| Name::from(format!("n{node:04}").as_str());
            (0..count).for_each(|node| _ = table.replace(node, first(node)));
            let snapshot = table.clone();
            for _ in 0..8 {
                let name = random.bool().then(|| first(random.u32(..count + 4)));
                table.replace(random.u32(..count + 2), name.unwrap_or_default());
                let named = || (0..14).filter(|&node| table[node] != Name::default());
                for (a, b) in named().flat_map(|a| named().map(move |b| (a, b))) {
                    assert_eq!(table.precedes(a, b), table[a] < table[b]);
                }
            }
            assert!((0..count).all(|node| snapshot[node] == first(node)));
        }
    }
}
