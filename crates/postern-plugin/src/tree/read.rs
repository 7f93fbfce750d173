//! Reading each type of node.

use super::fields::{Fields, Result};
use super::{Align, Choice, Column, Input, Item, Node, Tab, TableRow, Tone};
use crate::rpc::Error;
use postern_trust::cut;
use serde_json::Value;
use std::cell::Cell;

/// The root is at depth 0.
const DEPTH_LIMIT: usize = 12;
#[rustfmt::skip]
const TYPES: [&str; 27] = [
    "column", "row", "section", "text", "badge", "spinner", "divider", "button", "input", "list", "choice", "toggle",
    "flow", "popover", "card", "grid", "tabs", "table", "keyValue", "stat", "progress", "callout", "select",
    "checkbox", "code", "image", "graph",
];

pub fn parse(tree: &Value) -> Result<Node> {
    node(Fields::new("tree", tree, &Cell::new(0))?, 0)
}

fn node(mut fields: Fields<'_>, depth: usize) -> Result<Node> {
    if depth > DEPTH_LIMIT {
        return Err(Error::invalid("the tree is more than 12 levels deep"));
    }
    let kind = fields.get("type").and_then(|kind| TYPES.into_iter().find(|known| kind == known));
    fields.what = kind.ok_or_else(|| fields.error("type", "a known type of node"))?;
    let children = || fields.each("children", |child| node(child, depth + 1));
    let (id, text) = (|| fields.id(), |field| fields.text(field));
    Ok(match fields.what {
        "column" => Node::Column { children: children()?, gap: fields.named("gap")? },
        "row" => fields.flag("wrap").and(Ok(Node::Row { children: children()?, gap: fields.named("gap")? }))?,
        "grid" => Node::Grid { children: children()?, shares: shares(fields)?, gap: fields.named("gap")? },
        "section" => Node::Section { title: fields.required("title")?, children: children()? },
        "popover" => Node::Card {
            title: fields.required("title")?,
            subtitle: String::new(),
            tone: Tone::Info,
            closes: Some(id()?),
            children: children()?,
        },
        "card" => Node::Card {
            title: text("title")?,
            subtitle: text("subtitle")?,
            tone: fields.named("tone")?,
            closes: if fields.flag("closable")? { fields.maybe("id")? } else { None },
            children: children()?,
        },
        "tabs" => Node::Tabs {
            id: id()?,
            tabs: fields.each("tabs", tab)?,
            value: text("value")?,
            add_menu: fields.each("addMenu", choice)?.into(),
            children: children()?,
        },
        "text" => Node::Text { text: fields.required("text")?, style: fields.named("style")? },
        "badge" => Node::Badge { text: fields.required("text")?, tone: fields.named("tone")? },
        "spinner" => Node::Spinner { text: text("text")? },
        "divider" => Node::Divider,
        "callout" => Node::Callout {
            title: text("title")?,
            text: fields.required("text")?,
            tone: fields.named::<Option<Tone>>("tone")?.unwrap_or(Tone::Info),
        },
        "code" => Node::Code { title: fields.first_of(&["title", "language"])?, text: fields.required("text")? },
        "stat" => Node::Stat {
            label: fields.required("label")?,
            value: fields.required("value")?,
            detail: text("detail")?,
            tone: fields.named("tone")?,
        },
        "progress" => Node::Progress {
            fraction: fields.number("value", 0.0, 0.0, 1.0)?,
            label: text("label")?,
            detail: text("detail")?,
            tone: fields.named("tone")?,
        },
        "keyValue" => Node::KeyValue {
            items: fields
                .each("items", |item| Ok((item.required("label")?, item.required("value")?, item.named("tone")?)))?,
        },
        "button" => Node::Button {
            id: id()?,
            label: fields.required("label")?,
            variant: fields.named("variant")?,
            disabled: fields.flag("disabled")?,
            menu: fields.each("menu", choice)?.into(),
        },
        "input" => Node::Input(input(fields)?),
        "toggle" | "checkbox" => Node::Switch {
            id: id()?,
            label: fields.required("label")?,
            description: text("description")?,
            on: fields.flag("value")?,
            disabled: fields.flag("disabled")?,
            checkbox: fields.what == "checkbox",
        },
        "choice" => Node::Choice { id: id()?, options: fields.each("options", choice)?, value: text("value")? },
        "select" => Node::Select {
            id: id()?,
            options: fields.each("options", choice)?.into(),
            value: text("value")?,
            placeholder: text("placeholder")?,
            disabled: fields.flag("disabled")?,
        },
        "list" => Node::List { id: id()?, empty: text("empty")?, items: fields.each("items", list_item)? },
        "flow" => Node::Flow {
            id: id()?,
            steps: fields.each("steps", step)?,
            reorderable: fields.flag("reorderable")?,
            insert_menu: fields.each("insertMenu", choice)?.into(),
        },
        "table" => table(fields)?,
        "image" => Node::Image {
            id: fields.maybe("id")?,
            description: fields.first_of(&["caption", "alt", "placeholder", "src"])?,
        },
        _ => graph(fields)?,
    })
}

fn choice(fields: Fields<'_>) -> Result<Choice> {
    Ok(Choice { value: fields.required("value")?, label: fields.required("label")? })
}

fn tab(fields: Fields<'_>) -> Result<Tab> {
    let (id, label) = (fields.id()?, fields.required("label")?);
    Ok(Tab { id, label, badge: fields.text("badge")?, closable: fields.flag("closable")? })
}

/// The fields that a list's items, a flow's steps and a graph's nodes all have.
fn item(fields: Fields<'_>) -> Result<Item> {
    let (id, title, subtitle) = (fields.id()?, fields.required("title")?, fields.text("subtitle")?);
    Ok(Item { id, title, subtitle, selected: fields.flag("selected")?, ..Item::default() })
}

fn step(fields: Fields<'_>) -> Result<Item> {
    Ok(Item { state: fields.named("state")?, ..item(fields)? })
}

fn list_item(fields: Fields<'_>) -> Result<Item> {
    let action = |action: Fields<'_>| {
        Ok(Choice { value: action.id()?, label: action.first_of(&["label", "tooltip", "icon", "id"])? })
    };
    Ok(Item {
        detail: fields.text("detail")?,
        tag: cut(&fields.text("tag")?, 8).into(),
        tag_tone: fields.named("tagTone")?,
        tone: fields.named("tone")?,
        depth: fields.number("depth", 0.0, 0.0, 8.0)? as usize,
        actions: fields.each("actions", action)?,
        ..item(fields)?
    })
}

fn input(fields: Fields<'_>) -> Result<Input> {
    let completions = fields.array("completions")?;
    let completion = |entry: Fields<'_>| {
        Ok(Choice { label: entry.required("label")?, value: entry.first_of(&["insert", "label"])? })
    };
    Ok(Input {
        id: fields.id()?,
        placeholder: fields.text("placeholder")?,
        value: fields.text("value")?,
        rows: fields.number("rows", 1.0, 1.0, 24.0)? as usize,
        completions: fields.each_of("completions", &completions[..completions.len().min(500)], completion)?,
    })
}

/// A width in pixels becomes a share, at 200 pixels to one.
fn shares(fields: Fields<'_>) -> Result<Vec<usize>> {
    fields.named::<Align>("align")?;
    let share = |width: &String| match width.strip_suffix("px") {
        Some(pixels) => pixels.parse().ok().map(|pixels: usize| pixels.clamp(16, 1200)),
        None => width.parse().ok().map(|share: usize| share.clamp(1, 12) * 200),
    };
    let shares: Vec<usize> =
        fields.strings("widths", 6, false)?.iter().map(|width| share(width).unwrap_or(200)).collect();
    Ok(if shares.is_empty() { vec![1; fields.number("columns", 2.0, 1.0, 6.0)? as usize] } else { shares })
}

fn table(fields: Fields<'_>) -> Result<Node> {
    let columns = fields.each("columns", |column| {
        let grow = column.number("grow", 1.0, 1.0, 12.0)? as usize;
        Ok(Column { label: column.required("label")?, align: column.named("align")?, grow })
    })?;
    let rows = fields.each("rows", |row| {
        Ok(TableRow { id: row.id()?, cells: row.strings("cells", columns.len(), true)?, tone: row.named("tone")? })
    })?;
    let (id, empty, selected) = (fields.id()?, fields.text("empty")?, fields.text("selected")?);
    Ok(Node::Table { id, columns, rows, empty, selected })
}

fn graph(fields: Fields<'_>) -> Result<Node> {
    let (nodes, edges) = (fields.array("nodes")?, fields.array("edges")?);
    if fields.get("nodes").is_none() || nodes.len() > 64 || edges.len() > 512 {
        return Err(fields.error("nodes", "at most 64 nodes and 512 edges"));
    }
    let mut nodes = fields.each("nodes", |node| Ok(Item { tone: node.named("tone")?, ..step(node)? }))?;
    for edge in edges {
        let [from, to] = ["from", "to"].map(|end| nodes.iter().position(|node| edge[end]["node"] == node.id.as_str()));
        if let (Some(from), Some(to)) = (from, to) {
            let arrow = format!(" → {}", cut(&nodes[to].title, 40));
            nodes[from].detail += &arrow;
        }
    }
    Ok(Node::Graph { id: fields.id()?, nodes })
}
