//! What the examples share: a size argument, a progress line, a verdict and a picture.
#![allow(dead_code, reason = "each example uses only part of this")]

use std::{
    env,
    error::Error,
    fs::File,
    io::{BufWriter, IsTerminal, stderr},
    process::ExitCode,
};

use arrayfuse::Array;

pub type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// Runs an example, and prints its error plainly.
pub fn run(example: fn() -> Outcome) -> ExitCode {
    example()
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// The positive number on the command line, or `default`.
pub fn size(what: &str, default: usize) -> Outcome<usize> {
    let Some(text) = env::args().nth(1) else { return Ok(default) };
    Ok(text
        .parse()
        .ok()
        .filter(|&size| size > 0)
        .ok_or(format!("expected {what}, not {text:?}"))?)
}

/// Counts through `0..steps`, showing how far it is on a terminal.
pub fn progress(steps: usize) -> impl Iterator<Item = usize> {
    let is_watched = stderr().is_terminal();
    (0..steps).inspect(move |step| {
        let (done, stride) = (step + 1, steps.div_ceil(100));
        if is_watched && (done.is_multiple_of(stride) || done == steps) {
            eprint!("\rstep {done} of {steps}{}", if done == steps { "\n" } else { "" });
        }
    })
}

pub fn check(holds: bool, claim: &str) -> Outcome {
    if !holds {
        return Err(format!("it is not true that {claim}").into());
    }
    println!("checked: {claim}");
    Ok(())
}

/// Writes `[rows, columns, 3]` bytes of colour.
pub fn save_png(path: &str, pixels: &Array) -> Outcome {
    let (rows, columns, bytes) = (pixels.shape()[0], pixels.shape()[1], pixels.to_vec::<u8>()?);
    let file = File::create(path).map_err(|error| format!("could not write {path}: {error}"))?;
    let mut png = png::Encoder::new(BufWriter::new(file), columns.try_into()?, rows.try_into()?);
    png.set_color(png::ColorType::Rgb);
    let mut png = png.write_header()?;
    png.write_image_data(&bytes)?;
    png.finish()?;
    println!("wrote {path}");
    Ok(())
}
