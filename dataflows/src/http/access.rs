//! Where the server listens, and whom it answers.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};

use axum::Router;
use axum::extract::Request;
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::{map_request, map_response};
use axum::response::Response;
use clap::Args;
use graphtide_sinks::Secret;

use super::api::Refusal;
use crate::failure::{Failure, Result};

const DEFAULT_PORT: u16 = 7878;
const TOKEN_VARIABLE: &str = "GRAPHTIDE_TOKEN";
/// A page may use only what this server gives it.
const CONTENT_POLICY: &str =
    "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

#[derive(Clone, Default, Args)]
#[command(next_help_heading = "The API and the dashboard")]
pub struct HttpOptions {
    /// Serve them at this HOST:PORT, or at this port of loopback. Off loopback, set GRAPHTIDE_TOKEN too
    #[arg(long, value_name = "ADDRESS")]
    pub listen: Option<String>,
}

impl HttpOptions {
    /// What a pipeline has `configured`, at the address of `--listen` if that was given.
    pub fn access(&self, configured: Option<Access>) -> Result<Option<Access>> {
        let Some(address) = &self.listen else {
            return Ok(configured);
        };
        Access::new(Some(address), configured.and_then(|access| access.token)).map(Some)
    }
}

pub struct Access {
    pub(super) address: SocketAddr,
    token: Option<Secret>,
}

impl Access {
    /// A pipeline's `token` comes before the environment's.
    pub fn new(listen: Option<&str>, token: Option<Secret>) -> Result<Self> {
        let address = listen.map_or(Ok((Ipv4Addr::LOCALHOST, DEFAULT_PORT).into()), resolve)?;
        let token = token
            .or_else(|| Some(std::env::var(TOKEN_VARIABLE).ok()?.as_str().into()))
            .map(|token| Secret::from(token.expose().trim()))
            .filter(|token| !token.expose().is_empty());
        match &token {
            None if !address.ip().is_loopback() => Err(Failure::Usage(format!(
                "{address} is not on loopback, so the API needs a token\nhint: set {TOKEN_VARIABLE}, or token under [http] in a pipeline, to a long random text"
            ))),
            Some(token) if !token.expose().is_ascii() => Err(Failure::Usage(
                "the API's token must be ASCII, since it travels in a header".into(),
            )),
            _ => Ok(Self { address, token }),
        }
    }

    /// Joins the routes that show data, which need any token, and those that do not.
    pub(super) fn guard<S: Clone + Send + Sync + 'static>(
        self,
        private: Router<S>,
        public: Router<S>,
    ) -> Router<S> {
        // Comparing digests takes a time that says nothing about the token.
        let digest = |token: &str| hmac_sha256::Hash::hash(token.as_bytes());
        let expected = self.token.map(|token| digest(token.expose()));
        let is_loopback = self.address.ip().is_loopback();
        let check_token = move |request: Request| async move {
            if expected.is_none() || bearer(&request).map(digest) == expected {
                return Ok(request);
            }
            let message = "the token is missing or wrong; send it as Authorization: Bearer TOKEN";
            let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
            Err((challenge, Refusal(StatusCode::UNAUTHORIZED, message.into())))
        };
        // A page from elsewhere can reach loopback by pointing its own name at it.
        let check_host = move |request: Request| async move {
            if !is_loopback || names_loopback(&request) == Some(true) {
                return Ok(request);
            }
            let message = "this server answers only to localhost and loopback addresses, and the Host header names neither";
            Err(Refusal(StatusCode::FORBIDDEN, message.into()))
        };
        private
            .layer(map_request(check_token))
            .merge(public)
            .layer(map_request(check_host))
            .layer(map_response(restrict))
    }
}

fn resolve(address: &str) -> Result<SocketAddr> {
    let on_loopback = address
        .parse()
        .ok()
        .map(|port: u16| (Ipv4Addr::LOCALHOST, port).into());
    on_loopback
        .or_else(|| address.to_socket_addrs().ok()?.min_by_key(SocketAddr::is_ipv6))
        .ok_or_else(|| {
            Failure::Usage(format!(
                "listen is {address:?}, but must be a port, or an address such as 127.0.0.1:{DEFAULT_PORT}"
            ))
        })
}

fn bearer(request: &Request) -> Option<&str> {
    let (scheme, token) = request
        .headers()
        .get(header::AUTHORIZATION)?
        .to_str()
        .ok()?
        .split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

fn names_loopback(request: &Request) -> Option<bool> {
    let authority = Authority::try_from(request.headers().get(header::HOST)?.as_bytes()).ok()?;
    let host = authority.host().trim_matches(['[', ']']);
    Some(host.eq_ignore_ascii_case("localhost") || host.parse::<IpAddr>().ok()?.is_loopback())
}

async fn restrict(mut response: Response) -> Response {
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    response
}
