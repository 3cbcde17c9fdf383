//! A small file system under a site's folder. It is mounted in a user namespace, so it needs no
//! privileges, no other process sees it, and it goes when the test does.

use std::fs;
use std::io::{ErrorKind, Read};
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use crate::support::TestSite;

/// Room for the database beside its write-ahead log at its longest.
const SIZE: usize = 192 << 20;

pub(super) struct SmallDisk {
    /// Keeps the namespace until its input is closed.
    holder: Child,
    /// The site's folder as it is seen from inside.
    inside: PathBuf,
}

impl SmallDisk {
    /// The site's commands run in the namespace, and its server's output goes to the disk too.
    pub(super) fn with_missing_site() -> (Self, TestSite) {
        let mut site = TestSite::missing();
        let folder = site.path("site");
        fs::create_dir(&folder).expect("a folder");
        let script = format!(r#"mount -t tmpfs -o size={SIZE},mode=700 tmpfs "$0" && echo && cat"#);
        let mut holder = Command::new("unshare")
            .args(["--map-root-user", "--mount", "sh", "-c", &script])
            .arg(&folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .expect("unshare starts");
        let output = holder.stdout.as_mut().expect("its output");
        output.read_exact(&mut [0]).expect("a tmpfs, which needs user namespaces");

        let target = format!("--target={}", holder.id());
        site.launch_with(&[
            "nsenter",
            &target,
            "--user",
            "--mount",
            "--preserve-credentials",
            "--wd",
        ]);
        let inside = PathBuf::from(format!("/proc/{}/root{}", holder.id(), folder.display()));
        symlink(inside.join("server.log"), site.path("server.log")).expect("a link");
        (Self { holder, inside }, site)
    }

    /// Takes every last byte.
    pub(super) fn fill(&self) {
        let written = fs::write(self.inside.join("filler"), vec![0; SIZE]);
        assert_eq!(written.map_err(|error| error.kind()), Err(ErrorKind::StorageFull));
    }

    pub(super) fn make_room(&self) {
        fs::remove_file(self.inside.join("filler")).expect("the filler");
    }

    /// Puts the files where this process looks for them. SQLite does not follow a path through /proc.
    pub(super) fn copy_out(&self, site: &TestSite) {
        for file in fs::read_dir(&self.inside).expect("the files").map(Result::unwrap) {
            fs::copy(file.path(), site.path("site").join(file.file_name())).expect("a copy");
        }
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.holder.wait();
    }
}
