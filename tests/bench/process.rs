//! Starting a process, and asking what it has used. Only Linux tells its memory and processor time.

use std::fs;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tokio::net::TcpStream;

const TIME_TO_START: Duration = Duration::from_secs(60);
/// The unit of the times in `/proc`.
const TICK: Duration = Duration::from_millis(10);
/// The most memory that has been resident since the start.
const PEAK: &str = "VmHWM:";

/// Dropping it ends the process.
pub(crate) struct Server {
    process: Child,
    pub address: SocketAddr,
}

/// What a command took.
pub(crate) struct Cost {
    pub time: Duration,
    /// In MB.
    pub peak_memory: Option<f64>,
}

pub(crate) fn free_address() -> SocketAddr {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
    listener.and_then(|listener| listener.local_addr()).expect("a free port")
}

impl Server {
    /// Returns as soon as it takes connections.
    pub(crate) async fn start(command: &mut Command, address: SocketAddr) -> Self {
        let process = command.stdout(Stdio::null()).spawn().expect("the server starts");
        let mut server = Self { process, address };
        let deadline = Instant::now() + TIME_TO_START;
        while TcpStream::connect(address).await.is_err() {
            let is_running = matches!(server.process.try_wait(), Ok(None));
            assert!(is_running && Instant::now() < deadline, "the server did not start");
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        server
    }

    pub(crate) fn peak_memory(&self) -> Option<f64> {
        memory(&self.process, PEAK)
    }

    /// The part of its memory that is the binary and libraries, which the system can take back.
    pub(crate) fn mapped_memory(&self) -> Option<f64> {
        memory(&self.process, "RssFile:")
    }

    pub(crate) fn processor_time(&self) -> Option<Duration> {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.process.id())).ok()?;
        let (_, after_name) = stat.rsplit_once(')')?;
        let user_and_system = after_name.split_whitespace().skip(11).take(2);
        user_and_system.map(|ticks| Some(TICK * ticks.parse::<u32>().ok()?)).sum()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Both fail only for a process that has already gone.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// In MB.
fn memory(process: &Child, key: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{}/status", process.id())).ok()?;
    let amount = status.lines().find_map(|line| line.strip_prefix(key))?;
    let kibibytes: f64 = amount.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes * 1024.0 / 1e6)
}

pub(crate) fn cost_of(command: &mut Command) -> Cost {
    let started = Instant::now();
    let mut process = command.stdout(Stdio::null()).spawn().expect("the binary starts");
    let mut peak = None;
    while process.try_wait().expect("a child process").is_none() {
        peak = memory(&process, PEAK).or(peak);
        std::thread::sleep(TICK);
    }
    assert!(process.wait().is_ok_and(|status| status.success()), "{command:?} failed");
    Cost { time: started.elapsed(), peak_memory: peak }
}

pub(crate) fn output_of(command: &mut Command) -> String {
    let output = command.output().expect("the binary starts");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).expect("UTF-8 output")
}
