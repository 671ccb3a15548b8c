//! Accepts connections, and limits their number, size and duration.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

const MOST_CONNECTIONS: usize = 128;
const LARGEST_HEAD: usize = 32 << 10;
/// How long a client may take to send the head of a request, and again its body.
pub const READ_TIMEOUT: Duration = Duration::from_secs(5);
/// This limit also ends a client that has stopped reading. It leaves time for a `land` or an `undo` to run the checks.
const LONGEST_CONNECTION: Duration = Duration::from_hours(2);

pub async fn accept(listener: TcpListener, routes: Router) {
    let permits = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    while let Ok(permit) = permits.clone().acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            // As when the process is out of file descriptors.
            tokio::time::sleep(READ_TIMEOUT).await;
            continue;
        };
        let mut server = http1::Builder::new();
        server.timer(TokioTimer::new()).header_read_timeout(READ_TIMEOUT).max_buf_size(LARGEST_HEAD);
        let connection =
            server.serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes.clone()));
        tokio::spawn(async move {
            if let Ok(Err(error)) = tokio::time::timeout(LONGEST_CONNECTION, connection).await {
                tracing::debug!(%error, "a connection to the web dashboard failed");
            }
            drop(permit);
        });
    }
}
