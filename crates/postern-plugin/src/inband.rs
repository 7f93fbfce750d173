//! Fuzzball `c` and `p`, with Postern's extension for calls. Both ends of the wire.

use crate::MESSAGE_LIMIT;
use base64::Engine;
use base64::prelude::{BASE64_STANDARD as BASE64, BASE64_STANDARD_NO_PAD};
use fuzzball::{ErrorCode, Message, Params, Reply};
use postern_trust::{Capability, Caps, is_valid_name};

/// The bytes of a message in one chunk. Encoded and framed, a chunk stays under 4,096 bytes.
const CHUNK: usize = 2970;
const KINDS: [&str; 4] = ["tool-provider", "mode", "model-provider", "command"];

/// Every way a request can fail. The texts are constants, so no reply repeats a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    Unsupported,
    Version,
    Name,
    Kind,
    Capability,
    Message,
    Denied,
    TooManyWaiting,
    RawEncoding,
    Token,
    Runaway,
    Length,
    TooLarge,
    ChunkTooLarge,
    Backlog,
}

impl Failure {
    fn describe(self) -> (ErrorCode, &'static str) {
        match self {
            Self::Unsupported => (ErrorCode::NotSupported, "unknown subsystem or verb"),
            Self::Version => (ErrorCode::Version, "only version 0 is supported"),
            Self::Name => (ErrorCode::Invalid, "name must be 1 to 64 of a-z 0-9 - _"),
            Self::Kind => (ErrorCode::Invalid, "unknown kind"),
            Self::Capability => (ErrorCode::Invalid, "unknown capability"),
            Self::Message => (ErrorCode::Invalid, "payload is not one JSON-RPC message"),
            Self::Denied => (ErrorCode::Permission, "denied by the user"),
            Self::TooManyWaiting => (ErrorCode::Permission, "four requests are already waiting in this tab"),
            Self::RawEncoding => (ErrorCode::Permission, "raw encoding is not allowed"),
            Self::Token => (ErrorCode::Permission, "the token is wrong or its grant has ended or been revoked"),
            Self::Runaway => (ErrorCode::Permission, "token ended after more than 240 messages in a second"),
            Self::Length => (ErrorCode::Protocol, "payload is not len bytes of base64"),
            Self::TooLarge => (ErrorCode::NoMemory, "message is over 16 MB"),
            Self::ChunkTooLarge => (ErrorCode::NoMemory, "chunk is over max_chunk"),
            Self::Backlog => (ErrorCode::NoMemory, "too many unanswered requests"),
        }
    }
}

/// Capabilities in the order and spelling asked for, written from our own table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Asked(Vec<(Capability, &'static str)>);

impl Asked {
    fn parse(list: &str) -> Option<Self> {
        let mut asked = Self::default();
        for name in list.split('+').filter(|name| !name.is_empty()) {
            asked.add(Capability::parse(name)?);
        }
        Some(asked)
    }

    fn add(&mut self, entry: (Capability, &'static str)) {
        if !self.caps().has(entry.0) {
            self.0.push(entry);
        }
    }

    pub fn caps(&self) -> Caps {
        self.0.iter().map(|entry| entry.0).collect()
    }

    pub fn extend(&mut self, more: &Self) {
        more.0.iter().for_each(|entry| self.add(*entry));
    }

    /// Exactly `caps`: those listed here first, then the rest under their usual names.
    pub fn spell(&self, caps: Caps) -> Self {
        let mut spelt = Self(self.0.iter().copied().filter(|entry| caps.has(entry.0)).collect());
        caps.iter().for_each(|capability| spelt.add((capability, capability.name())));
        spelt
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hello {
    pub name: String,
    pub kind: &'static str,
    pub asked: Asked,
    pub wants_token: bool,
    /// A secret of the asker's that must come with each use of the token. It is never sent back, so a token that a
    /// relay hands to the wrong program is of no use there.
    pub key: Option<String>,
}

/// What a request shows to prove that it is the asker's.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Credentials {
    pub token: String,
    pub key: Option<String>,
}

impl Credentials {
    fn read(params: &Params) -> Option<Self> {
        Some(Self { token: params.get("token")?.into(), key: read_key(params) })
    }

    pub fn params(&self, id: u32) -> Params {
        let params = Params::new().with("id", id).with("token", &self.token);
        match &self.key {
            Some(key) => params.with("key", key),
            None => params,
        }
    }

    /// Takes the same time wherever the two differ.
    pub fn matches(&self, shown: &Self) -> bool {
        let same = |ours: &str, theirs: &str| {
            ours.len() == theirs.len() && ours.bytes().zip(theirs.bytes()).fold(0, |bits, (a, b)| bits | (a ^ b)) == 0
        };
        let has_key = self.key.as_ref().is_none_or(|key| same(key, shown.key.as_deref().unwrap_or_default()));
        same(&self.token, &shown.token) & has_key
    }
}

/// Only its start is kept and compared.
fn read_key(params: &Params) -> Option<String> {
    params.get("key").map(|key| postern_trust::cut(key, 64).into())
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    Detect,
    Hello(Hello),
    Query {
        name: String,
    },
    Bye {
        name: String,
    },
    /// Chunks after the first may leave the token out.
    Call {
        credentials: Option<Credentials>,
        payload: Result<Vec<u8>, Failure>,
        more: bool,
    },
    Wait {
        credentials: Option<Credentials>,
        /// It is answered at once, with a message or without.
        at_once: bool,
    },
}

/// Where a reply goes. Each method returns the bytes to write, which are none if the request wanted no reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReplyTo {
    pub id: u32,
    subsystem: u8,
    quiet: u32,
}

/// Reads the body of a message from a pane. `None` means that it is ignored.
pub fn parse(body: &[u8]) -> Option<(ReplyTo, Result<Request, Failure>)> {
    let message = Message::from_body(String::from_utf8_lossy(body).as_bytes())?;
    let (id, quiet) = (message.params.num("id").unwrap_or(0), message.params.num("quiet").unwrap_or(0));
    // A reply comes back from a tty that echoes; answering it would loop.
    if message.verb == b'r' || id == 0 && message.is(b'p', b'h') {
        return None;
    }
    Some((ReplyTo { id, subsystem: message.subsystem, quiet }, request(message)))
}

/// The same, for the start of a message that was too long to keep.
pub fn parse_overlong(head: &[u8]) -> Option<(ReplyTo, Result<Request, Failure>)> {
    let (reply, request) = parse(head)?;
    // A call's error waits for its last chunk, and spoils those in between.
    let request = match request {
        Ok(Request::Call { credentials, more, .. }) => {
            Ok(Request::Call { credentials, payload: Err(Failure::ChunkTooLarge), more })
        }
        _ => Err(Failure::ChunkTooLarge),
    };
    Some((reply, request))
}

fn request(message: Message) -> Result<Request, Failure> {
    let params = &message.params;
    let name = || params.get("name").filter(|name| is_valid_name(name)).map(String::from).ok_or(Failure::Name);
    let credentials = Credentials::read(params);
    match (message.subsystem, message.verb) {
        known if !matches!(known, (b'c', b'q') | (b'p', b'h' | b'q' | b'b' | b'c' | b'w')) => Err(Failure::Unsupported),
        _ if params.num("v").is_some_and(|version| version != 0) => Err(Failure::Version),
        _ if params.get("enc") == Some("raw") => Err(Failure::RawEncoding),
        (b'c', _) => Ok(Request::Detect),
        (_, b'h') => Ok(Request::Hello(Hello {
            name: name()?,
            kind: KINDS
                .into_iter()
                .find(|kind| params.get("kind").is_none_or(|asked| asked == *kind))
                .ok_or(Failure::Kind)?,
            asked: Asked::parse(params.get("caps").unwrap_or("")).ok_or(Failure::Capability)?,
            wants_token: params.num("call") == Some(1),
            key: read_key(params),
        })),
        (_, b'q') => Ok(Request::Query { name: name()? }),
        (_, b'b') => Ok(Request::Bye { name: name()? }),
        (_, b'w') => Ok(Request::Wait { credentials, at_once: params.num("now") == Some(1) }),
        _ => {
            let (len, more) = (params.num("len"), params.num("more") == Some(1));
            let payload = message.payload.filter(|payload| len == Some(payload.len() as u32)).ok_or(Failure::Length);
            Ok(Request::Call { credentials, payload, more })
        }
    }
}

impl ReplyTo {
    fn unless_quiet(self, level: u32, reply: impl FnOnce() -> Vec<u8>) -> Vec<u8> {
        if self.id == 0 || (level..=2).contains(&self.quiet) { Vec::new() } else { reply() }
    }

    fn success(self, extra: Params) -> Vec<u8> {
        self.unless_quiet(1, || Reply::ok(self.subsystem, self.id, extra).encode())
    }

    pub fn ok(self) -> Vec<u8> {
        self.success(Params::new())
    }

    pub fn fail(self, failure: Failure) -> Vec<u8> {
        let (code, text) = failure.describe();
        self.unless_quiet(2, || Reply::error(self.subsystem, self.id, code, text).encode())
    }

    pub fn detected(self) -> Vec<u8> {
        let params = Params::parse("v=0,sub=p,raw=0,max_chunk=65536,p_call=1");
        self.unless_quiet(1, || Reply::raw(self.subsystem, self.id, params).encode())
    }

    pub fn granted(self, asked: &Asked, token: Option<&str>) -> Vec<u8> {
        let names: Vec<&str> = asked.0.iter().map(|entry| entry.1).collect();
        self.success(Params::from_iter(token.map(|token| ("token", token))).with("granted", names.join("+")))
    }

    pub fn message(self, json: &[u8]) -> Vec<u8> {
        self.unless_quiet(1, || chunks(b'r', &Params::new().with("id", self.id).with("ok", 1), json).concat())
    }
}

/// The chunks that carry one JSON-RPC message from a client.
pub fn call(id: u32, credentials: &Credentials, json: &[u8]) -> Vec<Vec<u8>> {
    chunks(b'c', &credentials.params(id), json)
}

fn chunks(verb: u8, params: &Params, json: &[u8]) -> Vec<Vec<u8>> {
    let last = json.len().saturating_sub(1) / CHUNK;
    let chunk = |(index, piece)| {
        let payload = BASE64.encode(piece).into_bytes();
        let params = params.clone().with("len", payload.len());
        Message::with_payload(b'p', verb, if index < last { params.with("more", 1) } else { params }, payload).encode()
    };
    json.chunks(CHUNK).enumerate().map(chunk).collect()
}

/// Joins chunks, whether the sender encoded each alone or cut one encoding anywhere.
#[derive(Debug, Default)]
pub struct Assembly {
    bytes: Vec<u8>,
    undecoded: Vec<u8>,
}

impl Assembly {
    pub fn push(&mut self, payload: &[u8]) -> Result<(), Failure> {
        self.undecoded.extend_from_slice(payload);
        let whole = self.undecoded.len() / 4 * 4;
        BASE64.decode_vec(&self.undecoded[..whole], &mut self.bytes).map_err(|_| Failure::Length)?;
        self.undecoded.drain(..whole);
        if self.bytes.len() > MESSAGE_LIMIT { Err(Failure::TooLarge) } else { Ok(()) }
    }

    /// The padding at the end is optional.
    pub fn finish(mut self) -> Result<Vec<u8>, Failure> {
        BASE64_STANDARD_NO_PAD.decode_vec(&self.undecoded, &mut self.bytes).map_err(|_| Failure::Length)?;
        Ok(self.bytes)
    }
}

/// Wraps a message for GNU screen, which passes on the inside of each short DCS. The terminator's ESC must end a
/// piece, or screen takes it for its own.
pub fn through_screen(message: &[u8]) -> Vec<u8> {
    let (body, backslash) = message.split_at(message.len() - 1);
    body.chunks(500).chain([backslash]).flat_map(|piece| [b"\x1bP", piece, b"\x1b\\"].concat()).collect()
}
