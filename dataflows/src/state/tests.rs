//! The state reader against cut and damaged files.
