//! Every algorithm against a sequential oracle after every epoch, on several shapes of graph and
//! numbers of workers, with several epochs in flight.

mod affinity;
mod cluster_ids;
mod components;
mod diffusion;
mod harness;
mod histories;
mod labels;
mod neighborhoods;
mod objectives;
mod oracles;
mod vectors;
