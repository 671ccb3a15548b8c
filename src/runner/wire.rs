//! Messages as lines of JSON, with bytes in Base64. Some runners buffer by lines, and not all carry every byte.

use std::io::{self, BufRead, Read, Seek, Write};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use bstr::ByteSlice;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::SpooledTempFile;

const CHUNK: u64 = 48 << 10;
/// A message can hold a whole backlog.
const LONGEST_LINE: u64 = 256 << 20;
const LARGEST_IN_MEMORY: usize = 256 << 10;
const MESSAGES_WAITING: usize = 8;
const HEARTBEATS_PER_TIMEOUT: u32 = 6;

#[derive(Serialize, Deserialize)]
enum Frame<M> {
    /// A part of the next message's attachment.
    Bytes(String),
    Message(M),
    Heartbeat,
}

const FRAME_STARTS: [&str; 3] = [r#"{"Bytes":"#, r#"{"Message":"#, r#""Heartbeat""#];

pub type Attachment = SpooledTempFile;

/// The pipe closes with the last copy.
#[derive(Clone)]
pub struct Outbox(Arc<Mutex<dyn Write + Send>>);

impl Outbox {
    pub fn new(pipe: impl Write + Send + 'static) -> Self {
        Self(Arc::new(Mutex::new(pipe)))
    }

    /// From now on it tells the other end, which waits for `timeout`, that this one is still there.
    pub fn keep_alive(&self, timeout: Option<Duration>) {
        let (pipe, Some(timeout)) = (Arc::downgrade(&self.0), timeout) else { return };
        std::thread::spawn(move || {
            while pipe
                .upgrade()
                .map(Self)
                .is_some_and(|outbox| outbox.send_line(&Frame::<()>::Heartbeat).is_ok())
            {
                std::thread::sleep(timeout / HEARTBEATS_PER_TIMEOUT);
            }
        });
    }

    /// Outside the frames, for what comes before them.
    pub fn send_line(&self, value: &impl Serialize) -> io::Result<()> {
        write_line(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner), value)
    }

    pub fn send(&self, message: &impl Serialize) -> io::Result<()> {
        self.send_line(&Frame::Message(message))
    }

    pub fn send_with(&self, message: &impl Serialize, mut attachment: impl Read) -> io::Result<()> {
        let (mut pipe, mut chunk) = (self.0.lock().unwrap_or_else(PoisonError::into_inner), Vec::new());
        while attachment.by_ref().take(CHUNK).read_to_end(&mut chunk)? > 0 {
            write_line(&mut *pipe, &Frame::<()>::Bytes(BASE64_STANDARD.encode(&chunk)))?;
            chunk.clear();
        }
        write_line(&mut *pipe, &Frame::Message(message))
    }
}

fn write_line(pipe: &mut (dyn Write + Send), value: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    pipe.write_all(&line).and_then(|()| pipe.flush())
}

/// Absent at the end of the pipe, and for a line that the end has cut off.
pub(super) fn read_line(pipe: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    pipe.take(LONGEST_LINE).read_until(b'\n', &mut line).ok()?;
    line.ends_with(b"\n").then_some(line)
}

pub struct Inbox<M> {
    messages: Receiver<io::Result<(M, Attachment)>>,
    last_heard: Arc<Mutex<Instant>>,
    timeout: Option<Duration>,
}

pub enum Received<M> {
    Message(M, Attachment),
    NothingYet,
    /// Nothing more will come, for this reason.
    End(String),
}

impl<M: DeserializeOwned + Send + 'static> Inbox<M> {
    /// A large attachment waits in `folder`.
    pub fn new(pipe: impl BufRead + Send + 'static, folder: PathBuf, timeout: Option<Duration>) -> Self {
        let ((sender, messages), last_heard) =
            (mpsc::sync_channel(MESSAGES_WAITING), Arc::new(Mutex::new(Instant::now())));
        let heard = last_heard.clone();
        std::thread::spawn(move || {
            read_frames(pipe, folder, &heard, &sender).or_else(|error| sender.send(Err(error)))
        });
        Self { messages, last_heard, timeout }
    }

    pub fn receive(&self, wait: Duration) -> Received<M> {
        let silence = || self.last_heard.lock().unwrap_or_else(PoisonError::into_inner).elapsed();
        match self.messages.recv_timeout(wait) {
            Ok(Ok((message, attachment))) => Received::Message(message, attachment),
            Ok(Err(error)) => Received::End(format!("what came through the pipe is unusable: {error}")),
            Err(RecvTimeoutError::Disconnected) => Received::End("the pipe closed".into()),
            Err(RecvTimeoutError::Timeout) if self.timeout.is_some_and(|limit| silence() > limit) => {
                Received::End("nothing came through the pipe for runner_timeout".into())
            }
            Err(RecvTimeoutError::Timeout) => Received::NothingYet,
        }
    }
}

fn read_frames<M: DeserializeOwned>(
    mut pipe: impl BufRead,
    folder: PathBuf,
    last_heard: &Mutex<Instant>,
    sender: &SyncSender<io::Result<(M, Attachment)>>,
) -> io::Result<()> {
    let empty = || tempfile::spooled_tempfile_in(LARGEST_IN_MEMORY, &folder);
    let mut attachment = empty();
    // A runner may put lines of its own in between. One that has cut into a frame is still an error.
    let has_frame = |line: &Vec<u8>| FRAME_STARTS.iter().any(|start| line.contains_str(start));
    for line in std::iter::from_fn(|| read_line(&mut pipe)).filter(has_frame) {
        match serde_json::from_slice(&line)? {
            Frame::Heartbeat => {}
            Frame::Bytes(text) => {
                attachment.write_all(&BASE64_STANDARD.decode(text).map_err(io::Error::other)?)?
            }
            Frame::Message(message) => {
                attachment.rewind()?;
                // With no reader left, the rest is still drained, so that the other end can finish.
                let _ = sender.send(Ok((message, std::mem::replace(&mut attachment, empty()))));
            }
        }
        *last_heard.lock().unwrap_or_else(PoisonError::into_inner) = Instant::now();
    }
    Ok(())
}
