//! Splitting a command line into commands and words, as far as the common shells agree. Nothing is expanded.

/// Characters that a shell replaces with something else when they are not quoted.
const EXPANDING: &str = "$`*?[{~!";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Word {
    /// Without its quotes.
    pub text: String,
    /// The shell makes something else of it, which may be any number of arguments.
    pub expands: bool,
}

#[derive(Default)]
pub(crate) struct ShellWords {
    /// The words between one operator or redirection and the next. There is always one, which may be empty.
    pub commands: Vec<Vec<Word>>,
    /// The quote that the text leaves open.
    pub open_quote: Option<char>,
    command: Vec<Word>,
    word: Option<Word>,
}

impl ShellWords {
    /// `open_quote` is the one that the line before left open.
    pub fn of(text: &str, open_quote: Option<char>) -> Self {
        let mut words = Self { open_quote, ..Self::default() };
        let mut chars = text.chars();
        while let Some(ch) = chars.next() {
            match words.open_quote {
                Some(quote) if ch == quote => words.open_quote = None,
                // Shells differ on what it escapes inside quotes.
                Some(quote) if ch == '\\' => {
                    words.word().expands = true;
                    if quote == '"' {
                        chars.next();
                    }
                }
                Some(quote) => {
                    words.word().expands |= quote == '"' && matches!(ch, '$' | '`' | '!');
                    words.word().text.push(ch);
                }
                None if ch == '\\' => match chars.next() {
                    Some('\n' | '\r') => {}
                    Some(escaped) => words.word().text.push(escaped),
                    None => words.word().expands = true,
                },
                None => words.add_unquoted(ch),
            }
        }
        if words.open_quote.is_some() {
            words.word().expands = true;
        }
        words.end_command();
        words
    }

    fn add_unquoted(&mut self, ch: char) {
        match ch {
            '\'' | '"' => {
                self.open_quote = Some(ch);
                self.word();
            }
            ' ' | '\t' => self.command.extend(self.word.take()),
            '\n' | '\r' | ';' | '|' | '&' | ')' => self.end_command(),
            // A substitution, which fish writes with no `$`.
            '(' => {
                self.word().expands = true;
                self.end_command();
            }
            '<' | '>' => {
                // The number of a descriptor is no argument.
                self.word.take_if(|word| word.text.parse::<u8>().is_ok());
                self.end_command();
            }
            _ => {
                self.word().expands |= EXPANDING.contains(ch);
                self.word().text.push(ch);
            }
        }
    }

    fn word(&mut self) -> &mut Word {
        self.word.get_or_insert_default()
    }

    fn end_command(&mut self) {
        self.command.extend(self.word.take());
        self.commands.push(std::mem::take(&mut self.command));
    }
}
