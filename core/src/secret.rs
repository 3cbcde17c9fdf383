//! Random names and credentials, their digests, and encryption under the site's key.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit};
use rand::RngExt;
use sha2::{Digest, Sha256};

use crate::{Error, Result, Signer};

/// 256 random bits, as text that is safe in a URL.
pub fn generate() -> String {
    BASE64.encode(rand::random::<[u8; 32]>())
}

/// The SHA-256 of a secret, in hexadecimal: all that is stored of a generated credential.
pub fn digest(secret: &(impl AsRef<[u8]> + ?Sized)) -> String {
    hex::encode(Sha256::digest(secret))
}

/// Random lower-case letters and digits.
pub fn random_name(length: usize) -> String {
    let mut random = rand::rng();
    (0..length).filter_map(|_| char::from_digit(random.random_range(0..36), 36)).collect()
}

/// Like a [`random_name`] of 10 characters, and as unlikely to be in use, but each sorts shortly after
/// the last. Many of them then go into a few pages of an index.
pub(crate) fn clustered_name() -> String {
    static LAST: LazyLock<AtomicU64> = LazyLock::new(|| (rand::random::<u64>() >> 1).into());
    let number = LAST.fetch_add(rand::random_range(1..1000), Ordering::Relaxed);
    let digit = |place| char::from_digit((number / 36_u64.pow(place) % 36) as u32, 36);
    (0..10).rev().filter_map(digit).collect()
}

/// A unique name of 20 characters that sorts after those made before it.
pub fn ordered_name() -> String {
    static LAST: AtomicI64 = AtomicI64::new(0);
    let now = chrono::Utc::now().timestamp_micros();
    let next = |last: i64| now.max(last + 1);
    let time = next(LAST.update(Ordering::Relaxed, Ordering::Relaxed, next));
    format!("{time:014x}{}", random_name(6))
}

/// Encrypts the values of Password fields.
pub(crate) struct Vault {
    cipher: XChaCha20Poly1305,
    fingerprint: String,
    /// Derives a key for each purpose.
    pub signer: Signer,
}

const NONCE_BYTES: usize = 24;

impl Vault {
    /// `site_key` also serves other purposes, so the cipher gets a key of its own from it.
    pub(crate) fn new(site_key: &str) -> Self {
        let key = Sha256::new().chain_update("password fields\0").chain_update(site_key).finalize();
        Self {
            cipher: XChaCha20Poly1305::new(&key),
            signer: Signer::new(site_key),
            fingerprint: digest(&format!("fingerprint\0{site_key}")),
        }
    }

    /// Tells the key from others, and nothing more about it.
    pub(crate) fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    pub(crate) fn seal(&self, plain: &str) -> Result<String> {
        let nonce: [u8; NONCE_BYTES] = rand::random();
        let sealed =
            self.cipher.encrypt(&nonce.into(), plain.as_bytes()).map_err(Error::internal)?;
        Ok(BASE64.encode([&nonce[..], &sealed].concat()))
    }

    pub(crate) fn open(&self, sealed: &str) -> Result<String> {
        let unreadable = || Error::internal("a Password field does not open with this site's key");
        let bytes = BASE64.decode(sealed).map_err(|_| unreadable())?;
        let (nonce, sealed) = bytes.split_first_chunk::<NONCE_BYTES>().ok_or_else(unreadable)?;
        let plain = self.cipher.decrypt(&(*nonce).into(), sealed).map_err(|_| unreadable())?;
        String::from_utf8(plain).map_err(Error::internal)
    }
}
