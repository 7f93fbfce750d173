//! The figures, as Markdown tables and a chart.

use crate::session::Subject;
use std::fmt::Write;

const DOCS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs");

#[derive(Clone, Copy)]
pub enum Target {
    /// Twice the better peer, or nine tenths of the bare PTY where that is less.
    Throughput,
    /// This share of the better peer, at most.
    AtMost(f64),
}

#[derive(Default)]
pub struct Report {
    tables: [String; 4],
    speeds: Vec<(String, [Option<f64>; 4])>,
}

/// Three significant digits.
fn figure(value: f64) -> String {
    format!("{value:.0$}", if value == 0.0 { 0 } else { (2 - value.log10().floor() as i32).clamp(0, 3) as usize })
}

fn verdict(met: bool, bound: String) -> String {
    format!("{bound}: {}", if met { "met" } else { "**missed**" })
}

impl Report {
    fn add(&mut self, table: usize, cells: &[String]) {
        let row = format!("| {} |\n", cells.join(" | "));
        eprint!("{row}");
        self.tables[table] += &row;
    }

    /// `results` are in the order of [`Subject::ALL`].
    pub fn compare(&mut self, name: &str, results: [Option<f64>; 4], target: Target) {
        let (ours, peers) = (results[1].unwrap(), results[2..].iter().flatten().copied());
        let judged = match target {
            Target::Throughput => {
                self.speeds.push((name.split(", ").nth(1).unwrap().into(), results));
                peers
                    .reduce(f64::max)
                    .map(|best| (2.0 * best).min(0.9 * results[0].unwrap()))
                    .map(|least| verdict(ours >= least, format!("≥ {}", figure(least))))
            }
            Target::AtMost(share) => {
                peers.reduce(f64::min).map(|best| verdict(ours <= share * best, format!("≤ {}", figure(share * best))))
            }
        };
        let figures = results.map(|result| result.map_or("–".into(), figure));
        self.add(0, &[&[name.into()], &figures[..], &[judged.unwrap_or("no peer".into())]].concat());
    }

    pub fn against(&mut self, name: &str, ours: f64, (other, theirs): (&str, f64), most: Option<f64>) {
        let judged = most.map_or("–".into(), |most| verdict(ours <= most, format!("≤ {}", figure(most))));
        self.add(1, &[name.into(), figure(ours), format!("{other}: {}", figure(theirs)), judged]);
    }

    pub fn scaled(&mut self, size: &str, name: &str, usual: f64, tenfold: f64) {
        self.add(2, &[size.into(), name.into(), figure(usual), figure(tenfold), format!("{:.1}×", tenfold / usual)]);
    }

    /// `times` are unconfined, confined, and under nono. `most` is the target, which nono's time may lower.
    pub fn confined(&mut self, name: &str, (free, ours, nono): (f64, f64, Option<f64>), most: f64) {
        let most = nono.map_or(most, |nono| nono.min(most));
        let judged = verdict(ours <= most, format!("≤ {}", figure(most)));
        let ratio = format!("{:.2}×", ours / free);
        self.add(3, &[name.into(), figure(free), figure(ours), ratio, nono.map_or("–".into(), figure), judged]);
    }

    pub fn finish(self, update_docs: bool) {
        let version = |subject: Subject, flag| {
            let output =
                subject.program().and_then(|program| std::process::Command::new(program).arg(flag).output().ok());
            output.map_or(format!("{subject:?} (not on PATH)"), |output| {
                String::from_utf8_lossy(&output.stdout).trim().into()
            })
        };
        let names =
            ["bare PTY".into(), "Postern".into(), version(Subject::Tmux, "-V"), version(Subject::Zellij, "--version")];
        let headings = [
            ("Against tmux and zellij", format!("Work | {} | Target", names.join(" | "))),
            ("Plugins", "Work | ms | Compared with, ms | Target".into()),
            ("At ten times the size", "Usual size | Work | Usual, ms | Ten times, ms | Growth".into()),
            ("Confined panes", "Work | Unconfined, ms | Confined, ms | Ratio | nono, asking, ms | Target".into()),
        ];
        let section = |((title, heading), rows): (&(&str, String), &String)| {
            format!("## {title}\n\n| {heading} |\n{}|\n{rows}\n", "|---".repeat(heading.split('|').count()))
        };
        let text: String =
            headings.iter().zip(&self.tables).filter(|(_, rows)| !rows.is_empty()).map(section).collect();
        if !update_docs {
            return print!("{text}");
        }
        let page = std::fs::read_to_string(format!("{DOCS}/performance.md")).unwrap();
        let (before, after) =
            (page.split_once("<!-- generated -->").unwrap().0, page.split_once("<!-- end -->").unwrap().1);
        std::fs::write(
            format!("{DOCS}/performance.md"),
            format!("{before}<!-- generated -->\n{text}<!-- end -->{after}"),
        )
        .unwrap();
        std::fs::write(format!("{DOCS}/performance.svg"), self.chart(&names)).unwrap();
    }

    fn chart(&self, names: &[String; 4]) -> String {
        const COLOURS: [&str; 4] = ["#b8b8b8", "#0a6fd6", "#d98e2b", "#8a63b8"];
        let most = self.speeds.iter().flat_map(|(_, results)| results).flatten().copied().fold(1.0, f64::max);
        let height = 70 + 76 * self.speeds.len();
        let mut svg = format!(
            "<svg xmlns='http://www.w3.org/2000/svg' width='720' height='{height}' font-family='sans-serif' font-size='13'>\n"
        );
        svg += "<rect width='100%' height='100%' fill='white'/>\n<text x='16' y='24' font-weight='bold'>cat through each, MB/s (more is better)</text>\n";
        for (index, name) in names.iter().enumerate() {
            writeln!(
                svg,
                "<rect x='{}' y='37' width='12' height='12' fill='{}'/><text x='{}' y='48'>{name}</text>",
                130 + 130 * index,
                COLOURS[index],
                147 + 130 * index
            )
            .unwrap();
        }
        for (group, (name, results)) in self.speeds.iter().enumerate() {
            writeln!(svg, "<text x='120' y='{}' text-anchor='end'>{name}</text>", 100 + 76 * group).unwrap();
            for (index, speed) in results.iter().enumerate().filter_map(|(index, speed)| Some((index, (*speed)?))) {
                let (y, width) = (66 + 76 * group + 15 * index, 530.0 * speed / most);
                writeln!(svg, "<rect x='130' y='{y}' width='{width:.0}' height='13' fill='{}'/><text x='{:.0}' y='{}' font-size='11'>{}</text>", COLOURS[index], 135.0 + width, y + 11, figure(speed)).unwrap();
            }
        }
        svg + "</svg>\n"
    }
}
