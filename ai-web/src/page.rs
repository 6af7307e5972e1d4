//! The page's files, which are built into the binary. They hold no data, so they need no token.

use std::sync::Arc;

use axum::Router;
use axum::http::header;
use axum::routing::get;

use crate::host::Host;

macro_rules! files {
    ($($name:literal),+ $(,)?) => {
        &[
            ("/", include_str!("../page/index.html")),
            $((concat!("/", $name), include_str!(concat!("../page/", $name)))),+
        ]
    };
}

const FILES: &[(&str, &str)] = files![
    "agents.js",
    "api.js",
    "asks.js",
    "base.css",
    "breakdown.js",
    "chart.js",
    "chat.css",
    "chat.js",
    "composer.js",
    "configuration.js",
    "diff.js",
    "dom.js",
    "exchange.js",
    "history.js",
    "host.js",
    "icon.svg",
    "language.js",
    "main.js",
    "markdown.js",
    "menu.js",
    "model-menu.js",
    "options.js",
    "panels.css",
    "parts.js",
    "prompt.js",
    "provider.js",
    "reviews.js",
    "sessions.js",
    "storage.js",
    "totals.js",
    "transcript.js",
    "welcome.js",
    "zh-CN.js",
];

pub(crate) fn has(path: &str) -> bool {
    FILES.iter().any(|(own, _)| *own == path)
}

pub(crate) fn routes() -> Router<Arc<Host>> {
    FILES.iter().fold(Router::new(), |routes, &(path, text)| {
        let kind = match path.rsplit('.').next() {
            Some("js") => "text/javascript; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/html; charset=utf-8",
        };
        routes.route(path, get(async move || ([(header::CONTENT_TYPE, kind)], text)))
    })
}
