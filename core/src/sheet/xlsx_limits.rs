//! Looking through a workbook before its reader does, for what would fill the memory.

use std::fmt::Display;
use std::io::{BufReader, Read};

use quick_xml::events::Event;
use zip::ZipArchive;

use super::source::{LARGEST_ROW, MIB, Sheet};
use crate::{Error, Result};

/// Of all parts unpacked, and also of the text of all cells, which may share it.
pub(super) const LARGEST_CONTENT: usize = 1024 * MIB;
/// Of each part that is held in memory whole.
const LARGEST_HELD: usize = 64 * MIB;
/// Worksheets pack about twenty times.
const MOST_PACKING: u64 = 200;
const MOST_MERGED: usize = 1_000_000;

/// Refuses a small file that would unpack into a huge one. No part can exceed its declared size.
/// Gives whether cells may be merged, which it can rule out where it has read every worksheet.
pub(super) fn inspect(sheet: &Sheet) -> Result<bool> {
    let mut archive = ZipArchive::new(sheet.bytes()?).map_err(damaged)?;
    let (mut total, mut large, mut has_small_sheet) = (0_u64, Vec::new(), false);
    for index in 0..archive.len() {
        let part = archive.by_index_raw(index).map_err(damaged)?;
        let name = part.name().map_err(damaged)?.to_ascii_lowercase();
        total = total.saturating_add(part.size());
        let is_held = ["sharedstrings.xml", "styles.xml", "workbook.xml", ".rels"];
        let is_large = part.size() > LARGEST_ROW as u64;
        if total > LARGEST_CONTENT as u64 {
            return Err(unpacks_too_far());
        } else if is_large && part.size() / MOST_PACKING > part.compressed_size() {
            return Err(Error::past_limit(format!(
                "A part of a workbook may unpack to at most {MOST_PACKING} times its size. Save it as CSV."
            )));
        } else if part.size() > LARGEST_HELD as u64 && is_held.iter().any(|end| name.ends_with(end))
        {
            return Err(Error::past_limit(format!(
                "The distinct texts or the styles of a workbook may take at most {} MiB. Save it as CSV.",
                LARGEST_HELD / MIB
            )));
        }
        large.extend((is_large && !name.contains("/media/")).then_some(index));
        has_small_sheet |= !is_large && name.contains("worksheets/") && name.ends_with(".xml");
    }
    let is_unknown = has_small_sheet || large.is_empty();
    large.into_iter().try_fold(is_unknown, |may_merge, index| {
        Ok(inspect_part(archive.by_index(index).map_err(damaged)?)? || may_merge)
    })
}

/// The workbook's reader would hold a cell with all its runs of text, or the list of merged cells,
/// before its size could be refused. Gives whether the part merges cells.
fn inspect_part(part: impl Read) -> Result<bool> {
    let mut xml = quick_xml::Reader::from_reader(BufReader::new(part).take(0));
    // As lenient as that reader, so that it gets no further than this one.
    let config = xml.config_mut();
    (config.check_end_names, config.allow_unmatched_ends) = (false, true);
    // The names of the elements that are open in a cell, each behind a space.
    let (mut buffer, mut open_in_cell, mut merged) = (Vec::new(), String::new(), 0);
    loop {
        if open_in_cell.is_empty() {
            xml.get_mut().set_limit(LARGEST_ROW as u64);
        }
        buffer.clear();
        let event = xml.read_event_into(&mut buffer);
        if xml.get_ref().limit() == 0 {
            return Err(Error::past_limit(
                "The workbook has a huge cell. One may hold at most 1 MiB.",
            ));
        }
        match event {
            Ok(Event::Start(tag) | Event::Empty(tag))
                if tag.local_name().as_ref() == "mergeCell" =>
            {
                merged += 1
            }
            Ok(Event::Start(tag))
                if !open_in_cell.is_empty() || ["c", "si"].contains(&tag.local_name().as_ref()) =>
            {
                open_in_cell.extend([" ", tag.name().as_ref()]);
            }
            Ok(Event::End(tag)) => {
                if let Some((outer, name)) = open_in_cell.rsplit_once(' ')
                    && name == tag.name().as_ref()
                {
                    open_in_cell.truncate(outer.len());
                }
            }
            // Not every part is XML.
            Ok(Event::Eof) | Err(_) => return Ok(merged > 0),
            Ok(_) => {}
        }
        if merged > MOST_MERGED {
            return Err(Error::past_limit(format!(
                "A worksheet may have at most {MOST_MERGED} merged ranges. Unmerge them."
            )));
        }
    }
}

pub(super) fn unpacks_too_far() -> Error {
    Error::past_limit(format!(
        "A workbook may unpack to at most {} MiB. Save it as CSV.",
        LARGEST_CONTENT / MIB
    ))
}

pub(super) fn damaged(cause: impl Display) -> Error {
    Error::input(format!(
        "The file cannot be read as a workbook ({cause}). Save it as XLSX or CSV."
    ))
}
