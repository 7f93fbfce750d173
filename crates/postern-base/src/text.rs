//! Showing text that someone else chose.

/// Writes control, bidirectional and invisible characters as escapes, so that text cannot hide or reorder itself.
/// Joiners and variation selectors stay where they follow a character that may need them.
pub fn visible(text: &str) -> String {
    escape_hidden(text, |ch| ch.escape_default().to_string())
}

/// The same for JSON on one line, in JSON's own escapes, so that it still has the same value.
pub fn visible_json(json: &str) -> String {
    escape_hidden(json, |ch| ch.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect())
}

fn escape_hidden(text: &str, escape: impl Fn(char) -> String) -> String {
    let mut shown = String::with_capacity(text.len());
    let mut joinable = 0;
    for ch in text.chars() {
        let joins = matches!(ch, '\u{200c}' | '\u{200d}' | '\u{fe00}'..='\u{fe0f}');
        let hidden = ch.is_control()
            || matches!(ch, '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180b}'..='\u{180f}'
                | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{3164}'
                | '\u{feff}' | '\u{ffa0}' | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e0fff}');
        if hidden || joins && joinable == 0 {
            shown += &escape(ch);
            joinable = 0;
        } else {
            shown.push(ch);
            joinable = if joins { joinable - 1 } else { 2 * u8::from(!ch.is_ascii()) };
        }
    }
    shown
}

/// The first `limit` characters.
pub fn cut(text: &str, limit: usize) -> &str {
    if text.len() <= limit { text } else { text.char_indices().nth(limit).map_or(text, |(end, _)| &text[..end]) }
}

/// A number with its noun, such as "1 tab" or "2 tabs".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
