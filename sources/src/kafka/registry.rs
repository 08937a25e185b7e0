//! Fetches writers' schemas from a schema registry.

use std::collections::HashMap;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig, TlsProvider};

use super::Secret;
use crate::Error;
use crate::format::avro::{WriterSchema, unframe};

const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_REFERENCES: usize = 100;

#[derive(Deserialize)]
struct Registered {
    schema: String,
    #[serde(default)]
    references: Vec<Reference>,
}

#[derive(Deserialize, PartialEq, Clone)]
struct Reference {
    subject: String,
    version: i64,
}

/// Why a message gave no record.
pub enum Fault {
    /// The message is bad.
    Message(Error),
    /// The message may be fine, and must not be passed over.
    Source(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Message(error)
    }
}

/// A schema registry, and the schemas that it has given.
pub struct Registry {
    agent: Agent,
    address: String,
    authorization: Option<String>,
    schemas: HashMap<u32, WriterSchema>,
}

impl Registry {
    pub fn new(address: &Secret, auth: Option<&Secret>) -> Result<Self, Error> {
        let address = address.0.trim_end_matches('/');
        if !(address.starts_with("http://") || address.starts_with("https://"))
            || address.contains(['@', '?'])
        {
            return Err(
                Error::usage("schema_registry is not a plain http:// or https:// address")
                    .hint("a user and password go in schema_registry_auth, as \"user:password\""),
            );
        }
        let tls = TlsConfig::builder()
            .provider(TlsProvider::NativeTls)
            .root_certs(RootCerts::PlatformVerifier)
            .build();
        let settings = Agent::config_builder()
            .tls_config(tls)
            .timeout_global(Some(TIMEOUT))
            .max_redirects(0)
            .http_status_as_error(false);
        Ok(Self {
            agent: settings.build().into(),
            address: address.into(),
            authorization: auth.map(|auth| format!("Basic {}", BASE64_STANDARD.encode(&auth.0))),
            schemas: HashMap::new(),
        })
    }

    /// Fails unless the registry answers and accepts our credentials.
    pub fn check(&self) -> Result<(), Error> {
        self.get("schemas/types").map(drop)
    }

    /// An Avro message as JSON.
    pub fn json_of(&mut self, message: &[u8]) -> Result<String, Fault> {
        let (id, datum) = unframe(message)?;
        if !self.schemas.contains_key(&id) {
            let own = self.fetch(&format!("schemas/ids/{id}"))?;
            let mut references = Vec::new();
            self.fetch_references(&own, &mut Vec::new(), &mut references)?;
            self.schemas
                .insert(id, WriterSchema::parse(&own.schema, &references)?);
        }
        Ok(self.schemas[&id].to_json(datum)?)
    }

    /// Adds the schemas that `of` refers to, each after those that it refers to in turn.
    fn fetch_references(
        &self,
        of: &Registered,
        met: &mut Vec<Reference>,
        schemas: &mut Vec<String>,
    ) -> Result<(), Fault> {
        for reference in &of.references {
            if met.contains(reference) {
                continue;
            }
            if met.len() == MAX_REFERENCES {
                return Err(Error::new(format!(
                    "its schema refers to more than {MAX_REFERENCES} others"
                ))
                .into());
            }
            met.push(reference.clone());
            let subject = percent_encoding::utf8_percent_encode(
                &reference.subject,
                percent_encoding::NON_ALPHANUMERIC,
            );
            let other = self.fetch(&format!(
                "subjects/{subject}/versions/{}",
                reference.version
            ))?;
            self.fetch_references(&other, met, schemas)?;
            schemas.push(other.schema);
        }
        Ok(())
    }

    fn fetch(&self, path: &str) -> Result<Registered, Fault> {
        let body = self.get(path).map_err(Fault::Source)?.ok_or_else(|| {
            Error::new(format!("the schema registry has no {path}"))
                .hint("check that schema_registry is the one that the producer uses")
        })?;
        serde_json::from_str(&body).map_err(|_| {
            Fault::Source(
                Error::usage("the answer is not a schema")
                    .hint("check schema_registry")
                    .at(self.place()),
            )
        })
    }

    /// The body at `path`, or `None` if there is nothing there.
    fn get(&self, path: &str) -> Result<Option<String>, Error> {
        let mut request = self.agent.get(format!("{}/{path}", self.address));
        if let Some(authorization) = &self.authorization {
            request = request.header("Authorization", authorization);
        }
        let unreachable =
            |cause| Error::transient(format!("cannot reach it: {cause}")).at(self.place());
        let mut response = request.call().map_err(unreachable)?;
        let error = match response.status().as_u16() {
            200 => {
                return response
                    .body_mut()
                    .read_to_string()
                    .map(Some)
                    .map_err(unreachable);
            }
            404 => return Ok(None),
            401 | 403 => Error::usage("authentication failed").hint("check schema_registry_auth"),
            status @ (408 | 429 | 500..) => {
                Error::transient(format!("it answered with status {status}"))
            }
            status => Error::usage(format!("it answered with status {status}"))
                .hint("check schema_registry"),
        };
        Err(error.at(self.place()))
    }

    fn place(&self) -> String {
        format!("schema registry {}", self.address)
    }
}
