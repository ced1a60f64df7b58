//! Passes signals on to a command, and ends cfn-medic as the command ended.

use std::process::Child;

use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

pub use platform::{exit_status, keep_exit_statuses};

#[derive(Clone, Copy)]
pub struct Signal {
    number: i32,
    is_from_keyboard: bool,
}

impl Signal {
    pub fn pass_on(self, command: &Child) {
        // The terminal has already sent Ctrl-C to the command, and some tools take a second one as an order to quit
        // without cleaning up.
        if !self.is_from_keyboard {
            platform::kill(command, self.number);
        }
    }
}

/// The signals that cfn-medic gets, which no longer end it.
pub struct Signals(UnboundedReceiver<Signal>);

impl Signals {
    /// Call this after the command has started. A signal that was being ignored, as under `nohup`, then stays ignored
    /// in the command.
    pub fn catch() -> Self {
        let (sender, receiver) = unbounded_channel();
        // If signals cannot be caught they have their usual effect, which is no reason to stop the command.
        let _ = platform::send_each_to(sender);
        Self(receiver)
    }

    pub async fn next(&mut self) -> Signal {
        match self.0.recv().await {
            Some(signal) => signal,
            None => std::future::pending().await,
        }
    }
}

#[cfg(unix)]
mod platform {
    use std::io;
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Child, ExitStatus};
    use std::sync::Arc;

    use rustix::process::{Pid, kill_process};
    use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    use signal_hook::iterator::SignalsInfo;
    use signal_hook::iterator::exfiltrator::WithOrigin;
    use signal_hook::low_level::emulate_default_handler;
    use tokio::sync::mpsc::UnboundedSender;

    use super::Signal;

    /// If `SIGCHLD` was inherited as ignored, the system would discard the command's exit status. Any handler undoes
    /// that.
    pub fn keep_exit_statuses() {
        let _ = signal_hook::flag::register(SIGCHLD, Arc::default());
    }

    pub fn send_each_to(sender: UnboundedSender<Signal>) -> io::Result<()> {
        let mut signals = SignalsInfo::<WithOrigin>::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2])?;
        std::thread::Builder::new().spawn(move || {
            signals.forever().try_for_each(|origin| {
                let is_from_a_process = origin.process.is_some_and(|process| process.pid != 0);
                let is_from_keyboard = matches!(origin.signal, SIGINT | SIGQUIT) && !is_from_a_process;
                sender.send(Signal { number: origin.signal, is_from_keyboard })
            })
        })?;
        Ok(())
    }

    pub fn kill(command: &Child, number: i32) {
        if let Some(signal) = rustix::process::Signal::from_named_raw(number) {
            // This fails only if the command has just ended.
            let _ = kill_process(Pid::from_child(command), signal);
        }
    }

    /// Returns the command's exit status as a shell gives it. If Ctrl-C ended the command, this ends cfn-medic with the
    /// same signal, because only then does a shell script stop too.
    pub fn exit_status(status: ExitStatus, last_signal: Option<Signal>) -> i32 {
        let Some(number) = status.signal() else { return status.code().unwrap_or(1) };
        if number == SIGINT && last_signal.is_some_and(|signal| signal.is_from_keyboard) {
            let _ = emulate_default_handler(number);
        }
        128 + number
    }
}

#[cfg(not(unix))]
mod platform {
    use std::io;
    use std::process::{Child, ExitStatus};

    use tokio::sync::mpsc::UnboundedSender;

    use super::Signal;

    const CTRL_C: Signal = Signal { number: 2, is_from_keyboard: true };

    pub fn keep_exit_statuses() {}

    pub fn send_each_to(sender: UnboundedSender<Signal>) -> io::Result<()> {
        tokio::spawn(async move { while tokio::signal::ctrl_c().await.is_ok() && sender.send(CTRL_C).is_ok() {} });
        Ok(())
    }

    /// Only Ctrl-C is caught here, and the console sends that to the command itself.
    pub fn kill(_: &Child, _: i32) {}

    pub fn exit_status(status: ExitStatus, _: Option<Signal>) -> i32 {
        status.code().unwrap_or(1)
    }
}
