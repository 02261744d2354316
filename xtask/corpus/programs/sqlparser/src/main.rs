//! `sqlparser FILE [SCALE]`: does to SQL what a query gateway does. It parses each statement in
//! several dialects, finds its tables, counts it among those of the same shape, and prints it.

use std::collections::{BTreeSet, HashMap};
use std::error::Error;
use std::hash::{BuildHasherDefault, DefaultHasher};
use std::ops::ControlFlow;
use std::{env, fs};

use sqlparser::ast::{Expr, Spanned, Value, visit_expressions_mut, visit_relations};
use sqlparser::dialect::{Dialect, GenericDialect, PostgreSqlDialect, SQLiteDialect};
use sqlparser::parser::Parser;

const DIALECTS: [&dyn Dialect; 3] = [&SQLiteDialect {}, &PostgreSqlDialect {}, &GenericDialect];
/// Bytes of SQL for each step of the scale.
const STEP: usize = 200_000;

fn hide_literal(expression: &mut Expr) -> ControlFlow<()> {
    if let Expr::Value(literal) = expression {
        literal.value = Value::Placeholder("?".into());
    }
    ControlFlow::Continue(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let file = env::args().nth(1).ok_or("usage: sqlparser FILE [SCALE]")?;
    let scale: usize = env::args().nth(2).map_or(Ok(20), |scale| scale.parse())?;
    let script = fs::read_to_string(file)?;

    let mut tables = BTreeSet::new();
    let mut shapes = HashMap::<_, usize, BuildHasherDefault<DefaultHasher>>::default();
    let (mut read, mut printed, mut lines) = (0, 0, 0);
    for sql in script.split_inclusive(";\n").cycle() {
        for dialect in DIALECTS {
            read += sql.len();
            for statement in Parser::parse_sql(dialect, sql).unwrap_or_default() {
                let _ = visit_relations(&statement, |table| {
                    tables.insert(table.to_string());
                    ControlFlow::<()>::Continue(())
                });
                let mut shape = statement.clone();
                let _ = visit_expressions_mut(&mut shape, hide_literal);
                *shapes.entry(shape).or_default() += 1;
                printed += statement.to_string().len();
                lines += statement.span().end.line;
            }
        }
        if read > scale * STEP {
            break;
        }
    }
    let dumped: usize = shapes.keys().map(|it| format!("{it:?}").len()).sum();
    println!(
        "{} tables, {printed} and {dumped} bytes, {lines} lines",
        tables.len()
    );
    Ok(())
}
