//! Tests against real servers: `scripts/services start; eval "$(scripts/services env)"`.

mod kafka;
mod postgres;

fn variable(name: &str) -> String {
    let name = format!("GRAPHTIDE_TEST_{name}");
    std::env::var(&name)
        .unwrap_or_else(|_| panic!("{name} is not set; see scripts/services --help"))
}

fn unique_name() -> String {
    format!("sinks_{:x}", fastrand::u64(..))
}
