//! From a PostgreSQL URL to a connection, and from its failures to messages.

use std::error::Error as _;
use std::net::IpAddr;
use std::time::Duration;

use openssl::error::ErrorStack;
use openssl::ssl::{SslConnector, SslMethod, SslVerifyMode};
use openssl::x509::store::X509StoreBuilder;
use percent_encoding::percent_decode_str;
use postgres::config::{Host, SslMode};
use postgres::{Client, Config};
use postgres_openssl::MakeTlsConnector;

use crate::{Error, Result, Secret};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A server that has vanished is noticed after about this long.
const SILENCE: Duration = Duration::from_secs(30);

/// A parsed URL. The client library reads all of it but for what concerns certificates.
pub(super) struct Server {
    config: Config,
    verify: Verify,
    root_certificate: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Verify {
    Nothing,
    Authority,
    AuthorityAndHost,
}

impl Server {
    pub fn parse(url: &Secret) -> Result<Self> {
        let url = url.expose();
        let refuse = |why: &str| {
            Error::usage(format!("cannot use the PostgreSQL url: {why}"))
                .with_hint("write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with an @ in the password as %40")
        };
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(refuse("it does not start with postgres://"));
        }
        // Either way part of a password would be taken for the host, and so be shown.
        if url.matches('@').count() > 1
            || url
                .split_once('@')
                .is_some_and(|(before, _)| before.contains("password="))
        {
            return Err(refuse("it has an @ that does not come before the host"));
        }
        let host_start = url.find('@').unwrap_or(0);
        let (address, query) = url.split_at(
            url[host_start..]
                .find('?')
                .map_or(url.len(), |at| host_start + at),
        );
        let (mut mode, mut root_certificate, mut others) = (None, None, Vec::new());
        for pair in query.trim_start_matches('?').split('&') {
            match pair.split_once('=') {
                Some(("sslmode", value)) => mode = Some(value),
                Some(("sslrootcert", value)) => {
                    root_certificate =
                        Some(percent_decode_str(value).decode_utf8_lossy().into_owned())
                }
                _ => others.push(pair),
            }
        }
        let mut config: Config = format!("{address}?{}", others.join("&"))
            .parse()
            .map_err(|cause| refuse(&describe(&cause)))?;
        if config.get_hosts().is_empty() {
            return Err(refuse("it names no host"));
        }
        let is_local = config.get_hosts().iter().all(is_local)
            && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
        let (mode, verify) = match (mode, &root_certificate) {
            (Some("disable"), _) => (SslMode::Disable, Verify::Nothing),
            (None, None) if is_local => (SslMode::Prefer, Verify::Nothing),
            (Some("prefer" | "allow"), _) => (SslMode::Prefer, Verify::Nothing),
            (Some("require"), None) => (SslMode::Require, Verify::Nothing),
            (Some("require" | "verify-ca"), _) => (SslMode::Require, Verify::Authority),
            (None | Some("verify-full"), _) => (SslMode::Require, Verify::AuthorityAndHost),
            (Some(_), _) => {
                return Err(refuse(
                    "sslmode is none of disable, prefer, require, verify-ca and verify-full",
                ));
            }
        };
        config.ssl_mode(mode);
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(CONNECT_TIMEOUT);
        }
        if config.get_application_name().is_none() {
            config.application_name("graphtide");
        }
        config
            .keepalives_idle(SILENCE / 3)
            .keepalives_interval(SILENCE / 6)
            .keepalives_retries(4);
        Ok(Self {
            config,
            verify,
            root_certificate: root_certificate.filter(|path| path != "system"),
        })
    }

    /// `HOST:PORT/DATABASE`.
    pub fn address(&self) -> String {
        let host = match &self.config.get_hosts()[0] {
            Host::Tcp(name) => name.clone(),
            Host::Unix(path) => path.display().to_string(),
        };
        let port = self.config.get_ports().first().unwrap_or(&5432);
        let database = self
            .config
            .get_dbname()
            .or(self.config.get_user())
            .unwrap_or_default();
        format!("{host}:{port}/{database}")
    }

    pub fn connect(&self, name: &str) -> Result<Client> {
        let tls = self.tls().map_err(|cause| {
            let file = self
                .root_certificate
                .as_deref()
                .unwrap_or("the system's certificates");
            let reason = cause
                .errors()
                .last()
                .and_then(|error| error.reason())
                .unwrap_or_default();
            Error::usage(format!(
                "cannot write {name}: cannot read certificates from '{file}': {reason}"
            ))
        })?;
        self.config
            .connect(tls)
            .map_err(|cause| failure(name, &cause))
    }

    fn tls(&self) -> Result<MakeTlsConnector, ErrorStack> {
        let mut builder = SslConnector::builder(SslMethod::tls_client())?;
        if let Some(path) = &self.root_certificate {
            // Only this authority is trusted, not the system's as well.
            builder.set_cert_store(X509StoreBuilder::new()?.build());
            builder.set_ca_file(path)?;
        }
        if self.verify == Verify::Nothing {
            builder.set_verify(SslVerifyMode::NONE);
        }
        let mut connector = MakeTlsConnector::new(builder.build());
        let verify_host = self.verify == Verify::AuthorityAndHost;
        connector.set_callback(move |connection, _| {
            connection.set_verify_hostname(verify_host);
            Ok(())
        });
        Ok(connector)
    }
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
        Host::Unix(_) => true,
    }
}

/// The server's detail is left out, because it can quote rows.
fn describe(error: &postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(error), _) => error.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

/// Sorts a failure into those that may pass and those that need a person.
pub(super) fn failure(name: &str, error: &postgres::Error) -> Error {
    /// SQLSTATE prefixes: a lost connection, a standby, an idle transaction, a deadlock, a lack of
    /// resources, a lock timeout, a shutdown or a start-up, an I/O error, a table that was dropped.
    const TRANSIENT: [&str; 9] = [
        "08", "25006", "25P03", "40", "53", "55P03", "57", "58", "42P01",
    ];
    const TLS_REFUSED: [&str; 2] = ["certificate verify failed", "server does not support TLS"];
    const SETTINGS_REFUSED: [&str; 2] = ["invalid configuration", "authentication error"];
    let cause = describe(error);
    let message = format!("cannot write {name}: {cause}");
    match error.code() {
        Some(state)
            if TRANSIENT
                .iter()
                .any(|prefix| state.code().starts_with(prefix)) =>
        {
            Error::transient(message)
        }
        Some(_) => Error::fatal(message),
        None if TLS_REFUSED.iter().any(|text| cause.contains(text)) => Error::fatal(message)
            .with_hint(
                "add ?sslrootcert=FILE to the url to trust the server's authority; sslmode=require \
             encrypts without checking, and sslmode=disable does not encrypt",
            ),
        None if SETTINGS_REFUSED.iter().any(|text| cause.starts_with(text)) => {
            Error::fatal(message)
        }
        None => Error::transient(message),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_server_is_verified_unless_the_url_says_otherwise() {
        for (url, mode, verify) in [
            (
                "postgres://u:p?@db.example/d",
                SslMode::Require,
                Verify::AuthorityAndHost,
            ),
            (
                "postgres://u@db.example/d?sslmode=require&connect_timeout=3",
                SslMode::Require,
                Verify::Nothing,
            ),
            ("postgres://u@localhost/d", SslMode::Prefer, Verify::Nothing),
        ] {
            let server = Server::parse(&url.into()).unwrap();
            assert!(
                server.config.get_ssl_mode() == mode && server.verify == verify,
                "{url}"
            );
        }
    }
}
