//! The dashboard's files, which are part of the binary.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

macro_rules! files {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../dashboard/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = files![
    "index.html",
    "icon.svg",
    "style.css",
    "main.js",
    "api.js",
    "dom.js",
    "colours.js",
    "chart.js",
    "pulse.js",
    "ranking.js",
    "events.js",
    "explorer.js",
    "drawing.js",
    "results.js",
    "search.js",
    "vendor/d3.min.js"
];

pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES
        .iter()
        .fold(Router::new(), |router, &(name, content)| {
            let (path, kind) = match name.rsplit('.').next() {
                Some("html") => ("", "text/html; charset=utf-8"),
                Some("css") => (name, "text/css; charset=utf-8"),
                Some("svg") => (name, "image/svg+xml"),
                _ => (name, "text/javascript; charset=utf-8"),
            };
            router.route(
                &format!("/{path}"),
                get(async move || ([(CONTENT_TYPE, kind)], content)),
            )
        })
}
