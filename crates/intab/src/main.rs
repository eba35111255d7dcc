//! The `intab` command.

mod agents;
mod config;
mod credentials;
mod data;
mod ledger;
mod log;
mod public;
mod reservation;
mod serve;
mod upstream;
mod usage;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// A Claude agent that lives in a browser tab.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve the app, and the proxy that holds the API key and the budget
    Serve(serve::Options),
    /// Show tokens and dollars by day, model and visitor
    Usage(usage::Options),
}

// Handing each chunk from one thread to another would cost as much as all the rest of a request.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Serve(options) => serve::run(options).await,
        Command::Usage(options) => usage::print(options).await,
    };
    outcome.map_or_else(
        |error| {
            eprintln!("intab: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
