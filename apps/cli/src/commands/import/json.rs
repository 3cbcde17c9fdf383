//! `synapse import` of JSON files, and of folders of them.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use synapse_core::{FixtureFile, Tx};

use super::Outcome;
use crate::input::{Input, files_in};
use crate::site::Operator;

pub(super) async fn import(
    Operator { site, system }: &Operator,
    paths: &[PathBuf],
) -> Result<Outcome> {
    let mut inputs = Vec::new();
    for path in paths {
        let files = if path.is_dir() { files_in(path, &["json"])? } else { vec![path.clone()] };
        ensure!(!files.is_empty(), "{}: there is no .json file in this folder.", path.display());
        for file in files {
            inputs.push(Input::open(&file)?);
        }
    }
    let file = |input: &Input| FixtureFile { name: input.name.clone(), path: input.path.clone() };
    let files = Vec::from_iter(inputs.iter().map(file));

    let style = ProgressStyle::with_template("{human_pos} documents")?;
    let counter = ProgressBar::no_length().with_style(style);
    let show = |done: usize| counter.set_position(done as u64);
    let imported =
        site.transact(async |tx: &mut Tx| tx.import_files(system, &files, &show).await).await;
    counter.finish_and_clear();
    let imported = imported?;
    Ok(Outcome::of(imported.created, imported.updated, imported.warnings, false))
}
