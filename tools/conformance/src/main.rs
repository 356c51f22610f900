//! The library's side of `scripts/conformance` and `scripts/accuracy`. It applies operations by
//! name, and judges nothing.
//!
//! In the working folder it reads `cases.json` and `inputs.npz`. It prints one line of JSON for each
//! case, with the result's dtype and strides or the error, and saves the results in `results.npz`.
//! With `--info` it describes the devices instead.

mod arguments;
mod elementwise;
mod linalg;
mod operations;
mod sparse;

use std::{collections::BTreeMap, fs, panic, sync::Mutex};

use arguments::Arguments;
use arrayfuse::{Array, DType, Error, Result, bf16, npy};
use serde_json::{Value, json};

static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

fn main() -> Result<(), Box<dyn std::error::Error>> {
    if std::env::args().any(|argument| argument == "--info") {
        println!("{}", arrayfuse::info());
        return Ok(());
    }
    let cases: Vec<Value> = serde_json::from_slice(&fs::read("cases.json")?)?;
    let inputs = npy::load_npz("inputs.npz")?;
    // Operators refuse by panicking, so a panic is an outcome like any other.
    panic::set_hook(Box::new(|panic| {
        let message = panic.payload_as_str().unwrap_or_default();
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        *LAST_PANIC.lock().unwrap() = format!("{message}, at {place}");
    }));
    let mut results = Vec::new();
    for (position, case) in cases.iter().enumerate() {
        let outcome = match panic::catch_unwind(panic::AssertUnwindSafe(|| run(case, &inputs))) {
            Ok(Ok((outcome, result))) => {
                results.push((position.to_string(), result));
                outcome
            }
            Ok(Err(error)) => json!({"error": variant(&error), "message": error.to_string()}),
            Err(_) => json!({"error": "Panic", "message": *LAST_PANIC.lock().unwrap()}),
        };
        println!("{outcome}");
    }
    let members: Vec<_> = results.iter().map(|(name, array)| (name.as_str(), array)).collect();
    Ok(npy::save_npz("results.npz", &members)?)
}

/// A description of the case's result, and the result in a form that can be saved.
fn run(case: &Value, inputs: &BTreeMap<String, Array>) -> Result<(Value, Array)> {
    let name = case["operation"].as_str().expect("a case names its operation");
    let result = operations::apply(name, &Arguments::new(&case["arguments"], inputs))?;
    let outcome = json!({"dtype": result.dtype().to_string(), "strides": result.strides()});
    result.eval()?;
    if result.dtype() != DType::BF16 {
        return Ok((outcome, result));
    }
    // Widened on the host, so that what is compared is what the library stored.
    let wide = result.to_vec::<bf16>()?.into_iter().map(f32::from).collect();
    Ok((outcome, Array::from_vec(wide, result.shape())?))
}

fn variant(error: &Error) -> String {
    format!("{error:?}").chars().take_while(char::is_ascii_alphabetic).collect()
}
