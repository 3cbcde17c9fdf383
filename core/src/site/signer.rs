//! Keyed hashes under the site's key, which is not in the database.

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use super::Site;
use crate::{Actor, Result};

/// HMAC-SHA-256 under a key that serves one purpose.
#[derive(Clone)]
pub struct Signer(Hmac<Sha256>);

impl Signer {
    pub(crate) fn new(key: &str) -> Self {
        Self(Hmac::new_from_slice(key.as_bytes()).expect("HMAC takes a key of any length"))
    }

    /// In hexadecimal. Each part is hashed with its length, so no two lists share a hash.
    pub fn sign<'a>(&self, parts: impl IntoIterator<Item = &'a str>) -> String {
        let mut mac = self.0.clone();
        for part in parts {
            mac.update(&(part.len() as u64).to_be_bytes());
            mac.update(part.as_bytes());
        }
        hex::encode(mac.finalize().into_bytes())
    }
}

#[doc(hidden)]
impl Site {
    /// The same on every node, and after a restore.
    pub fn signer(&self, system: &Actor, purpose: &str) -> Result<Signer> {
        system.require_system("sign with the site's key")?;
        Ok(Signer::new(&self.vault().signer.sign([purpose])))
    }
}
