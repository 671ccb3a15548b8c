//! The web dashboard. It reads reports and sends requests, and nothing else. The page is in `page`, as it is served.

mod access;
mod assets;
mod connections;
mod orders;
mod replies;
mod routes;
mod streams;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use self::access::Access;
use crate::controller::Link;
use crate::model::{Context, Problem, Result};
use crate::report::Observer;

pub struct Site {
    /// It holds the secret.
    pub address: String,
    listener: TcpListener,
    shared: Arc<Shared>,
}

struct Shared {
    access: Access,
    observer: Mutex<Observer>,
    /// Absent to only watch.
    link: Option<Arc<dyn Link>>,
    unanswered_orders: AtomicUsize,
}

/// Keeps the process for a moment, so that the page hears the answer to the very order that stopped it.
#[must_use]
pub struct Serving(Arc<Shared>);

impl Drop for Serving {
    fn drop(&mut self) {
        const PATIENCE: Duration = Duration::from_secs(2);
        let started = Instant::now();
        while self.0.unanswered_orders.load(Ordering::SeqCst) > 0 && started.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

impl Site {
    /// With no `secret`, it gets a random one.
    pub fn open(
        port: u16,
        secret: Option<String>,
        observer: Observer,
        link: Option<Arc<dyn Link>>,
    ) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| {
            Problem::new(
                format!("cannot listen on 127.0.0.1:{port}: {error}"),
                "Choose another port, or 0 for any that is free.",
            )
        })?;
        let (access, port) = (Access::new(secret)?, listener.local_addr().cannot("listen")?.port());
        let address = format!("http://127.0.0.1:{port}{}", access.entrance());
        Ok(Self {
            address,
            listener,
            shared: Arc::new(Shared { access, observer: observer.into(), link, unanswered_orders: 0.into() }),
        })
    }

    /// On a thread of its own, until the process ends.
    pub fn serve(self) -> Result<Serving> {
        let serving = Serving(self.shared.clone());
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
        std::thread::spawn(move || runtime.block_on(connections::accept(listener, routes::all(self.shared))));
        Ok(serving)
    }
}

impl Shared {
    /// A copy, so that a slow report holds up no other.
    fn look(&self) -> Result<Observer> {
        let mut observer = self.observer.lock().unwrap_or_else(PoisonError::into_inner);
        observer.look().map(|()| observer.clone())
    }
}
