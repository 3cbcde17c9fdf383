//! What every fuzzer shares: seeded choices, ways to spoil an input, and when to stop.
//!
//! A fuzzer tries a fixed number of inputs from a fixed seed. With `FUZZ_SECONDS` it goes on for
//! that long from a random seed. `FUZZ_SEED` sets the seed, which a failure prints with its input.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::fmt::Display;
use std::time::{Duration, Instant};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

/// What parsers trip on, whatever their language.
const AWKWARD: &[&str] = &[
    "\0",
    " ",
    "\t",
    "\r\n",
    "\u{a0}",
    "\u{202e}",
    "\u{301}",
    "İ",
    "ß",
    "语",
    "😀",
    "０",
    "'",
    "\"",
    "`",
    "\\",
    "%",
    "_",
    "-",
    "+",
    ".",
    ",",
    "/",
    ":",
    "(",
    ")",
    "[",
    "]",
    "{",
    "<",
    "0",
    "9",
    "1e28",
    "1e-28",
    "1e999",
    "NaN",
    "2147483648",
    "18446744073709551616",
    "79228162514264337593543950335",
    "0000-00-00",
    "0001-01-01",
    "9999-12-31",
    "24:61",
];

pub(crate) struct Fuzzer {
    seed: u64,
    random: StdRng,
    /// The words of the language, with spaces between them.
    words: &'static str,
    fewest: usize,
    until: Instant,
    tried: usize,
    accepted: usize,
    input: String,
}

impl Fuzzer {
    pub(crate) fn new(fewest: usize, words: &'static str) -> Self {
        let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().expect(name));
        let seconds = number("FUZZ_SECONDS");
        let seed = number("FUZZ_SEED").or(seconds.map(|_| rand::random())).unwrap_or(1);
        Self {
            seed,
            random: StdRng::seed_from_u64(seed),
            words,
            fewest,
            until: Instant::now() + Duration::from_secs(seconds.unwrap_or(0)),
            tried: 0,
            accepted: 0,
            input: String::new(),
        }
    }

    pub(crate) fn goes_on(&self) -> bool {
        self.tried < self.fewest || Instant::now() < self.until
    }

    /// Counts an input, and keeps it to print if the test fails.
    pub(crate) fn tries(&mut self, input: impl Display) {
        self.tried += 1;
        self.input = input.to_string();
    }

    pub(crate) fn was_accepted(&mut self) {
        self.accepted += 1;
    }

    /// A fuzzer whose inputs are nearly all refused, or all accepted, has stopped testing much.
    pub(crate) fn finish(self) {
        let Self { seed, tried, accepted, .. } = self;
        let test = std::thread::current();
        println!(
            "{}: {tried} inputs, {accepted} accepted, seed {seed}",
            test.name().unwrap_or("?")
        );
        assert!(
            (10..=98).contains(&(100 * accepted / tried)),
            "{accepted} of {tried} were accepted"
        );
    }

    pub(crate) fn below(&mut self, bound: usize) -> usize {
        self.random.random_range(0..bound)
    }

    pub(crate) fn one_in(&mut self, times: usize) -> bool {
        self.below(times) == 0
    }

    pub(crate) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    pub(crate) fn item_of(&mut self, list: &Value) -> Value {
        self.pick(list.as_array().expect("a list"))
    }

    /// A word of the language, or something awkward.
    pub(crate) fn word(&mut self) -> &'static str {
        let words: Vec<_> = self.words.split(' ').collect();
        if self.one_in(3) { self.pick(AWKWARD) } else { self.pick(&words) }
    }

    /// A text with a few pieces added, dropped, replaced or repeated, of at most `longest` characters.
    pub(crate) fn spoil(&mut self, text: &str, longest: usize) -> String {
        // A piece is a word or any other single character.
        let characters: Vec<_> = text.chars().collect();
        let pieces = characters.chunk_by(|a, b| a.is_alphanumeric() && b.is_alphanumeric());
        let mut pieces: Vec<_> = pieces.map(String::from_iter).collect();
        for _ in 0..self.pick(&[1, 1, 2, 3]) {
            let start = self.below(pieces.len() + 1);
            let end = pieces.len().min(start + self.pick(&[1, 1, 2, 4]));
            let old = pieces[start..end].concat();
            let new = match self.below(8) {
                0 => String::new(),
                1 => old.to_uppercase(),
                2 => repeated(&old, self.pick(&[2, 2, 30, longest]), longest),
                3 => {
                    format!("{}{old}", repeated(self.word(), self.pick(&[2, 30, longest]), longest))
                }
                4 => format!("{}{old}", self.word()),
                5 => format!(" {} {old}", self.word()),
                _ => self.word().to_owned(),
            };
            pieces.splice(start..end, [new]);
        }
        pieces.concat().chars().take(longest).collect()
    }

    /// Changes one place in a value, at any depth.
    pub(crate) fn spoil_json(&mut self, value: &mut Value) {
        match value {
            _ if self.one_in(8) => *value = self.any_json(),
            Value::String(text) if self.one_in(2) => *text = self.spoil(text, 20_000),
            Value::Array(items) => {
                let at = self.below(items.len() + 1);
                match self.below(8) {
                    _ if at == items.len() => items.push(self.any_json()),
                    0 => _ = items.remove(at),
                    1 => items.extend(vec![items[at].clone(); self.pick(&[1, 1, 99])]),
                    _ => self.spoil_json(&mut items[at]),
                }
            }
            Value::Object(members) => {
                let key = members.keys().nth(self.below(members.len() + 1)).cloned();
                match (key, self.below(8)) {
                    (None, _) => _ = members.insert(self.word().into(), self.any_json()),
                    (Some(key), 0) => _ = members.remove(&key),
                    (Some(key), 1) => {
                        let moved = members.remove(&key).unwrap_or_default();
                        members.insert(self.spoil(&key, 300), moved);
                    }
                    (Some(key), _) => self.spoil_json(&mut members[&key]),
                }
            }
            _ => *value = self.any_json(),
        }
    }

    pub(crate) fn any_json(&mut self) -> Value {
        match self.below(12) {
            0 => json!({self.word(): self.any_json()}),
            1 => (0..self.below(3)).map(|_| self.any_json()).collect(),
            2 if self.one_in(4) => (0..70).fold(Value::Null, |inner, _| json!([inner])),
            2..6 => self.item_of(&json!([
                0,
                -1,
                2,
                0.1,
                1e300,
                -1e-300,
                i64::MIN,
                u64::MAX,
                null,
                true,
                ""
            ])),
            _ => self.word().into(),
        }
    }
}

fn repeated(text: &str, times: usize, longest: usize) -> String {
    text.repeat(times.min(longest / text.len().max(1)))
}

impl Drop for Fuzzer {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("FUZZ_SEED={}, input {}: {:?}", self.seed, self.tried, self.input);
        }
    }
}
