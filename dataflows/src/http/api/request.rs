//! A request's parameters, checked as they are read.

use std::collections::HashMap;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::sync::Arc;

use axum::extract::{FromRequestParts, Path};
use axum::http::request::Parts;

use super::Refusal;
use crate::http::Shared;
use crate::http::store::Snapshot;

pub struct Asked {
    pub shared: Arc<Shared>,
    /// The latest epoch when the request came.
    pub snapshot: Arc<Snapshot>,
    path: HashMap<String, String>,
    query: Vec<(String, String)>,
}

impl FromRequestParts<Arc<Shared>> for Asked {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, shared: &Arc<Shared>) -> Result<Self, Refusal> {
        let path = Path::from_request_parts(parts, shared).await;
        let query = form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
        let snapshot = shared.snapshot.borrow().clone();
        Ok(Self {
            shared: shared.clone(),
            snapshot: snapshot
                .ok_or_else(|| Refusal::not_now("the first epoch is not ready yet"))?,
            path: path.map_err(|cause| Refusal::wrong(cause.body_text()))?.0,
            query: query.into_owned().collect(),
        })
    }
}

impl Asked {
    /// Refuses any other parameter, which would otherwise be ignored in silence.
    pub fn allow(&self, known: &[&str]) -> Result<(), Refusal> {
        match self
            .query
            .iter()
            .find(|(name, _)| !known.contains(&name.as_str()))
        {
            Some((name, _)) => Err(Refusal::wrong(format!(
                "there is no parameter {name:?} here; there are {known:?}"
            ))),
            None => Ok(()),
        }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        let given = self.query.iter().find(|(given, _)| given == name);
        given.map(|(_, value)| value.as_str())
    }

    pub fn required(&self, name: &str) -> Result<&str, Refusal> {
        self.text(name)
            .ok_or_else(|| Refusal::wrong(format!("the parameter {name} is missing")))
    }

    pub fn number<N: FromStr + PartialOrd + Display>(
        &self,
        name: &str,
        range: RangeInclusive<N>,
    ) -> Result<Option<N>, Refusal> {
        let parse = |text: &str| {
            let number = text.parse().ok().filter(|number| range.contains(number));
            number.ok_or_else(|| {
                Refusal::wrong(format!(
                    "{name} is {text:?}, but must be a whole number from {} to {}",
                    range.start(),
                    range.end()
                ))
            })
        };
        self.text(name).map(parse).transpose()
    }

    /// The `id` parameters, or else the path's id. Clients cannot put `.` or `..` in a path.
    pub fn ids(&self) -> Vec<&str> {
        let given = self.query.iter().filter(|(name, _)| name == "id");
        let given: Vec<_> = given.map(|(_, id)| id.as_str()).collect();
        if given.is_empty() {
            vec![&self.path["id"]]
        } else {
            given
        }
    }

    /// The position of the view that the path or the `view` parameter names, if either does.
    pub fn named_view(&self) -> Result<Option<usize>, Refusal> {
        let names = || {
            self.shared
                .blueprint
                .views
                .iter()
                .map(|plan| plan.name.as_str())
        };
        let find = |name: &str| {
            names().position(|known| known == name).ok_or_else(|| {
                let known: Vec<_> = names().collect();
                Refusal::missing(format!("there is no view {name:?}; there are {known:?}"))
            })
        };
        self.path
            .get("view")
            .map(String::as_str)
            .or(self.text("view"))
            .map(find)
            .transpose()
    }

    /// The position of the view in the path.
    pub fn view(&self) -> Result<usize, Refusal> {
        Ok(self.named_view()?.expect("the route has a view"))
    }

    /// Says that the view in the path has nothing of this kind.
    pub fn lacks(&self, what: &str) -> Refusal {
        Refusal::missing(format!("view {:?} has no {what}", self.path["view"]))
    }
}
