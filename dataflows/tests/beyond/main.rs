//! Points, features, triangles, similar nodes and personas, driven through the real program.

mod commands;
mod restarts;
#[allow(dead_code)]
#[path = "../pipelines/site.rs"]
mod site;

use site::{Site, Table, cells};

impl Site {
    /// The table that a command gives.
    #[track_caller]
    fn result(&self, arguments: &str) -> Table {
        self.spawn(&format!("{arguments} -o result.csv"))
            .ends_with(0);
        self.current("result.csv")
    }
}

/// Rows, separated by spaces.
fn table(rows: &str) -> Table {
    rows.split_whitespace().map(cells).collect()
}

/// Only the first `count` columns.
fn leading(table: Table, count: usize) -> Table {
    table.into_iter().map(|row| row[..count].to_vec()).collect()
}
