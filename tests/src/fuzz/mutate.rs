//! Random damage to JSON, and to streams of it.

use fastrand::Rng;
use serde_json::{Value, json};

/// Pieces that mean something to one parser or another, separated by `|`.
const PIECES: &str =
    "|{|}|{prompt}|{file}|é😀|\0|-|$|$..[?(|[|(|.|/|:|\u{1b}[|\n|99999999999999999999";

/// Every part of some documents. One in another's place is valid words in a wrong position.
pub struct Mutator(Vec<Value>);

fn children(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Object(object) => object.values_mut().collect(),
        Value::Array(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    }
}

impl Mutator {
    pub fn new(documents: impl IntoIterator<Item = Value>) -> Self {
        let mut parts = Vec::new();
        let mut unopened = Vec::from_iter(documents);
        while let Some(mut part) = unopened.pop() {
            unopened.extend(children(&mut part).into_iter().map(|child| child.clone()));
            parts.push(part);
        }
        Self(parts)
    }

    pub fn value(&self, value: &mut Value, random: &mut Rng) {
        if let Some(child) = random.choice(children(value))
            && random.u8(..8) > 0
        {
            return self.value(child, random);
        }
        let extremes = json!([null, true, 0, -1, u64::MAX, i64::MAX, 1e308, [], {}]);
        *value = match (random.u8(..12), &mut *value) {
            (0..4, Value::String(text)) => {
                let (start, end) =
                    text.split_at(text.floor_char_boundary(random.usize(..=text.len())));
                let piece = random.choice(Vec::from_iter(PIECES.split('|'))).unwrap();
                json!(format!(
                    "{start}{piece}{}",
                    if random.bool() { end } else { "" }
                ))
            }
            (4, _) => json!("é".repeat(random.usize(..3000))),
            (5, old) => json!([old.take()]),
            (6..9, _) => random.choice(&self.0).unwrap().clone(),
            _ => random.choice(extremes.as_array().unwrap()).unwrap().clone(),
        };
    }

    pub fn lines(&self, original: &str, random: &mut Rng) -> Vec<u8> {
        let mut lines: Vec<Vec<u8>> = original.lines().map(Into::into).collect();
        for _ in 0..random.usize(1..6) {
            let index = random.usize(..lines.len());
            let other = random.usize(..lines.len());
            match (random.u8(..12), serde_json::from_slice(&lines[index])) {
                (0, _) => lines.swap(index, other),
                (1, _) => lines.insert(other, lines[index].clone()),
                (2, _) => {
                    if let Some(byte) = random.choice(&mut lines[index]) {
                        *byte ^= 0x85;
                    }
                }
                (_, Ok(mut value)) => {
                    self.value(&mut value, random);
                    lines[index] = value.to_string().into();
                }
                _ => lines[index].clear(),
            }
        }
        [lines.join(&b'\n'), vec![b'\n']].concat()
    }
}
