//! What the host does for a plugin: HTTP, timers and storage.

use crate::plugins::go;
use crate::{attached, world};
use serde_json::json;
use std::io::{BufRead, BufReader, Write};

/// Answers `/big` with 5 MiB, `/hop` with a redirect to `/echo`, `/loop` with one to itself, and the rest with the request.
fn http_server() -> u16 {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<String> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let Some(path) = head.first().and_then(|line| line.split(' ').nth(1)) else { continue };
            let (status, body) = match path {
                "/big" => ("200 OK", "x".repeat(5 << 20)),
                "/hop" => ("302 Found\r\nLocation: /echo", String::new()),
                "/loop" => ("302 Found\r\nLocation: /loop", String::new()),
                _ => ("404 Not Found\r\nX-Thing: yes", head.join("|").to_lowercase()),
            };
            let _ = write!(
                stream,
                "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}",
                body.len()
            );
        }
    });
    port
}

#[test]
fn fetch_timers_and_storage_work_for_a_confined_plugin() {
    let (world, _screen) = attached();
    let code = format!(
        "def fetch(path, **more):
    try: return call('net/fetch', url='http://127.0.0.1:{}' + path, **more)
    except HostError as error: return f'{{error.code}} {{error}}'
def go():
    echo, big = fetch('/hop', headers={{'X-Mine': 'mine'}}), fetch('/big')
    log(echo['status'], echo['statusText'], echo['url'][-5:], echo['headers']['x-thing'], 'x-mine: mine' in echo['body'], big['bytes'], big['truncated'])
    log(fetch('/loop'), fetch('/', method='POST')['body'][:6])
    open(os.environ['AGENTTY_PLUGIN_DATA'] + '/storage.json', 'w').write('{{broken')
    call('storage/set', key='a', value={{'b': 0.9430932366017761}})
    after(100, lambda: log(call('storage/get', key='a'), call('storage/keys'), sorted(os.listdir(os.environ['AGENTTY_PLUGIN_DATA'])), 'end'))",
        http_server()
    );
    world.install("demo", json!({"permissions": ["net.request"]}), &code);
    go(&world, "demo");
    let expected = "\n  404 Not Found /echo yes True 4194304 True\n  -32602 more than 3 redirects post /\n  \
                    {'key': 'a', 'value': {'b': 0.9430932366017761}} ['a'] ['storage.corrupt.json', 'storage.json', 'tmp'] end\n";
    let log = world.logs("demo", "'tmp'] end");
    assert!(log.ends_with(expected), "{log}");
}

#[test]
fn fetch_trusts_the_systems_authorities_and_no_other() {
    let world = world();
    let make = "for name in trusted other; do openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=$name \
                -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE -keyout $name.key -out $name.pem; done";
    assert!(world.program("sh").args(["-ec", make]).output().unwrap().status.success());
    assert!(
        world
            .postern(&["tab", "new"])
            .env("SSL_CERT_FILE", world.path("trusted.pem"))
            .output()
            .unwrap()
            .status
            .success()
    );
    let code = "import http.server, ssl, threading
def status(name):
    server, context = http.server.HTTPServer(('127.0.0.1', 0), http.server.BaseHTTPRequestHandler), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*(os.path.expanduser(f'~/{name}.{kind}') for kind in ('pem', 'key')))
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.handle_request, daemon=True).start()
    try: return call('net/fetch', url=f'https://127.0.0.1:{server.server_port}/')['status']
    except HostError as error: return error
def go(): log('outcome', status('trusted'), status('other'))";
    let folder = world.plugin_folder("demo", json!({"permissions": ["net.request"]}), code);
    world.run(&["plugin", "install", "--yes", "--full-access", &folder]);
    go(&world, "demo");
    assert!(world.logs("demo", "outcome").contains("outcome 501 the TLS connection"));
}

#[test]
fn fetch_goes_through_the_users_proxy_unless_told_otherwise() {
    let world = world();
    let proxy = format!("http://127.0.0.1:{}", refusing_proxy());
    assert!(world.postern(&["tab", "new"]).env("HTTPS_PROXY", proxy).output().unwrap().status.success());
    let code = format!(
        "def status(scheme, **more):
    try: return call('net/fetch', url=scheme + '://127.0.0.1:{}/', timeoutMs=1000, **more)['status']
    except HostError as error: return error
def go(): log('outcome', status('http'), status('https'), 'proxy' in str(status('https', proxy='')))",
        http_server()
    );
    world.install("demo", json!({"permissions": ["net.request"]}), &code);
    go(&world, "demo");
    assert!(world.logs("demo", "outcome").contains("outcome 404 the proxy refused the request False"));
}

fn refusing_proxy() -> u16 {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(|line| line.is_empty());
            let _ = stream.write_all(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n");
        }
    });
    port
}
