//! Row changes delivered to files, databases and streams.
