//! `syn DIRECTORY [SCALE]`: parses, walks and prints the Rust files of a directory.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;
use std::{env, fs, io};

use quote::ToTokens;
use syn::visit::{self, Visit};

/// Bytes of printed code for each step of the scale.
const STEP: usize = 400_000;

#[derive(Default)]
struct Census {
    names: BTreeMap<String, usize>,
    expressions: usize,
}

impl Visit<'_> for Census {
    fn visit_ident(&mut self, name: &syn::Ident) {
        *self.names.entry(name.to_string()).or_default() += 1;
    }

    fn visit_expr(&mut self, expression: &syn::Expr) {
        self.expressions += 1;
        visit::visit_expr(self, expression);
    }
}

fn read_sources(path: &Path, sources: &mut Vec<String>) -> io::Result<()> {
    if path.is_dir() {
        for entry in fs::read_dir(path)? {
            read_sources(&entry?.path(), sources)?;
        }
    } else if path.extension().is_some_and(|extension| extension == "rs") {
        sources.push(fs::read_to_string(path)?);
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let directory = env::args().nth(1).ok_or("usage: syn DIRECTORY [SCALE]")?;
    let scale: usize = env::args().nth(2).map_or(Ok(20), |scale| scale.parse())?;
    let mut sources = Vec::new();
    read_sources(directory.as_ref(), &mut sources)?;
    sources.sort();

    let mut census = Census::default();
    let mut printed = 0;
    for source in sources.iter().cycle() {
        let file = syn::parse_file(source)?;
        census.visit_file(&file);
        printed += file.to_token_stream().to_string().len();
        if printed > scale * STEP {
            break;
        }
    }
    let Census { names, expressions } = census;
    println!(
        "{} names, {expressions} expressions, {printed} bytes",
        names.len()
    );
    Ok(())
}
