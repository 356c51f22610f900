//! The examples, run as a user runs them. Each checks its own answer.

use std::{
    env, fs,
    io::Cursor,
    path::Path,
    process::{Command, Output},
};

use arrayfuse::Device;
use tempfile::tempdir;

fn run(example: &str, argument: &str, device: &Device, folder: &Path) -> Output {
    let suite = env::current_exe().unwrap();
    let mut command =
        Command::new(suite.ancestors().nth(2).unwrap().join("examples").join(example));
    command.arg(argument).current_dir(folder).env("ARRAYFUSE_DEVICE", device.to_string());
    command.output().unwrap()
}

/// What a run that must succeed printed.
fn report(output: Output) -> String {
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{stdout}{stderr}");
    stdout
}

fn terrain(device: &Device) -> Vec<u8> {
    let folder = tempdir().unwrap();
    fs::write(
        folder.path().join("heights.npy"),
        include_bytes!("../../examples/data/jacksboro_dem.npy"),
    )
    .unwrap();
    let report = report(run("terrain", "heights.npy", device, folder.path()));
    assert!(
        [&device.to_string(), "matmul", "gradient", "gather"]
            .iter()
            .all(|word| report.contains(word)),
        "{report}"
    );

    let file = Cursor::new(fs::read(folder.path().join("terrain.png")).unwrap());
    let mut png = png::Decoder::new(file).read_info().unwrap();
    let mut pixels = vec![0; png.output_buffer_size().unwrap()];
    png.next_frame(&mut pixels).unwrap();
    pixels
}

#[test]
#[ignore = "needs `cargo build --examples`"]
fn each_example_finds_its_answer() {
    for (example, size) in [
        ("gray_scott", "40"),
        ("turbulence", "24"),
        ("drum", "12"),
        ("option_pricing", "200000"),
        ("kmeans", "3000"),
        ("conjugate_gradient", "24"),
        ("heat_inversion", "32"),
        ("train_network", "200"),
    ] {
        let report = report(run(example, size, &Device::current(), tempdir().unwrap().path()));
        assert!(report.contains("checked: "), "{example}: {report}");
    }
}

#[test]
#[ignore = "needs `cargo build --examples`"]
fn terrain_reports_a_broken_file() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("heights.npy"), "236,240,251").unwrap();
    let output = run("terrain", "heights.npy", &Device::current(), folder.path());
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("heights.npy: not an npy file"));
}

mod cuda {
    use super::*;

    #[test]
    #[ignore = "needs a CUDA device and `cargo build --examples`"]
    fn the_terrain_agrees_with_the_cpus() {
        let (cpu, cuda) = (terrain(&Device::cpu()), terrain(&Device::cuda(0).unwrap()));
        assert_eq!((cpu.len(), cuda.len()), (1032 * 1209 * 3, cpu.len()));
        assert!(cpu.iter().max().unwrap() - cpu.iter().min().unwrap() > 200, "the picture is flat");
        let total: f64 = cpu.iter().zip(&cuda).map(|(a, b)| f64::from(a.abs_diff(*b))).sum();
        let difference = total / cpu.len() as f64;
        println!("mean difference: {difference} of 255");
        assert!(difference < 0.1, "{difference}");
    }

    #[test]
    #[ignore = "needs a CUDA device and `cargo build --examples`"]
    fn a_users_own_kernel_runs() {
        let report =
            report(run("custom_kernel", "", &Device::cuda(0).unwrap(), tempdir().unwrap().path()));
        assert!(report.contains("checked: "), "{report}");
    }
}
