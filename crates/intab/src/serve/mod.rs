//! `intab serve`: the app, and the proxy that holds the key and the budget.

mod admission;
mod assets;
mod batch;
mod caller;
mod guard;
mod listener;
mod load;
mod messages;
mod meter;
pub mod packages;
mod refusal;
mod relay;
mod setup;

use std::path::PathBuf;
use std::sync::Arc;

use agent::Settings;
use anyhow::{Result, ensure};
use axum::Router;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::{get, post};

use crate::config::{Config, ConfigOption};
use crate::credentials::Credentials;
use crate::data::DataOption;
use crate::ledger::Ledger;
use crate::log;
use crate::public::{Public, Tokens};
use crate::upstream::{KeyCheck, Upstream};

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 8787, value_name = "N")]
    port: u16,
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1", value_name = "H")]
    host: String,
    #[command(flatten)]
    config: ConfigOption,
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
    /// None in personal mode.
    public: Option<Public>,
    tokens: Option<Tokens>,
    upstream: Upstream,
    ledger: Ledger,
    data: PathBuf,
    guard: guard::Guard,
    load: load::Load,
    policies: assets::Policies,
    packages: packages::Packages,
}

type Shared = axum::extract::State<Arc<Server>>;

pub async fn run(options: Options) -> Result<()> {
    let config = options.config.load()?;
    let data = options.data.create()?;
    let ledger = Ledger::open(config.redis_url(), &data)?;
    let Config { settings, public, python } = config;
    if public.is_some() {
        log::use_json();
    }
    let tokens = public.as_ref().map_or(Ok(None), |public| Tokens::for_access(public.access))?;
    let upstream = Upstream::new(Credentials::load(&data)?)?;
    ensure!(public.is_none() || upstream.has_key(), "public mode needs ANTHROPIC_API_KEY, in the environment or .env");
    let socket = listener::bind(&options.host, options.port).await?;
    let guard = guard::Guard::new(socket.local_addr()?, &options.host, public.as_ref(), options.dev_origin)?;
    let (load, policies) = (load::Load::new(public.as_ref()), assets::Policies::new(&settings, public.as_ref())?);

    let address = guard.local_address();
    log::news(format!("intab is at {address}"));
    if let Some(token) = guard.owner_token() {
        log::news(format!("From another device, or through another proxy, add ?token={token} to its address."));
    }
    if options.open && open::that_detached(&address).is_err() {
        log::problem("no browser could be started; open the address yourself");
    }

    let packages = packages::Packages::new(python, &data);
    let server = Arc::new(Server { settings, public, tokens, upstream, ledger, data, guard, load, policies, packages });
    tokio::spawn(report_on_key(server.clone()));
    listener::serve(socket, routes(server.clone()), server.load.idle()).await;
    Ok(())
}

fn routes(server: Arc<Server>) -> Router {
    let api =
        Router::new().route("/v1/messages", post(messages::create)).route(agent::SETTINGS_PATH, get(setup::settings));
    let api = match server.public {
        Some(_) => api.route("/v1/models", get(relay::served_models)),
        None => api
            .route("/v1/messages/count_tokens", post(relay::free_of_charge))
            .route("/v1/models", get(relay::free_of_charge))
            .route("/v1/models/{id}", get(relay::free_of_charge))
            .route("/api/key", post(setup::accept_key)),
    };
    api.route_layer(from_fn_with_state(server.clone(), caller::identify))
        .route("/api/login", post(caller::log_in))
        .route("/api/packages/{name}", get(packages::file))
        .route_layer(from_fn_with_state(server.clone(), guard::own_pages_only))
        .route("/", get(assets::page))
        .route("/chat/{id}", get(assets::page))
        .route("/embed", get(assets::frame))
        .route("/api/sandbox", get(assets::sandbox))
        .route("/embed.js", get(assets::loader))
        .route("/embed.d.ts", get(assets::loader))
        .route("/assets/{*name}", get(assets::file))
        .fallback(async || refusal::Refusal::not_found())
        .layer(from_fn_with_state(server.clone(), guard::own_host_only))
        .layer(from_fn(caller::log_request))
        .route("/healthz", get(async || "ok\n"))
        .with_state(server)
}

async fn report_on_key(server: Arc<Server>) {
    if !server.upstream.has_key() {
        return log::news(refusal::NO_KEY);
    }
    match server.upstream.check_key(None).await {
        KeyCheck::Accepted => {}
        KeyCheck::Rejected => log::problem(refusal::KEY_REJECTED),
        KeyCheck::Unknown(reason) => log::problem(reason),
    }
}
