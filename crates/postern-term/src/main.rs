//! The `postern` binary: the command line, the client, and the server that carries out the host's effects.
#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

/// Like `println!`, except that a closed pipe ends the program quietly.
macro_rules! say {
    ($($arguments:tt)*) => {{
        use std::io::Write as _;
        if let Err(error) = writeln!(std::io::stdout(), $($arguments)*) {
            $crate::stop_printing(&error);
        }
    }};
}

mod cli;
mod connection;
mod inband;
mod mcp;
mod paths;
mod runtime;
mod server;
mod store;
mod wire;
mod work;

use std::process::ExitCode;

fn main() -> ExitCode {
    postern_warden::load_if_stand_in();
    match cli::run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let lines: Vec<String> = format!("{error:#}").lines().map(postern_trust::visible).collect();
            eprintln!("postern: {}", lines.join("\n"));
            ExitCode::FAILURE
        }
    }
}

fn stop_printing(error: &std::io::Error) -> ! {
    if error.kind() == std::io::ErrorKind::BrokenPipe {
        std::process::exit(141);
    }
    eprintln!("postern: cannot print: {error}");
    std::process::exit(1)
}

fn unix_seconds() -> u64 {
    std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}
