//! The hudi-rs contender: upserts one file of JSON lines for each `commit`, as worker.py asks.

use std::error::Error;
use std::fs::File;
use std::io::{BufReader, stdin};

use arrow_ipc::reader::StreamReader;
use arrow_json::ReaderBuilder;
use hudi_core::table::Table;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(tag = "request", rename_all = "lowercase")]
enum Request {
    Open {
        table: String,
        files: Vec<String>,
        schema: Vec<u8>,
    },
    Commit,
    Compact,
    Close,
}

const OPTIONS: [(&str, &str); 2] = [
    ("hoodie.parquet.compression.codec", "snappy"),
    ("hoodie.metadata.enable", "false"),
];

async fn upsert(table: &mut Table, path: &str, schema: &[u8]) -> Result<(), Box<dyn Error>> {
    let file = BufReader::with_capacity(1 << 20, File::open(path)?);
    let schema = StreamReader::try_new(schema, None)?.schema();
    let reader = ReaderBuilder::new(schema).with_batch_size(1 << 17);
    let batches = reader.build(file)?.collect::<Result<Vec<_>, _>>()?;
    table.upsert(batches).await?;
    Ok(())
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut job = None;
    for line in stdin().lines() {
        match (serde_json::from_str(&line?)?, &mut job) {
            (
                Request::Open {
                    table,
                    files,
                    schema,
                },
                _,
            ) => {
                let table = Table::new_with_options(&table, OPTIONS).await?;
                job = Some((table, files.into_iter(), schema));
            }
            (Request::Commit, Some((table, files, schema))) => {
                upsert(table, &files.next().ok_or("no batch is left")?, schema).await?;
            }
            (Request::Compact, Some((table, ..))) => {
                table.compact().await?;
            }
            (Request::Close, _) => job = None,
            (_, None) => return Err("no table is open".into()),
        }
        println!("[{}]", std::process::id());
    }
    Ok(())
}
