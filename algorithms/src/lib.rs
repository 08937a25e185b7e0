//! Incremental graph algorithms from differential collections to collections.
