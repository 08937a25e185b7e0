//! The binary's allocator. Other systems keep their own, as jemalloc has no huge pages there.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

#[global_allocator]
static JEMALLOC: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

/// Graphs are read at random, so huge pages save a fifth of a load's time. The other options let a
/// load's arrays reuse the memory of its messages.
#[allow(unsafe_code)] // jemalloc reads this symbol as a C string.
#[unsafe(export_name = "_rjem_malloc_conf")]
static OPTIONS: &[u8; 72] =
    b"thp:always,narenas_ratio:0.5,oversize_threshold:0,cache_oblivious:false\0";
