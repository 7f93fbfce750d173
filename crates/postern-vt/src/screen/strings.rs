//! Operating system commands and device control strings.

use super::{DeviceString, Event, Screen};
use crate::Style;
use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;

/// Titles, notices and status reports are cut to this many characters.
const TEXT_LIMIT: usize = 1024;
/// A longer link is shown as plain text.
const LINK_LIMIT: usize = 4096;
/// The terminfo capabilities that XTGETTCAP reports.
const CAPABILITIES: [(&str, &str); 6] = [
    ("TN", "xterm-256color"),
    ("Co", "256"),
    ("RGB", "8/8/8"),
    ("Ms", "\x1b]52;%p1%s;%p2%s\x07"),
    ("Smulx", "\x1b[4:%p1%dm"),
    ("Setulc", "\x1b[58:2::%p1%{65536}%/%d:%p1%{256}%/%{255}%&%d:%p1%{255}%&%dm"),
];

impl Screen {
    pub(super) fn operating_system_command(&mut self, params: &[&[u8]], terminator: &str) {
        match params {
            [b"0" | b"2", title @ ..] => {
                let title = text(title, ";");
                if title != self.title {
                    self.title = title;
                    self.events.push(Event::TitleChanged);
                }
            }
            [b"4", pairs @ ..] => {
                for pair in pairs.chunks_exact(2).filter(|pair| pair[1] == b"?") {
                    if let Ok(index) = text(&pair[..1], "").parse::<u8>() {
                        self.report_color(&format!("4;{index}"), crate::Color::xterm_rgb(index), terminator);
                    }
                }
            }
            [b"8", _, uri @ ..] => {
                let uri = uri.join(&b';');
                let valid = (1..=LINK_LIMIT).contains(&uri.len()) && uri.iter().all(|byte| matches!(byte, 0x20..=0x7e));
                self.link = valid.then(|| String::from_utf8_lossy(&uri).into());
            }
            // ConEmu's numbered commands share OSC 9; 4 is progress.
            [b"9", number, _, ..] if number.iter().all(u8::is_ascii_digit) => {}
            [b"9", b"4"] => {}
            [b"9", message @ ..] => self.notify(text(message, ";")),
            [b"777", b"notify", title, body @ ..] => self.notify(join_notice(&text(&[title], ""), &text(body, ";"))),
            [b"99", options, payload @ ..] => self.kitty_notice(options, &text(payload, ";")),
            [b"10" | b"11" | b"12", ..] => {
                let first = 10 + params[0][1] - b'0';
                for (number, _) in (first..=12).zip(&params[1..]).filter(|(_, param)| **param == b"?") {
                    let (known, default) =
                        if number == 11 { (self.palette.background, 0) } else { (self.palette.foreground, 0xe5) };
                    self.report_color(&number.to_string(), known.unwrap_or([default; 3]), terminator);
                }
            }
            [b"52", _, data] if *data != b"?" => self.events.push(Event::Copy(data.to_vec())),
            [b"7501", b"?"] => self.events.push(Event::StatusProbe),
            [b"7501", report @ ..] => self.events.push(Event::Status(text(report, ";"))),
            _ => {}
        }
    }

    fn notify(&mut self, message: String) {
        if !message.is_empty() {
            self.events.push(Event::Notice(message));
        }
    }

    /// OSC 99 sends a title and a body apart, with `d=0` on all parts but the last.
    fn kitty_notice(&mut self, options: &[u8], payload: &str) {
        let option = |key: &[u8]| options.split(|&byte| byte == b':').find_map(|option| option.strip_prefix(key));
        if matches!(option(b"p="), None | Some(b"title" | b"body")) {
            let decoded = (option(b"e=") == Some(b"1")).then(|| BASE64.decode(payload).unwrap_or_default());
            let part = decoded.map_or_else(|| payload.to_owned(), |bytes| text(&[&bytes], ""));
            self.notice_parts = join_notice(&self.notice_parts, &part);
        }
        if option(b"d=") != Some(b"0") {
            let message = std::mem::take(&mut self.notice_parts);
            self.notify(message);
        }
    }

    fn report_color(&mut self, name: &str, [r, g, b]: [u8; 3], terminator: &str) {
        self.reply(format!("\x1b]{name};rgb:{r:02x}{r:02x}/{g:02x}{g:02x}/{b:02x}{b:02x}{terminator}"));
    }

    pub fn overlong_device_string(&mut self, kind: DeviceString, head: Vec<u8>) {
        if let (DeviceString::Fuzzball, Some(head)) = (kind, head.strip_prefix(b"z")) {
            self.events.push(Event::OverlongFuzzball(head.into()));
        }
    }

    pub fn device_string(&mut self, kind: DeviceString, mut body: Vec<u8>) {
        match kind {
            DeviceString::Fuzzball if body.first() == Some(&b'z') => {
                body.remove(0);
                self.events.push(Event::Fuzzball(body));
            }
            DeviceString::SettingQuery => {
                let setting = self.setting(&body);
                self.reply(format!("\x1bP{}$r{}\x1b\\", u8::from(setting.is_some()), setting.unwrap_or_default()));
            }
            DeviceString::CapabilityQuery => {
                for asked in body.split(|&byte| byte == b';').take(32) {
                    match CAPABILITIES.iter().find(|(name, _)| hex(name).as_bytes().eq_ignore_ascii_case(asked)) {
                        Some((name, value)) => self.reply(format!("\x1bP1+r{}={}\x1b\\", hex(name), hex(value))),
                        None => self.reply("\x1bP0+r\x1b\\"),
                    }
                }
            }
            _ => {}
        }
    }

    fn setting(&self, name: &[u8]) -> Option<String> {
        match name {
            b"m" => {
                let mut params = b"0;".to_vec();
                Style::PLAIN.write_additions(self.pen.style, &mut params);
                params.pop();
                Some(format!("{}m", String::from_utf8_lossy(&params)))
            }
            b"r" => Some(format!("{};{}r", self.top + 1, self.bottom + 1)),
            b" q" => Some(format!("{} q", self.modes.cursor_shape)),
            _ => None,
        }
    }
}

/// Parameters joined as text, without control characters.
fn text(params: &[&[u8]], separator: &str) -> String {
    let joined = params.join(separator.as_bytes());
    String::from_utf8_lossy(&joined).chars().filter(|ch| !ch.is_control()).take(TEXT_LIMIT).collect()
}

fn join_notice(title: &str, body: &str) -> String {
    text(&[title.as_bytes(), body.as_bytes()], if title.is_empty() || body.is_empty() { "" } else { ": " })
}

fn hex(text: &str) -> String {
    text.bytes().map(|byte| format!("{byte:02X}")).collect()
}
