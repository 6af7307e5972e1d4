//! The `oriel` command: arguments and rendering. Everything else is in the libraries.

mod args;
mod commands;
mod conversation;
mod denials;
mod editor;
mod failure;
mod input;
mod keyboard;
mod output_schema;
mod prompt;
mod screen;
mod signals;
mod tui;

use std::process::ExitCode;

use oriel::Environment;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use failure::Failure;

fn main() -> ExitCode {
    let args = args::Args::read();
    let environment = Environment::from_process();
    if let Some(targets) =
        environment.get("ORIEL_LOG").and_then(|filter| filter.parse::<Targets>().ok())
    {
        let layer = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
        tracing_subscriber::registry().with(layer).with(targets).init();
    }
    screen::init(&environment);
    if let Some(args::Command::Sandboxed { plan, line }) = &args.command {
        return match oriel::terminal::launch(plan, line) {
            Ok(status) => ExitCode::from(u8::try_from(status).unwrap_or(1)),
            Err(error) => Failure::from(error).report(),
        };
    }
    // Turns run on the worker, so this thread can wait for a slow terminal or pipe without stalling them.
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    let result = runtime.map_err(Failure::from).and_then(|runtime| {
        let result = runtime.block_on(commands::dispatch(args, environment));
        runtime.shutdown_background();
        result
    });
    result.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}
