//! Passes a command's output on unchanged, and keeps the end of it for a diagnosis.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, IsTerminal, PipeReader, PipeWriter, Read, Write};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use same_file::Handle;

use crate::cli::output::{Patient, say};

/// This much of the output is kept. A deployment fails at the end of its log.
const MAX_KEPT: usize = 8 << 20;
const CHUNK: usize = 64 << 10;
/// Once the command has ended, a pipe that stays open belongs to something that it left running. It is given up on
/// after this many short waits in which there was nothing to pass on.
const IDLE_WAITS: usize = 50;
const SHORT_WAIT: Duration = Duration::from_millis(10);

#[derive(Default)]
pub struct Relays {
    kept: Arc<Mutex<VecDeque<u8>>>,
    relays: Vec<Relay>,
}

struct Relay {
    thread: JoinHandle<()>,
    is_writing: Arc<AtomicBool>,
}

impl Relays {
    /// Sends each of the command's two streams through a relay, unless it goes to a terminal. After an error, the
    /// command writes to the remaining streams itself.
    pub fn attach(&mut self, command: &mut Command) -> io::Result<()> {
        if !io::stdout().is_terminal() {
            let pipe = self.start(io::stdout())?;
            // Two pipes into one file would change the order of its lines.
            if Handle::stdout()? == Handle::stderr()? {
                command.stderr(pipe.try_clone()?).stdout(pipe);
                return Ok(());
            }
            command.stdout(pipe);
        }
        if !io::stderr().is_terminal() {
            command.stderr(self.start(io::stderr())?);
        }
        Ok(())
    }

    /// No output is passed on while the guard lives.
    pub fn hold(&self) -> MutexGuard<'_, VecDeque<u8>> {
        lock(&self.kept)
    }

    /// Waits until all that the command wrote has been passed on, however slowly its reader takes it.
    pub async fn finish(&self) {
        let mut idle_waits = 0;
        while idle_waits < IDLE_WAITS && !self.relays.iter().all(|relay| relay.thread.is_finished()) {
            tokio::time::sleep(SHORT_WAIT).await;
            if !self.relays.iter().any(|relay| relay.is_writing.load(Relaxed)) {
                idle_waits += 1;
            }
        }
    }

    pub fn text(&self) -> String {
        encoding_rs::UTF_8.decode(lock(&self.kept).make_contiguous()).0.into_owned()
    }

    fn start(&mut self, destination: impl Write + Send + 'static) -> io::Result<PipeWriter> {
        let (source, pipe) = io::pipe()?;
        let is_writing = Arc::new(AtomicBool::new(false));
        let (kept, flag) = (Arc::clone(&self.kept), Arc::clone(&is_writing));
        let thread = std::thread::Builder::new().spawn(move || pass_on(source, destination, &kept, &flag))?;
        self.relays.push(Relay { thread, is_writing });
        Ok(pipe)
    }
}

fn pass_on(mut source: PipeReader, mut destination: impl Write, kept: &Mutex<VecDeque<u8>>, is_writing: &AtomicBool) {
    let (mut buffer, mut unkept) = (vec![0; CHUNK], Vec::new());
    let mut has_lost_output = false;
    loop {
        let chunk = match source.read(&mut buffer) {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Ok(0) | Err(_) => break,
            Ok(length) => &buffer[..length],
        };
        is_writing.store(true, Relaxed);
        // Only whole lines are kept, so that the lines of the two streams do not cut into each other.
        unkept.extend(chunk);
        let whole_lines = unkept.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        let length = if unkept.len() > CHUNK { unkept.len() } else { whole_lines };
        keep(kept, unkept.drain(..length));
        let written = Patient(&mut destination).write_all(chunk).and_then(|()| Patient(&mut destination).flush());
        is_writing.store(false, Relaxed);
        match written {
            // If the reader has gone, the command is to find that out as it would have. No other error may stop it.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => break,
            Err(error) if !has_lost_output => {
                has_lost_output = true;
                say(&format!("cfn-medic cannot pass on the command's output: {error}"));
            }
            _ => {}
        }
    }
    if !unkept.is_empty() {
        keep(kept, unkept.into_iter().chain([b'\n']));
    }
}

fn keep(kept: &Mutex<VecDeque<u8>>, bytes: impl Iterator<Item = u8>) {
    let mut kept = lock(kept);
    kept.extend(bytes);
    let excess = kept.len().saturating_sub(MAX_KEPT);
    kept.drain(..excess);
}

fn lock(kept: &Mutex<VecDeque<u8>>) -> MutexGuard<'_, VecDeque<u8>> {
    kept.lock().unwrap_or_else(PoisonError::into_inner)
}
