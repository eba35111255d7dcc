//! The strict stand-in for the API, as a child process.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

pub struct StandIn {
    process: Child,
    address: String,
}

impl StandIn {
    pub fn start() -> Self {
        let script = std::fs::canonicalize("../../tests/strict-api/server.mjs").unwrap();
        let mut process = Command::new("node").arg(script).stdout(Stdio::piped()).spawn().unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { process, address: url.trim_start_matches("http://").into() }
    }

    /// The status and the body, as far as it came. HTTP/1.0 has no chunks to undo.
    pub fn call(&self, route: &str, beta: &str, body: &[u8]) -> (u16, Vec<u8>) {
        let mut connection = TcpStream::connect(&self.address).unwrap();
        let headers = format!("x-api-key: test-key\r\nanthropic-version: 1\r\nanthropic-beta: {beta}");
        let head = format!("{route} HTTP/1.0\r\n{headers}\r\ncontent-length: {}\r\n\r\n", body.len());
        connection.write_all(&[head.as_bytes(), body].concat()).unwrap();
        let mut response = Vec::new();
        let _cut_on_purpose = connection.read_to_end(&mut response);
        let Some(end) = response.windows(4).position(|window| window == b"\r\n\r\n") else { return (200, Vec::new()) };
        (String::from_utf8_lossy(&response[9..12]).parse().unwrap(), response.split_off(end + 4))
    }

    pub fn json(&self, route: &str, body: &Value) -> Value {
        serde_json::from_slice(&self.call(route, "", body.to_string().as_bytes()).1).unwrap()
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}
