//! Putting what a plugin's tool returned into MCP's form, with nothing left out unannounced.

use postern_plugin::rpc::Outcome;
use postern_trust::cut;
use serde_json::{Value, json};

/// Of all the text in one result.
const TEXT_CHARS: usize = 100_000;

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

/// Whether it is one of MCP's blocks of content, with the fields that its type must have.
fn is_block(block: &Value) -> bool {
    let has = |value: &Value, fields: &[&str]| fields.iter().all(|field| value[field].is_string());
    match block["type"].as_str() {
        Some("text") => has(block, &["text"]),
        Some("image" | "audio") => has(block, &["data", "mimeType"]),
        Some("resource_link") => has(block, &["uri", "name"]),
        Some("resource") => has(&block["resource"], &["uri", "text"]) || has(&block["resource"], &["uri", "blob"]),
        _ => false,
    }
}

/// Whether it is meant as MCP's own form, as against some other JSON that has a field called `content`.
fn is_mcp_form(result: &Value) -> bool {
    let Some(fields) = result.as_object() else { return false };
    let is_mcp_field = |name: &String| matches!(name.as_str(), "content" | "structuredContent" | "isError" | "_meta");
    let has_blocks = match &result["content"] {
        Value::Array(blocks) => blocks.is_empty() || blocks.iter().any(is_block),
        content => content.is_null() && result["structuredContent"].is_object(),
    };
    has_blocks && fields.keys().all(is_mcp_field)
}

/// A plugin may answer with a string, any JSON, or MCP's own form.
pub(super) fn mcp_result(outcome: Outcome) -> Value {
    let mut result = match outcome {
        Err(error) => json!({"content": [text_block(&error.message)], "isError": true}),
        Ok(Value::String(answer)) => json!({"content": [text_block(&answer)]}),
        Ok(result) if is_mcp_form(&result) => result,
        Ok(other) => json!({"content": [text_block(&other.to_string())], "isError": other["isError"]}),
    };
    result["isError"] = (result["isError"] == true).into();
    let mut blocks = if let Value::Array(blocks) = result["content"].take() { blocks } else { Vec::new() };
    // Some agents show the model only the blocks.
    if blocks.is_empty() && result["structuredContent"].is_object() {
        blocks.push(text_block(&result["structuredContent"].to_string()));
    }
    let mut room = TEXT_CHARS;
    let mut is_cut = false;
    for block in &mut blocks {
        if !is_block(block) {
            *block = text_block(&block.to_string());
        }
        let pointer = if block["type"] == "resource" { "/resource/text" } else { "/text" };
        if let Some(Value::String(text)) = block.pointer_mut(pointer) {
            let kept = cut(text, room).len();
            is_cut |= kept < text.len();
            text.truncate(kept);
            room -= text.chars().count();
        }
    }
    if is_cut {
        blocks.push(text_block(&format!("[Postern cut this result after {TEXT_CHARS} characters.]")));
    }
    result["content"] = blocks.into();
    result
}
