//! Calling the board over plain HTTP, as its page does.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::World;

/// The board of a world's runner.
pub struct Site {
    /// Its address and port.
    pub host: String,
    /// The secret that the page sends with each call.
    pub token: String,
}

impl Site {
    /// Starts the board, if need be.
    pub fn open(world: &World) -> Self {
        let url = world.ok("ui --no-open")["url"].as_str().unwrap().to_owned();
        let (host, rest) = url
            .strip_prefix("http://")
            .unwrap()
            .split_once("/?token=")
            .unwrap();
        Self {
            host: host.to_owned(),
            token: rest[..32].to_owned(),
        }
    }

    /// The response to a request that has the page's own headers, but for `change`.
    pub fn send(&self, request: &str, change: Option<(&str, &str)>, body: &str) -> String {
        let origin = format!("http://{}", self.host);
        let bearer = format!("Bearer {}", self.token);
        let length = body.len().to_string();
        let usual = [
            ("Host", &*self.host),
            ("Origin", &origin),
            ("Authorization", &bearer),
            ("Content-Length", &length),
            ("Content-Type", "application/json"),
        ];
        let mut text = format!("{request} HTTP/1.1\r\nConnection: close\r\n");
        for (name, value) in usual {
            match change {
                Some((changed, other)) if changed == name => {
                    text += &format!("{name}: {other}\r\n")
                }
                _ => text += &format!("{name}: {value}\r\n"),
            }
        }
        let mut stream = TcpStream::connect(&self.host).unwrap();
        let mut response = Vec::new();
        // A refusal may close the connection before the body is sent.
        let _ = stream.write_all(format!("{text}\r\n{body}").as_bytes());
        let _ = stream.read_to_end(&mut response);
        String::from_utf8_lossy(&response).into_owned()
    }
}
