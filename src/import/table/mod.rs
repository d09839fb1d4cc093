//! A list of machines, as a spreadsheet saves it.

mod columns;
mod rows;

use std::collections::HashMap;
use std::net::IpAddr;
use std::rc::Rc;

use ipnet::IpNet;

use super::draft::Draft;
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::document::{Entries, Node, Origin};
use crate::limits;
use crate::source::{Source, Span};
use columns::Column;
use rows::{Cell, Table};

const TOTALS: [&str; 6] = ["total", "totals", "grandtotal", "subtotal", "sum", "count"];
/// How people write that a cell has no value.
const BLANKS: [&str; 7] = ["", "-", "–", "—", "n/a", "none", "dhcp"];

type Outcome = Result<(), Box<Diagnostic>>;

pub fn has_header(source: &Rc<Source>) -> bool {
    Table::find(source).is_some()
}

pub fn no_header(source: &Source) -> Box<Diagnostic> {
    let error = Diagnostic::error(format!("{} has no header that names its columns", source.name));
    error.help("begin with a row such as `name,role,ip,mac`").into()
}

pub fn read(source: &Rc<Source>, draft: &mut Draft, diagnostics: &mut Diagnostics) {
    if let Err(error) = read_rows(source, draft, diagnostics) {
        diagnostics.push(*error);
    }
}

fn read_rows(source: &Rc<Source>, draft: &mut Draft, diagnostics: &mut Diagnostics) -> Outcome {
    let Table { header, rows } = Table::find(source).ok_or_else(|| no_header(source))?;
    if let Some((first, last)) = header.first().zip(header.last()) {
        source.span(first.span.range.start..last.span.range.end).reveal();
    }
    let columns = rows::of_header(&header)?;
    let mut names = HashMap::new();
    let mut has_values = vec![false; columns.len()];
    for row in rows {
        let row = row?;
        for (index, cell) in row.iter().enumerate() {
            match columns.get(index) {
                Some(Column::Unknown) | None => cell.span.hide(),
                Some(_) => cell.span.reveal(),
            }
        }
        if says_nothing(&row, &header, &columns) {
            continue;
        }
        has_values.iter_mut().zip(&row).for_each(|(has_value, cell)| *has_value |= !cell.text.is_empty());
        if let Err(error) = machine(&row, &columns, &mut names, draft) {
            diagnostics.push(*error);
        }
        if names.len() > limits::NODES {
            return Err(
                Diagnostic::error(format!("{} is over the limit of {} nodes", source.name, limits::NODES)).into()
            );
        } else if diagnostics.errors() >= limits::ERRORS {
            break;
        }
    }
    for (index, title) in
        header.iter().enumerate().filter(|(index, _)| columns[*index] == Column::Unknown && has_values[*index])
    {
        let name = if title.text.is_empty() { (index + 1).to_string() } else { format!("`{}`", title.text) };
        draft.leave(
            Some(&title.span),
            format!("the column {name} is no parameter"),
            "to keep it, name it such as `labels.rack`",
        );
    }
    if names.is_empty() && diagnostics.errors() == 0 {
        return Err(Diagnostic::error(format!("{} lists no machine", source.name)).help("add a row for each").into());
    }
    Ok(())
}

/// An empty row, a comment, the header again, or a total.
fn says_nothing(row: &[Cell], header: &[Cell], columns: &[Column]) -> bool {
    let Some(first) = row.iter().find(|cell| !cell.text.is_empty()) else { return true };
    let is_role = |(cell, column): (&Cell, &Column)| *column == Column::Role && columns::role(&cell.text).is_some();
    let is_total = TOTALS.contains(&columns::letters(&first.text).as_str()) && !row.iter().zip(columns).any(is_role);
    let is_comment = row[0].text.starts_with('#') && (columns[0] == Column::Name || row.len() < columns.len());
    is_total || is_comment || row.iter().map(|cell| &cell.text).eq(header.iter().map(|cell| &cell.text))
}

fn machine(row: &[Cell], columns: &[Column], names: &mut HashMap<String, Span>, draft: &mut Draft) -> Outcome {
    let refusal =
        |cell: &Cell, message: &str, help: &str| Box::new(Diagnostic::error(message).at(&cell.span).help(help));
    if row.len() < columns.len() || row[columns.len()..].iter().any(|cell| !cell.text.is_empty()) {
        // Its cells may be in the wrong columns.
        row.iter().for_each(|cell| cell.span.hide());
        let message = format!("this row has {} cells, and the header {}", row.len(), columns.len());
        return Err(refusal(
            &row[0],
            &message,
            "give each row a cell for each column, and quote a cell that has the delimiter",
        ));
    }
    let filled = || row.iter().zip(columns).filter(|(cell, _)| !BLANKS.contains(&cell.text.to_lowercase().as_str()));
    let cell = |wanted: Column| filled().find(|(_, column)| **column == wanted).map(|(cell, _)| cell);
    let named =
        cell(Column::Name).ok_or_else(|| refusal(&row[0], "this machine has no name", "name it, or remove the row"))?;
    let name = named.text.to_lowercase();
    if let Some(first) = names.insert(name.clone(), named.span.clone()) {
        return Err(refusal(named, "this name is given twice", "keep one row for each machine")
            .also(&first, "first given here")
            .into());
    }
    if cell(Column::Role).or(cell(Column::Pool)).is_none() {
        return Err(refusal(named, "this machine has no role", "write `master` or `minion` in a column `role`"));
    }
    let empty = |cell: &Cell| Node::map(Entries::default(), Origin::File(cell.span.clone()));
    draft.try_set(&["nodes", &name], empty(named))?;
    for (cell, column) in filled() {
        let at = |keys: &[&'static str]| [&["nodes", name.as_str()], keys].concat();
        let value = |text: &str| Node::quoted(text, Origin::File(cell.span.clone()));
        let items = || cell.text.split([',', ';', '|']).flat_map(str::split_whitespace);
        match column {
            Column::Name | Column::Unknown => {}
            Column::Role => {
                let unknown =
                    || refusal(cell, "this is no role", "write `master` or `minion`; a group of minions is a `pool`");
                draft.try_set(&at(&["role"]), value(columns::role(&cell.text).ok_or_else(unknown)?))?;
            }
            Column::Pool => {
                draft.try_set(&["pools", &cell.text.to_lowercase()], empty(cell))?;
                draft.try_set(&at(&["pool"]), value(&cell.text.to_lowercase()))?;
            }
            Column::Address => {
                for item in items() {
                    let with_prefix = item.parse::<IpNet>().ok();
                    draft.try_add(
                        &at(&["ip"]),
                        value(&with_prefix.map_or(item.to_owned(), |it| it.addr().to_string())),
                    )?;
                    if let Some(subnet) = with_prefix.filter(|it| it.prefix_len() < it.max_prefix_len()) {
                        draft.try_add(&at(&["network", "subnet"]), value(&subnet.trunc().to_string()))?;
                    }
                }
            }
            Column::Subnet => {
                let own =
                    filled().find(|(_, column)| **column == Column::Address).and_then(|(it, _)| it.text.parse().ok());
                items().try_for_each(|item| draft.try_add(&at(&["network", "subnet"]), value(&subnet(item, own))))?;
            }
            Column::Pairs(key) => {
                for item in items() {
                    let (label, text) =
                        item.split_once('=').ok_or_else(|| refusal(cell, "this has no `=`", "write `key=value`"))?;
                    draft.try_set(&["nodes", &name, key, label], value(text))?;
                }
            }
            Column::List(keys) => items().try_for_each(|item| draft.try_add(&at(keys), value(item)))?,
            Column::Arch => draft
                .try_set(&at(&["arch"]), value(&cell.text.replace("x86_64", "amd64").replace("aarch64", "arm64")))?,
            Column::Setting(keys) => {
                let path = Vec::from_iter(["nodes", &name].into_iter().chain(keys.iter().map(String::as_str)));
                draft.try_set(&path, value(&cell.text))?;
            }
        }
    }
    Ok(())
}

/// A netmask or a prefix length stands for the subnet of the machine's own address.
fn subnet(text: &str, own: Option<IpAddr>) -> String {
    let of_mask = || IpNet::with_netmask(own?, text.parse().ok()?).ok();
    let of_length = || IpNet::new(own?, text.trim_start_matches('/').parse().ok()?).ok();
    of_mask().or_else(of_length).map_or(text.to_owned(), |subnet| subnet.trunc().to_string())
}
