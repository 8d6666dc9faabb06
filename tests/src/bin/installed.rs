//! The last step of `tests/package`: `installed EMBEDDER CC_BRO...` runs a real ticket with each.

use std::io::Write;

use cc_bro_tests::World;

fn main() {
    let mut programs = std::env::args()
        .skip(1)
        .map(|path| std::fs::canonicalize(path).unwrap());
    let world = World::with(&["codex"]);
    let ticket = "'[[write a.txt hi]] [[say Done.]]'";
    assert_eq!(
        world.sh(&format!(
            "'{}' ../state {ticket} && cat a.txt",
            programs.next().unwrap().display()
        )),
        "Done.\nhi"
    );
    for program in programs {
        let world = World::with(&["codex"]);
        world.sh(&format!(
            "ln -sf '{}' ../bin/cc-bro && cc-bro init --allow codex",
            program.display()
        ));
        assert_eq!(
            world.sh(&format!("cc-bro say t {ticket} && cat a.txt")),
            "Done.\nhi"
        );
        let url = world.sh("cc-bro ui --no-open");
        let host = url.split('/').nth(2).unwrap();
        let mut board = std::net::TcpStream::connect(host).unwrap();
        write!(
            board,
            "GET / HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n"
        )
        .unwrap();
        assert!(
            std::io::read_to_string(board)
                .unwrap()
                .contains("<title>cc-bro</title>")
        );
    }
    println!("The packages, the Git install and the library by Git URL all work.");
}
