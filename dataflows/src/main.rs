//! The `graphtide` command.

mod allocator;

fn main() {
    graphtide::main()
}
