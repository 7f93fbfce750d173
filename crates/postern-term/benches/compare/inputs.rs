//! The output that is measured, the same on every run.

use std::fmt::Write;
use std::path::PathBuf;

const SIZE: usize = 16_000_000;
#[rustfmt::skip]
const WORDS: [&str; 24] = [
    "the", "compiling", "src/main.rs", "error", "0x7ffe", "request", "of", "warning:", "finished", "in", "12.5ms", "thread", "buffer",
    "connection", "a", "unexpected", "token", "=", "[INFO]", "returned", "user_id=4821", "to", "cache", "miss",
];
const WIDE: [&str; 12] =
    ["漢字", "端末", "こんにちは", "カタカナ", "한국어", "😀", "🚀", "🎉", "文字列", "測試", "é", "👍🏽"];

pub struct Inputs {
    folder: tempfile::TempDir,
}

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }

    /// Words, with a few digits so that lines do not repeat, to about 100 columns.
    fn line(&mut self, coloured: bool) -> String {
        let (mut line, mut width) = (String::new(), 40 + self.below(120) as isize);
        while width > 0 {
            let word = if self.below(5) == 0 {
                self.below(100_000).to_string()
            } else {
                WORDS[self.below(WORDS.len())].into()
            };
            width -= word.len() as isize + 1;
            line += &if coloured { format!("\x1b[38;5;{}m{word}\x1b[0m ", self.below(256)) } else { word + " " };
        }
        line + "\n"
    }
}

impl Inputs {
    pub const STREAMS: [&str; 7] =
        ["plain", "coloured", "CJK and emoji", "short lines", "truecolour", "git log -p", "a build log"];

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name.replace(' ', "-"))
    }

    pub fn generate() -> Self {
        let (inputs, random) = (Self { folder: tempfile::tempdir().unwrap() }, &mut Random(7));
        let mut write = |name: &str, size: usize, piece: &dyn Fn(&mut Random) -> String| {
            let mut text = String::new();
            while text.len() < size {
                text += &piece(random);
            }
            std::fs::write(inputs.file(name), text).unwrap();
        };
        write("plain", SIZE, &|random| random.line(false));
        write("coloured", SIZE, &|random| random.line(true));
        write("CJK and emoji", SIZE, &|random| {
            (0..10 + random.below(15)).map(|_| WIDE[random.below(WIDE.len())].to_owned() + " ").collect::<String>()
                + "\n"
        });
        write("short lines", SIZE / 4, &|random| format!("{}\n", random.below(1_000_000)));
        write("truecolour", SIZE, &|random| frame(random, 200, 49));
        write("large truecolour", SIZE, &|random| frame(random, 500, 149));
        // Text that nobody tuned for: this repository's own history, and a verbose build with its progress bar.
        for (name, command) in [
            ("git log -p", "git log -p --color=always -- :/ ':/!*.vt' ':/!fuzz/seeds'"),
            ("a build log", "cargo check -vv --color=always -p postern-trust --target-dir \"$0/target\" 2>&1"),
        ] {
            let printed = std::process::Command::new("sh")
                .args(["-c".as_ref(), command.as_ref(), inputs.folder.path().as_os_str()])
                .envs([("CARGO_TERM_PROGRESS_WHEN", "always"), ("CARGO_TERM_PROGRESS_WIDTH", "200")])
                .output()
                .unwrap();
            assert!(printed.status.success(), "`{command}` failed; run the benchmark in a git checkout");
            write(name, SIZE, &|_| String::from_utf8_lossy(&printed.stdout).into_owned());
        }
        for (name, size) in [("2 MB line", 2_000_000), ("20 MB line", 20_000_000)] {
            write(name, size, &|random| random.line(false).replace('\n', " "));
        }
        for lines in [10_000, 100_000] {
            let history = |random: &mut Random| {
                (0..lines + 49)
                    .map(|line| if line == lines / 8 { "needle FOUND\n".into() } else { random.line(true) })
                    .collect()
            };
            write(&format!("history {lines}"), 1, &history);
        }
        inputs
    }
}

/// A full screen in which every cell has its own two colours.
fn frame(random: &mut Random, cols: usize, rows: usize) -> String {
    let mut frame = String::new();
    for row in 1..=rows {
        write!(frame, "\x1b[{row}H").unwrap();
        for _ in 0..cols {
            let [r, g, b] = [0; 3].map(|_| random.below(256));
            write!(frame, "\x1b[38;2;{r};{g};{b};48;2;{b};{r};{g}m{}", char::from(b'a' + (r % 26) as u8)).unwrap();
        }
    }
    frame
}
