//! The rows of a text file with separators.

use std::io::{self, BufRead, BufReader, Read};

use csv::{ReaderBuilder, StringRecord};
use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::cell::Cell;
use super::source::{Grid, LARGEST_ROW, MIB, Row, Sheet, View, Visit, unreadable};
use crate::text::quote;
use crate::{Error, Result};

const SEPARATORS: [u8; 4] = *b",;\t|";
const BYTE_ORDER_MARK: &str = "\u{feff}";

pub(super) struct Csv {
    sheet: Sheet,
    /// Nothing for UTF-8, whose faults are then found by row instead of being replaced.
    encoding: Option<&'static Encoding>,
    /// What a first line such as `sep=;` says.
    declared: Option<u8>,
}

impl Csv {
    pub(super) fn open(sheet: &Sheet, encoding: Option<&str>) -> Result<Self> {
        let named = |label: &str| {
            Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
                Error::input(format!(
                    "{} is not an encoding. Some are utf-8, windows-1252, windows-1251, shift_jis and gbk.",
                    quote(label)
                ))
            })
        };
        let encoding = encoding.map(named).transpose()?.filter(|encoding| *encoding != UTF_8);
        let mut csv = Self { sheet: sheet.clone(), encoding, declared: None };
        let mut start = Vec::new();
        csv.text()?.take(6).read_to_end(&mut start).map_err(unreadable)?;
        if let [b's', b'e', b'p', b'=', separator, b'\r' | b'\n'] = start.to_ascii_lowercase()[..] {
            csv.declared = Some(separator);
        }
        Ok(csv)
    }

    fn text(&self) -> Result<impl BufRead + use<>> {
        let mut decoder = DecodeReaderBytesBuilder::new();
        decoder.encoding(self.encoding).bom_override(true).strip_bom(true).utf8_passthru(true);
        Ok(BufReader::new(decoder.build(self.sheet.bytes()?)))
    }

    fn separators(&self) -> &[u8] {
        self.declared.as_ref().map_or(&SEPARATORS, std::slice::from_ref)
    }

    fn undecodable(&self, row: u64) -> Error {
        Error::input(format!(
            "Row {row} is not {} text. Save the file as CSV UTF-8, or set the encoding, such as windows-1252.",
            self.encoding.unwrap_or(UTF_8).name()
        ))
    }
}

impl Grid for Csv {
    fn views(&self) -> Vec<View> {
        self.separators().iter().copied().map(View::Separator).collect()
    }

    fn read(&mut self, view: usize, visit: Visit) -> Result<()> {
        let separator = self.separators()[view];
        let mut reader = ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            // Behind an empty line, the parser leaves a byte order mark alone.
            .from_reader(b"\n".as_slice().chain(Lines::new(self.text()?, separator)));
        let mut record = StringRecord::new();
        // A spreadsheet does not show the line that declares the separator.
        for number in u64::from(self.declared.is_none()).. {
            match reader.read_record(&mut record) {
                Ok(true) if number == 0 => continue,
                Ok(true) => {}
                Ok(false) => break,
                Err(error) if error.is_io_error() => {
                    return Err(reader.get_ref().get_ref().1.blame(number, error));
                }
                Err(_) => return Err(self.undecodable(number)),
            }
            let is_replaced = self.encoding.is_some() && record.as_slice().contains('\u{FFFD}');
            // UTF-16 without a byte order mark passes for UTF-8 that is full of NULs.
            if is_replaced || (number == 1 && record.as_slice().contains('\0')) {
                return Err(self.undecodable(number));
            }
            // A table that was copied from a chat has its code fence around it.
            if record.len() == 1 && record[0].starts_with("```") {
                continue;
            }
            let mut row = Row::new(number, record.len());
            let starts_file = record.get(0) == Some(BYTE_ORDER_MARK);
            row.starts_file = starts_file;
            let texts = || record.iter().skip(usize::from(starts_file));
            if self.declared.is_some() && texts().eq(["sep=", ""]) {
                continue;
            }
            for (column, text) in texts().enumerate().filter(|(_, text)| !text.is_empty()) {
                row.put(column, Cell::of_text(text))?;
            }
            if row.offer(visit)?.is_break() {
                break;
            }
        }
        Ok(())
    }
}

/// Stands in front of the CSV parser, which by itself skips empty lines and so miscounts rows, takes
/// a quote after `, ` for text, and lets a stray quote swallow the rows up to the next one.
/// A byte order mark at the start of a row is passed on as a cell of its own.
struct Lines<R> {
    text: R,
    separator: u8,
    state: State,
    row_size: usize,
    is_after_return: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    RowStart,
    CellStart,
    Bare,
    Quoted,
    AfterQuote,
    /// In the padding after a closing quote.
    Closed,
    /// At text after a closing quote, where reading ends.
    Stray,
    /// After this many bytes of a byte order mark.
    Mark(usize),
}

impl State {
    /// How many bytes at the start of `input` only go on with the text of a cell.
    fn run(self, input: &[u8], separator: u8) -> usize {
        let end = match self {
            Self::Quoted => input.iter().position(|byte| *byte == b'"'),
            Self::Bare => {
                input.iter().position(|&it| it == separator || it == b'\r' || it == b'\n')
            }
            _ => return 0,
        };
        end.unwrap_or(input.len())
    }
}

impl<R: BufRead> Lines<R> {
    fn new(text: R, separator: u8) -> Self {
        Self { text, separator, state: State::RowStart, row_size: 0, is_after_return: false }
    }

    fn blame(&self, row: u64, error: csv::Error) -> Error {
        if self.state == State::Quoted {
            Error::input(format!("Row {row} opens a quote (\") that is not closed."))
        } else if self.state == State::Stray {
            Error::input(format!(
                "Row {row} has a cell that starts with a quote (\") and goes on after the next one. \
                Put the whole cell in quotes, and double those inside it."
            ))
        } else if self.row_size > LARGEST_ROW {
            Error::past_limit(format!(
                "Row {row}: a row may hold at most {} MiB.",
                LARGEST_ROW / MIB
            ))
        } else {
            unreadable(error)
        }
    }
}

impl<R: BufRead> Read for Lines<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        use State::*;
        let (mark, mut written) = (BYTE_ORDER_MARK.as_bytes(), 0);
        while written == 0 {
            let input = self.text.fill_buf()?;
            let is_misquoted = self.state == Stray || (input.is_empty() && self.state == Quoted);
            if self.row_size > LARGEST_ROW || is_misquoted {
                return Err(io::ErrorKind::InvalidData.into());
            }
            let mut taken = 0;
            while taken < input.len() && written < out.len() && self.state != Stray {
                let run = self.state.run(&input[taken..], self.separator).min(out.len() - written);
                if run > 0 {
                    out[written..][..run].copy_from_slice(&input[taken..][..run]);
                    (taken, written, self.row_size) =
                        (taken + run, written + run, self.row_size + run);
                    continue;
                }
                let byte = input[taken];
                let is_line_end = matches!(byte, b'\r' | b'\n');
                let is_empty_line = self.state == RowStart
                    && is_line_end
                    && !(self.is_after_return && byte == b'\n');
                if is_empty_line || self.state == Mark(mark.len()) {
                    (out[written], self.state) = (self.separator, CellStart);
                    written += 1;
                    continue;
                }
                let is_padding = byte != self.separator
                    && match self.state {
                        RowStart | CellStart => byte == b' ',
                        AfterQuote | Closed => matches!(byte, b' ' | b'\t'),
                        _ => false,
                    };
                self.state = match (self.state, byte) {
                    (Quoted, b'"') => AfterQuote,
                    (Quoted, _) | (RowStart | CellStart | AfterQuote, b'"') => Quoted,
                    _ if is_line_end => RowStart,
                    _ if byte == self.separator => CellStart,
                    (AfterQuote | Closed, _) if is_padding => Closed,
                    (AfterQuote | Closed, _) => Stray,
                    (start, _) if is_padding => start,
                    (RowStart, _) if byte == mark[0] => Mark(1),
                    (Mark(seen), _) if byte == mark[seen] => Mark(seen + 1),
                    _ => Bare,
                };
                self.row_size =
                    if is_line_end && self.state == RowStart { 0 } else { self.row_size + 1 };
                self.is_after_return = byte == b'\r';
                taken += 1;
                if !is_padding {
                    out[written] = byte;
                    written += 1;
                }
            }
            if taken == 0 {
                break;
            }
            self.text.consume(taken);
        }
        Ok(written)
    }
}
