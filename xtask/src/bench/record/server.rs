//! A server with a thread for each connection, under a steady load on the loopback interface.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use reheat_measure::{Metric, Run, interleave_with};
use serde_json::{Value, json};

use super::cost::{OVERHEADS, label};
use super::{Figures, Recorder};
use crate::table::Table;

const CONNECTIONS: usize = 256;
/// The others stay idle.
const BUSY_CONNECTIONS: usize = 32;
const REQUESTS: u32 = 1200;
const REQUEST_INTERVAL: Duration = Duration::from_millis(1);

/// Prints its port, and then answers each line of JSON until its standard input ends.
pub fn serve() -> Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    println!("{}", listener.local_addr()?.port());
    // Where Yama is on, a recorder that is not our parent needs our consent.
    #[allow(unsafe_code, reason = "nix lacks this prctl")]
    // SAFETY: it takes no pointer.
    unsafe {
        nix::libc::prctl(nix::libc::PR_SET_PTRACER, nix::libc::PR_SET_PTRACER_ANY);
    }
    for stream in listener.incoming().take(CONNECTIONS) {
        let stream = stream?;
        std::thread::spawn(move || answer(&stream));
    }
    std::io::stdin().read_to_end(&mut Vec::new())?;
    Ok(())
}

fn answer(mut stream: &TcpStream) -> Result<()> {
    stream.set_nodelay(true)?;
    for line in BufReader::new(stream).lines() {
        let mut orders: Vec<Value> = serde_json::from_str(&line?)?;
        orders.sort_by_cached_key(|order| order["item"].to_string());
        stream.write_all(format!("{}\n", Value::from(orders)).as_bytes())?;
    }
    Ok(())
}

struct Client {
    server: Child,
    connections: Vec<BufReader<TcpStream>>,
    request: String,
}

impl Client {
    fn start() -> Result<Self> {
        let mut server = Command::new(std::env::current_exe()?)
            .args(["bench", "record", "--serve"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let mut port = String::new();
        BufReader::new(server.stdout.take().context("no pipe")?).read_line(&mut port)?;
        let address = (Ipv4Addr::LOCALHOST, port.trim().parse::<u16>()?);
        let connect = |_| {
            let stream = TcpStream::connect(address)?;
            stream.set_nodelay(true)?;
            Ok(BufReader::new(stream))
        };
        let order = |id: u32| json!({ "id": id, "item": format!("part {}", id * 7919 % 1000), "tags": ["new", id % 7] });
        Ok(Self {
            server,
            connections: (0..CONNECTIONS).map(connect).collect::<Result<_>>()?,
            request: format!("{}\n", Value::from_iter((0..20).map(order))),
        })
    }

    /// The latency of each request, in seconds.
    fn load(&mut self) -> Result<Vec<f64>> {
        let start = Instant::now();
        let mut reply = String::new();
        let ask = |number: u32| {
            std::thread::sleep((REQUEST_INTERVAL * number).saturating_sub(start.elapsed()));
            let connection = &mut self.connections[number as usize % BUSY_CONNECTIONS];
            let sent = Instant::now();
            connection.get_mut().write_all(self.request.as_bytes())?;
            reply.clear();
            ensure!(
                connection.read_line(&mut reply)? == self.request.len(),
                "a wrong reply"
            );
            Ok(sent.elapsed().as_secs_f64())
        };
        (0..REQUESTS).map(ask).collect()
    }

    fn load_recorded(&mut self, mut recorder: Command) -> Result<(Vec<f64>, Figures)> {
        recorder.arg(format!("--pid={}", self.server.id()));
        let recorder = recorder.stdout(Stdio::piped()).spawn()?;
        let latencies = self.load();
        kill(Pid::from_raw(recorder.id() as i32), Signal::SIGINT)?;
        let printed = String::from_utf8(recorder.wait_with_output()?.stdout)?;
        Ok((latencies?, Figures::parse(&printed)?))
    }
}

pub fn latency(recorder: &Recorder, rounds: usize) -> Result<Table> {
    let mut client = Client::start()?;
    client.load()?;
    let mut latencies = OVERHEADS.map(|_| Vec::new());
    let mut figures = OVERHEADS.map(|_| Vec::new());
    let series = interleave_with(OVERHEADS.len(), rounds, |index| {
        let new = match OVERHEADS[index] {
            Some(overhead) => {
                let (new, seen) = client.load_recorded(recorder.command(overhead))?;
                figures[index].push(seen);
                new
            }
            None => client.load()?,
        };
        latencies[index].extend(&new);
        anyhow::Ok(Run {
            wall: new.iter().sum(),
            cpu: 0.0,
            peak_memory: 0,
        })
    })?;
    client.server.wait()?;

    let mut table = Table::new(
        ["Server", "Mean latency", "p50", "p99"]
            .into_iter()
            .chain(Figures::HEADER),
    );
    for (index, overhead) in OVERHEADS.into_iter().enumerate().skip(1) {
        let sorted = &mut latencies[index];
        sorted.sort_by(f64::total_cmp);
        let [p50, p99] =
            [50, 99].map(|rank| format!("{:.0} µs", 1e6 * sorted[sorted.len() * rank / 100]));
        let ratio = series[index].ratio_to(&series[0], Metric::Wall).to_string();
        let cells = overhead.map(|_| Figures::cells(&figures[index]));
        table.row(
            [label(overhead), ratio, p50, p99]
                .into_iter()
                .chain(cells.into_iter().flatten()),
        );
    }
    Ok(table)
}
