//! `logs JOB [SCALE]`: makes up log lines, turns them into JSON by pattern, and reads that back.
//!
//! The job is a JSON file of `templates` for lines, in which `#` is a number and `@` a word,
//! `patterns` with named groups, and a `secret` to blank out.

use std::collections::BTreeMap;
use std::error::Error;
use std::{env, fs};

use regex::bytes::{Regex, RegexBuilder};
use serde_json::{Map, Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }

    fn line(&mut self, templates: &[&str]) -> Vec<u8> {
        let mut line = Vec::new();
        for byte in templates[self.below(templates.len())].bytes() {
            match byte {
                b'#' => line.extend(self.below(600).to_string().bytes()),
                b'@' => line.extend((0..3 + self.below(6)).map(|_| b'a' + self.below(26) as u8)),
                _ => line.push(byte),
            }
        }
        line
    }
}

fn strings(list: &Value) -> Vec<&str> {
    list.as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .collect()
}

fn compile(pattern: &str) -> Result<Regex> {
    Ok(RegexBuilder::new(pattern).unicode(false).build()?)
}

fn fields(line: &[u8], patterns: &[Regex]) -> Option<Map<String, Value>> {
    patterns.iter().find_map(|pattern| {
        let groups = pattern.captures(line)?;
        let fields = pattern.capture_names().flatten().filter_map(|name| {
            let text = String::from_utf8_lossy(groups.name(name)?.as_bytes());
            Some((
                name.to_owned(),
                serde_json::from_str(&text).unwrap_or_else(|_| json!(text)),
            ))
        });
        Some(fields.collect())
    })
}

fn run_batch(job: &Value, random: &mut Random, totals: &mut BTreeMap<String, u64>) -> Result<()> {
    let templates = strings(&job["templates"]);
    let patterns = strings(&job["patterns"])
        .into_iter()
        .map(compile)
        .collect::<Result<Vec<_>>>()?;
    let secret = compile(job["secret"].as_str().ok_or("the job has no secret")?)?;
    let record = |number| {
        let line = random.line(&templates);
        let line = secret.replace_all(&line, b"***");
        let text = String::from_utf8_lossy(&line);
        json!({ "line": number, "text": text, "fields": fields(&line, &patterns) })
    };
    let text = serde_json::to_string_pretty(&(0..1000).map(record).collect::<Value>())?;
    for record in serde_json::from_str::<Vec<Value>>(&text)? {
        for (name, value) in record["fields"].as_object().into_iter().flatten() {
            let amount = value
                .as_u64()
                .unwrap_or_else(|| value.to_string().len() as u64);
            *totals.entry(name.clone()).or_default() += amount;
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    let job = env::args().nth(1).ok_or("usage: logs JOB [SCALE]")?;
    let job: Value = serde_json::from_slice(&fs::read(job)?)?;
    let scale: usize = env::args().nth(2).map_or(Ok(20), |scale| scale.parse())?;
    let mut random = Random(1);
    let mut totals = BTreeMap::new();
    for _ in 0..14 * scale {
        run_batch(&job, &mut random, &mut totals)?;
    }
    println!("{totals:?}");
    Ok(())
}
