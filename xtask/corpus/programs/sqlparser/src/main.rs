//! `oxc DIRECTORY [SCALE]`: lowers and minifies the JavaScript files under a directory.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use oxc::CompilerInterface;
use oxc::codegen::{CodegenOptions, CodegenReturn};
use oxc::mangler::MangleOptions;
use oxc::minifier::CompressOptions;
use oxc::span::SourceType;
use oxc::transformer::TransformOptions;

/// Bytes of source for each step of the scale.
const STEP: usize = 400_000;

struct Minifier {
    lowering: TransformOptions,
    printed: usize,
}

impl CompilerInterface for Minifier {
    fn transform_options(&self) -> Option<&TransformOptions> {
        Some(&self.lowering)
    }

    fn compress_options(&self) -> Option<CompressOptions> {
        Some(CompressOptions::smallest())
    }

    fn mangle_options(&self) -> Option<MangleOptions> {
        Some(MangleOptions::default())
    }

    fn codegen_options(&self) -> Option<CodegenOptions> {
        Some(CodegenOptions::minify())
    }

    fn after_codegen(&mut self, result: CodegenReturn<'_>) {
        self.printed += result.code.len();
    }
}

fn read_sources(path: PathBuf, sources: &mut Vec<(PathBuf, String)>) -> io::Result<()> {
    if path.is_dir() {
        for entry in fs::read_dir(path)? {
            read_sources(entry?.path(), sources)?;
        }
    } else if path.extension().is_some_and(|extension| extension == "js") {
        let text = fs::read_to_string(&path)?;
        sources.push((path, text));
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let directory = env::args().nth(1).ok_or("usage: oxc DIRECTORY [SCALE]")?;
    let scale: usize = env::args().nth(2).map_or(Ok(20), |scale| scale.parse())?;
    let mut sources = Vec::new();
    read_sources(directory.into(), &mut sources)?;
    sources.sort();

    let mut minifier = Minifier {
        lowering: TransformOptions::from_target("es2016")?,
        printed: 0,
    };
    let mut read = 0;
    for (_, source) in sources.iter().cycle() {
        minifier.compile(source, SourceType::cjs(), Path::new("input.js"));
        read += source.len();
        if read > scale * STEP {
            break;
        }
    }
    println!("{read} bytes became {}", minifier.printed);
    Ok(())
}
