use super::*;
use crate::site::assert_mentions;

#[test]
fn on_loopback_only_loopback_names_are_answered() {
    let site = Site::new(SERVED, HEADER);
    let server = Server::start(&site, "");
    for path in ["/", "/views", "/healthz", "/elsewhere"] {
        let status = |host| server.request(path, &[("Host", host)]).status();
        for host in ["localhost", "LOCALHOST:80", "127.0.0.1:1", "[::1]:7878"] {
            assert_ne!(status(host), 403, "{host}");
        }
        for host in [
            "example.com",
            "localhost.example.com",
            "127.0.0.1.example.com:80",
        ] {
            assert_eq!(status(host), 403, "{host}");
        }
    }
}

#[test]
fn a_token_guards_all_data_and_stays_out_of_the_log() {
    let site = Site::new(
        &SERVED.replace("[http]", "[http]\ntoken = '${API_TOKEN}'"),
        HEADER,
    );
    for (command, variable) in [
        ("run pipeline.toml --listen 0", "API_TOKEN"),
        ("components edges.csv --listen 0", "GRAPHTIDE_TOKEN"),
    ] {
        let server = Server::of(site.spawn_with(command, &[(variable, "open-sesame")]));
        for path in [
            "/views",
            "/metrics",
            "/status",
            "/path?from=a&to=b",
            "/views/rings/changes",
        ] {
            server.refuses(path, 401, "token");
            assert_eq!(
                server
                    .request(path, &[("Authorization", "Bearer open")])
                    .status(),
                401
            );
        }
        assert_eq!(
            server
                .request("/views", &[("Authorization", "Bearer open-sesame")])
                .status(),
            200
        );
        assert_mentions(&server.text("/", 200), &["<title>graphtide"]);
        assert!(!server.process.log().contains("open-sesame"));
    }
}

#[test]
fn an_address_that_cannot_be_served_stops_the_run() {
    let site = Site::new(&SERVED.replace("127.0.0.1:0", "0.0.0.0:0"), HEADER);
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let in_use = format!("demo --listen {}", taken.local_addr().unwrap());
    for (command, status, part) in [
        ("check pipeline.toml", 2, "needs a token"),
        (
            "components edges.csv --listen 0.0.0.0:0",
            2,
            "needs a token",
        ),
        ("demo --listen 99999", 2, "must be a port"),
        (&in_use, 1, "cannot listen on"),
    ] {
        assert_mentions(
            &site
                .spawn_with(command, &[("GRAPHTIDE_TOKEN", "")])
                .ends_with(status),
            &[part],
        );
    }
}
