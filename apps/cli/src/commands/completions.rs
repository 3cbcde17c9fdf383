use std::io::Write;

use anyhow::Result;
use clap_complete::Shell;

use crate::console::Stdout;

#[derive(clap::Args)]
#[command(after_help = "For example: source <(synapse completions bash)")]
pub(crate) struct Completions {
    shell: Shell,
}

impl Completions {
    pub(crate) fn run(self, mut commands: clap::Command) -> Result<()> {
        // Given standard output itself, it would panic at a failed write.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut commands, "synapse", &mut script);
        Ok(Stdout.write_all(&script)?)
    }
}
