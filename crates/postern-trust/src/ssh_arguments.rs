//! The little that has to be known of ssh's command line. What its options mean is left to ssh itself.

/// The options of OpenSSH's client that take a value.
const VALUED_OPTIONS: &str = "BbcDEeFIiJLlmOoPpQRSWw";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SshArguments {
    end_of_options: usize,
    runs_nothing: bool,
    is_jump: bool,
}

impl SshArguments {
    /// `args` come after the program's name. Options may stand on both sides of the host.
    pub fn parse(args: &[impl AsRef<str>]) -> Self {
        let mut parsed = Self::default();
        let mut past_host = false;
        while let Some(arg) = args.get(parsed.end_of_options).map(AsRef::as_ref) {
            let letters = arg.strip_prefix('-');
            if arg == "--" || letters.is_none() && past_host {
                break;
            }
            parsed.end_of_options += 1;
            let Some(letters) = letters else {
                past_host = true;
                continue;
            };
            let valued_at = letters.find(|letter| VALUED_OPTIONS.contains(letter));
            let (flags, valued) = letters.split_at(valued_at.unwrap_or(letters.len()));
            let mut value = valued.get(1..).unwrap_or_default();
            if valued.len() == 1
                && let Some(next) = args.get(parsed.end_of_options)
            {
                value = next.as_ref();
                parsed.end_of_options += 1;
            }
            let has_no_session = value.replace([' ', '='], "").eq_ignore_ascii_case("SessionTypeNone");
            parsed.is_jump |= valued.starts_with('W');
            parsed.runs_nothing |= flags.contains('N') || valued.starts_with('o') && has_no_session;
        }
        parsed
    }

    /// The place at which one more option would be the last.
    pub fn end_of_options(self) -> usize {
        self.end_of_options
    }

    /// It joins its input and output to a connection, as for another ssh's `ProxyJump`.
    pub fn is_jump(self) -> bool {
        self.is_jump
    }

    /// It starts no command on the host, as a tunnel does.
    pub fn runs_nothing(self) -> bool {
        self.runs_nothing
    }
}
