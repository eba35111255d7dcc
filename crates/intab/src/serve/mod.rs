//! `intab serve`: the app, and the proxy that holds the key and the budget.

mod assets;
mod guard;
mod messages;
mod meter;
mod refusal;
mod relay;
mod setup;

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use agent::Settings;
use anyhow::{Context, Result, anyhow};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Router, middleware};
use tokio::net::TcpListener;

use crate::credentials::Credentials;
use crate::data::DataOption;
use crate::ledger::Ledger;
use crate::upstream::{KeyCheck, Upstream};

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 8787, value_name = "N")]
    port: u16,
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1", value_name = "H")]
    host: String,
    /// The settings [default: intab.toml here, or in your config folder]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    data: DataOption,
    /// Open the app in your browser
    #[arg(long)]
    open: bool,
    /// The origin of Trunk's live-reloading server, for `make dev`
    #[arg(long, hide = true)]
    dev_origin: Option<String>,
}

struct Server {
    settings: Settings,
    upstream: Upstream,
    ledger: Ledger,
    data: PathBuf,
    guard: guard::Guard,
    policy: assets::Policy,
}

type Shared = axum::extract::State<Arc<Server>>;

#[tokio::main]
pub async fn run(options: Options) -> Result<()> {
    let settings = crate::config::load(options.config.as_deref())?;
    let data = options.data.create()?;
    let upstream = Upstream::new(Credentials::load(&data)?)?;
    let ledger = Ledger::open(&data)?;
    let listener = listen(&options.host, options.port).await?;
    let guard = guard::Guard::new(listener.local_addr()?, &options.host, options.dev_origin)?;
    let policy = assets::Policy::new(&settings)?;

    let address = guard.local_address();
    println!("intab is at {address}");
    println!("From another device, or through another proxy, add ?token={} to its address.", guard.token());
    if options.open && open::that_detached(&address).is_err() {
        eprintln!("intab: no browser could be started; open the address yourself");
    }

    let server = Arc::new(Server { settings, upstream, ledger, data, guard, policy });
    tokio::spawn(report_on_key(server.clone()));
    // Each word is a small packet, which must not wait for the next.
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    let serving = axum::serve(listener, routes(server).into_make_service_with_connect_info::<SocketAddr>());
    // Returning drops the open streams, and each settles its own hold.
    tokio::select! {
        outcome = serving.into_future() => outcome.context("the server stopped"),
        () = asked_to_stop() => Ok(()),
    }
}

fn routes(server: Arc<Server>) -> Router {
    Router::new()
        .route("/v1/messages", post(messages::create))
        .route("/v1/messages/count_tokens", post(relay::free_of_charge))
        .route("/v1/models", get(relay::free_of_charge))
        .route("/v1/models/{id}", get(relay::free_of_charge))
        .route("/api/settings", get(setup::settings))
        .route("/api/key", post(setup::accept_key))
        .route_layer(middleware::from_fn_with_state(server.clone(), guard::owner_only))
        .route("/", get(assets::page))
        .route("/chat/{id}", get(assets::page))
        .route("/assets/{*name}", get(assets::file))
        .fallback(async || refusal::Refusal::not_found())
        .layer(middleware::from_fn_with_state(server.clone(), guard::own_host_only))
        .route("/healthz", get(async || "ok\n"))
        .with_state(server)
}

async fn listen(host: &str, port: u16) -> Result<TcpListener> {
    // Tabs are sent to this address, whatever `localhost` resolves to.
    let host = if host == "localhost" { "127.0.0.1" } else { host };
    TcpListener::bind((host, port)).await.map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => anyhow!("port {port} is in use; stop what is using it, or choose another with --port"),
        _ => anyhow!("cannot listen on {host}:{port} ({error}); check --host and --port"),
    })
}

async fn report_on_key(server: Arc<Server>) {
    if !server.upstream.has_key() {
        return println!("There is no API key yet. Paste one into the app, or set ANTHROPIC_API_KEY.");
    }
    match server.upstream.check_key(None).await {
        KeyCheck::Accepted => {}
        KeyCheck::Rejected => eprintln!("intab: {}", refusal::KEY_REJECTED),
        KeyCheck::Unknown(reason) => eprintln!("intab: {reason}"),
    }
}

async fn asked_to_stop() {
    #[cfg(unix)]
    if let Ok(mut terminate) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        return tokio::select! { _ = terminate.recv() => (), _ = tokio::signal::ctrl_c() => () };
    }
    drop(tokio::signal::ctrl_c().await);
}
