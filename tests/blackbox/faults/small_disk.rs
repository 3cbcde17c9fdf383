//! A small file system under a site's folder. It is mounted in a user namespace, so it needs no
//! privileges, no other process sees it, and it goes when the test does.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use crate::support::TestSite;

pub(super) struct SmallDisk {
    /// Keeps the namespace until its input is closed.
    holder: Child,
    /// The site's folder as it is seen from inside.
    inside: PathBuf,
}

impl SmallDisk {
    /// From now on the site's commands run in the namespace, and its server's output goes there too.
    pub(super) fn under(site: &mut TestSite) -> Self {
        let folder = site.path("site");
        fs::create_dir(&folder).expect("a folder");
        let script = r#"mount -t tmpfs -o size=192m,mode=700 tmpfs "$0" && echo && cat"#;
        let mut holder = Command::new("unshare")
            .args(["--map-root-user", "--mount", "sh", "-c", script])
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
        Self { holder, inside }
    }

    /// Takes every last byte.
    pub(super) fn fill(&self) {
        let mut filler = File::create(self.inside.join("filler")).expect("a file");
        let error = io::copy(&mut io::repeat(0), &mut filler).expect_err("an end to the space");
        assert_eq!(error.kind(), io::ErrorKind::StorageFull);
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
