//! Files and streams decoded into graph change records.
