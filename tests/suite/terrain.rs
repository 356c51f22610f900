//! The terrain example, run as a user runs it.

use std::{
    env, fs,
    io::Cursor,
    path::Path,
    process::{Command, Output},
};

use arrayfuse::Device;

fn run(device: &Device, folder: &Path, heights: &[u8]) -> Output {
    let suite = env::current_exe().unwrap();
    let example = suite.ancestors().nth(2).unwrap().join("examples/terrain");
    fs::write(folder.join("heights.npy"), heights).unwrap();
    Command::new(example)
        .arg("heights.npy")
        .current_dir(folder)
        .env("ARRAYFUSE_DEVICE", device.to_string())
        .output()
        .unwrap()
}

fn picture(device: &Device) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let output =
        run(device, folder.path(), include_bytes!("../../examples/data/jacksboro_dem.npy"));
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(
        [&device.to_string(), "matmul", "gradient", "gather"]
            .iter()
            .all(|word| report.contains(word)),
        "{report}"
    );

    let mut png =
        png::Decoder::new(Cursor::new(fs::read(folder.path().join("terrain.png")).unwrap()))
            .read_info()
            .unwrap();
    let mut pixels = vec![0; png.output_buffer_size().unwrap()];
    png.next_frame(&mut pixels).unwrap();
    pixels
}

#[test]
#[ignore = "needs CUDA and `cargo build --examples`"]
fn the_cpu_and_cuda_pictures_agree() {
    let (cpu, cuda) = (picture(&Device::cpu()), picture(&Device::cuda(0).unwrap()));
    assert_eq!((cpu.len(), cuda.len()), (1032 * 1209 * 3, cpu.len()));
    assert!(cpu.iter().max().unwrap() - cpu.iter().min().unwrap() > 200, "the picture is flat");
    let difference = cpu.iter().zip(&cuda).map(|(a, b)| f64::from(a.abs_diff(*b))).sum::<f64>()
        / cpu.len() as f64;
    println!("mean difference: {difference} of 255");
    assert!(difference < 0.1, "{difference}");
}

#[test]
#[ignore = "needs `cargo build --examples`"]
fn a_broken_file_is_reported() {
    let output = run(&Device::current(), tempfile::tempdir().unwrap().path(), b"236,240,251");
    assert!(
        !output.status.success()
            && String::from_utf8_lossy(&output.stderr).contains("heights.npy: not an npy file")
    );
}
