//! The header and the rows of a CSV file, with the place of each cell.

use std::rc::Rc;

use super::columns::{Column, letters, of_title};
use crate::diagnostic::Diagnostic;
use crate::source::{Source, Span};

/// Titles and notes may stand above the header.
const MOST_ROWS_BEFORE_HEADER: usize = 50;
const MOST_COLUMNS: usize = 1_000;

pub struct Cell {
    pub text: String,
    pub span: Span,
}

type Row = Result<Vec<Cell>, Box<Diagnostic>>;

pub struct Table<'a> {
    pub header: Vec<Cell>,
    pub rows: Box<dyn Iterator<Item = Row> + 'a>,
}

impl<'a> Table<'a> {
    /// A spreadsheet's delimiter depends on its language. It is the one with which a row has a name and another title.
    pub fn find(source: &'a Rc<Source>) -> Option<Self> {
        b",;\t|".iter().find_map(|delimiter| {
            let mut rows = rows(source, *delimiter);
            let header = rows.by_ref().take(MOST_ROWS_BEFORE_HEADER).flatten().find(|row| is_header(row))?;
            Some(Self { header, rows: Box::new(rows) })
        })
    }
}

fn is_header(row: &[Cell]) -> bool {
    let columns: Vec<Column> = row.iter().take(MOST_COLUMNS).map(|cell| of_title(&cell.text)).collect();
    let has_more = columns.iter().any(|column| ![Column::Name, Column::Unknown].contains(column));
    row.len() <= MOST_COLUMNS && columns.contains(&Column::Name) && has_more
}

fn rows(source: &Rc<Source>, delimiter: u8) -> impl Iterator<Item = Row> {
    let text = source.text.as_str();
    let mut reader =
        csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes());
    let mut record = csv::StringRecord::new();
    std::iter::from_fn(move || {
        let offset = |reader: &csv::Reader<&[u8]>| usize::try_from(reader.position().byte()).unwrap_or(text.len());
        let start = offset(&reader);
        // Text in memory cannot fail to be read.
        reader.read_record(&mut record).ok().filter(|has_row| *has_row)?;
        let end = offset(&reader);
        let mut at = end - text.get(start..end)?.trim_start_matches('\n').len();
        let written = text[at..end].trim_end_matches('\n');
        if written.contains('\n') && written.matches('"').count() % 2 == 1 {
            let place = source.span(at..end);
            place.hide();
            return Some(Err(Diagnostic::error("a quote in this row is never closed")
                .at(&place)
                .help("close it, or remove it")
                .into()));
        }
        let cell = |raw: &str| {
            let quoted = raw.replace('"', "\"\"");
            let found = [raw, &quoted].into_iter().find_map(|it| Some((at + text[at..end].find(it)?, it.len())));
            let (from, length) = found.unwrap_or((at, end - at));
            at = from + length;
            Cell { text: plain(raw).to_owned(), span: source.span(from..at) }
        };
        Some(Ok(record.iter().map(cell).collect()))
    })
}

/// Without the marks that keep a spreadsheet from reading it as a number.
fn plain(cell: &str) -> &str {
    let cell = cell.trim().trim_start_matches('\'');
    let unquoted = cell.strip_prefix('=').unwrap_or(cell).strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    unquoted.unwrap_or(cell).trim()
}

pub fn of_header(header: &[Cell]) -> Result<Vec<Column>, Box<Diagnostic>> {
    let columns: Vec<Column> = header.iter().map(|title| of_title(&title.text)).collect();
    for (index, column) in columns.iter().enumerate().filter(|(_, column)| **column != Column::Unknown) {
        let is_family = |index: usize| letters(&header[index].text).starts_with("ipv");
        let is_same = |other: &usize| columns[*other] == *column && !(is_family(*other) || is_family(index));
        if let Some(first) = (0..index).find(is_same) {
            let error = Diagnostic::error("two columns have the same meaning").at(&header[index].span);
            return Err(error
                .also(&header[first].span, "the first")
                .help("rename or remove the one that is not meant")
                .into());
        }
    }
    Ok(columns)
}
