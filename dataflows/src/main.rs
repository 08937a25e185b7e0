//! The `graphtide` command.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod allocator {
    #[global_allocator]
    static JEMALLOC: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

    /// Graphs are read at random, so huge pages save a fifth of a load's time. Few arenas, and no
    /// separate one for large blocks, let a load's arrays reuse the memory of its messages.
    #[allow(unsafe_code)] // jemalloc reads this symbol as a C string.
    #[unsafe(export_name = "_rjem_malloc_conf")]
    static OPTIONS: &[u8; 48] = b"thp:always,narenas_ratio:1,oversize_threshold:0\0";
}

fn main() {
    graphtide::main()
}
