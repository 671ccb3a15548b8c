//! The web dashboard. It reads reports and sends requests, and nothing else. The page is in `page`, as it is served.

mod access;
mod assets;
mod connections;
mod guesses;
mod queries;
mod replies;
mod requests;
mod routes;
mod state;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use self::access::Access;
use self::state::Shared;
use crate::controller::RequestSender;
use crate::model::{Context, Problem, Result};
use crate::report::Observer;

pub struct WebServer {
    /// The address to open in a browser, which includes the secret.
    pub address: String,
    listener: TcpListener,
    access: Access,
    shared: Arc<Shared>,
}

/// When dropped, waits a moment for unanswered requests, so that the page gets the answer to its own `stop`.
#[must_use]
pub struct ServerGuard(Arc<Shared>);

impl Drop for ServerGuard {
    fn drop(&mut self) {
        const PATIENCE: Duration = Duration::from_secs(2);
        let started = Instant::now();
        while self.0.unanswered_requests.load(Ordering::SeqCst) > 0 && started.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

impl WebServer {
    /// Listens on 127.0.0.1. With no `secret`, a random one is made.
    pub fn bind(
        port: u16,
        secret: Option<String>,
        observer: Observer,
        requests: Option<Arc<dyn RequestSender>>,
    ) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
            Problem::new(
                format!("cannot listen on 127.0.0.1:{port}: {error}"),
                "Choose another port, or 0 for any that is free.",
            )
        })?;
        let (access, port) = (Access::new(secret)?, listener.local_addr().cannot("listen")?.port());
        let address = format!("http://127.0.0.1:{port}{}", access.login_path());
        Ok(Self { address, listener, access, shared: Shared::new(observer, requests).into() })
    }

    /// Serves on a thread of its own, until the process ends.
    pub fn serve(self) -> Result<ServerGuard> {
        let guard = ServerGuard(self.shared.clone());
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .cannot("start the web server")?;
        let _context = runtime.enter();
        let listener = self
            .listener
            .set_nonblocking(true)
            .and_then(|()| tokio::net::TcpListener::from_std(self.listener))
            .cannot("listen")?;
        let shared = self.shared.clone();
        // If the journal cannot be read, the page's own requests say so.
        std::thread::spawn(move || shared.read_history());
        std::thread::spawn(move || {
            runtime.block_on(connections::accept(listener, routes::all(self.access, self.shared)))
        });
        Ok(guard)
    }
}
