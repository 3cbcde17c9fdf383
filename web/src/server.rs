//! The HTTP server and its routes.

use std::io;
use std::net::TcpListener;
use std::num::NonZeroUsize;
use std::thread::available_parallelism;
use std::time::Duration;

use actix_web::middleware::{DefaultHeaders, from_fn};
use actix_web::web::{self, Data};
use actix_web::{App, HttpResponse, HttpServer};
use synapse_core::Site;
use synapse_mcp::Agents;
use tokio::runtime::Handle;

use crate::admission::{self, Admission};
use crate::endpoint::{self, Endpoint};
use crate::monitor::{self, Metrics};
use crate::page::{ErrorPage, redirect};
use crate::{desk, oauth, rest, shared_runtime, sign_in, transfer};

/// Longer than clients and proxies keep an idle connection. If we closed first, a call sent at
/// that moment would fail, and a POST is not retried.
const KEEP_ALIVE: Duration = Duration::from_secs(120);

/// How long the rest of a refused body is read and dropped. Many clients look for the answer only
/// once they have sent it all.
const LINGER: Duration = Duration::from_secs(5);

/// Open connections, idle ones included, for each of `max_requests`. Each has buffers of its own.
const CONNECTIONS_A_REQUEST: usize = 8;

pub(crate) const HEALTH_PATH: &str = "/healthz";

pub struct Listeners {
    pub public: TcpListener,
    pub metrics: Option<TcpListener>,
}

/// Serves the site of `agents` until it is closing, and the requests under way have been answered
/// or have run out of time.
pub async fn serve(agents: Agents, listeners: Listeners) -> io::Result<()> {
    let metrics = Data::new(Metrics::new());
    let counted = metrics.clone();
    let agents = agents.observed_by(move |call| monitor::note_call(&counted, call));
    let public = serve_public(agents.clone(), metrics.clone(), listeners.public);
    match listeners.metrics {
        Some(listener) => {
            tokio::try_join!(public, serve_metrics(agents, metrics, listener)).map(drop)
        }
        None => public.await,
    }
}

async fn serve_public(
    agents: Agents,
    metrics: Data<Metrics>,
    listener: TcpListener,
) -> io::Result<()> {
    let (site, runtime) = (Data::new(agents.site().clone()), Data::new(Handle::current()));
    let (stop, patience) = (closing(&site), site.options().shutdown_seconds);
    let endpoint = Data::new(Endpoint::new(agents.clone()));
    let agents = Data::new(agents);
    let admission = Data::new(Admission::new(site.options()));
    let connections = usize::from(site.options().max_requests.get()) * CONNECTIONS_A_REQUEST;
    let workers = available_parallelism().map_or(1, NonZeroUsize::get);
    drop_stalled_readers(&listener)?;
    let headers = || {
        DefaultHeaders::new()
            .add(("Cache-Control", "no-store"))
            .add(("X-Content-Type-Options", "nosniff"))
    };
    HttpServer::new(move || {
        App::new()
            .app_data(site.clone())
            .app_data(agents.clone())
            .app_data(endpoint.clone())
            .app_data(metrics.clone())
            .app_data(runtime.clone())
            .app_data(admission.clone())
            .wrap(from_fn(admission::admit))
            .wrap(headers())
            .configure(endpoint::routes)
            .configure(rest::routes)
            .configure(transfer::routes)
            .configure(oauth::routes)
            .configure(sign_in::routes)
            .configure(desk::routes)
            .service(web::resource("/").get(to_desk))
            .service(web::resource(HEALTH_PATH).get(health))
            .default_service(web::to(not_found))
            .wrap(from_fn(monitor::note_request))
            .wrap(from_fn(shared_runtime::enter))
    })
    .workers(workers)
    .max_connections(connections.div_ceil(workers))
    .client_disconnect_timeout(LINGER)
    .tcp_nodelay(true)
    .keep_alive(KEEP_ALIVE)
    .shutdown_signal(stop)
    .shutdown_timeout(patience.into())
    .listen(listener)?
    .run()
    .await
}

async fn serve_metrics(
    agents: Agents,
    metrics: Data<Metrics>,
    listener: TcpListener,
) -> io::Result<()> {
    let (stop, patience) = (closing(agents.site()), agents.site().options().shutdown_seconds);
    let (agents, runtime) = (Data::new(agents), Data::new(Handle::current()));
    HttpServer::new(move || {
        App::new()
            .app_data(agents.clone())
            .app_data(metrics.clone())
            .app_data(runtime.clone())
            .configure(monitor::routes)
            .wrap(from_fn(shared_runtime::enter))
    })
    .workers(1)
    .shutdown_signal(stop)
    .shutdown_timeout(patience.into())
    .listen(listener)?
    .run()
    .await
}

/// actix would wait for ever for a client that takes no more of its answer. Connections inherit
/// this from their listener.
#[cfg(target_os = "linux")]
fn drop_stalled_readers(listener: &TcpListener) -> io::Result<()> {
    socket2::SockRef::from(listener).set_tcp_user_timeout(Some(Duration::from_secs(60)))
}

#[cfg(not(target_os = "linux"))]
fn drop_stalled_readers(_: &TcpListener) -> io::Result<()> {
    Ok(())
}

fn closing(site: &Site) -> impl Future<Output = ()> + use<> {
    let site = site.clone();
    async move { site.closing().await }
}

async fn to_desk(site: Data<Site>) -> HttpResponse {
    redirect(format!("{}{}", site.public_url(), desk::HOME))
}

/// Healthy means that the database answers.
async fn health(site: Data<Site>) -> HttpResponse {
    match site.read().await {
        Ok(_) => HttpResponse::Ok().content_type("text/plain").body("ok\n"),
        Err(_) => HttpResponse::ServiceUnavailable().finish(),
    }
}

async fn not_found() -> Result<HttpResponse, ErrorPage> {
    Err(ErrorPage::NotFound)
}
