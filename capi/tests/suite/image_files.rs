//! Images in files and in memory.

use std::{ffi::CString, fs, path::PathBuf, ptr};

use af::*;
use tempfile::TempDir;

use crate::{
    alone::alone,
    caps::{FRUGAL, with_file_size, with_memory},
    dice::Dice,
    mutator::seeds,
    support::{Af, call, get, last_error, make},
};

/// A file in a folder of its own.
struct File(PathBuf, CString, #[expect(dead_code, reason = "it removes the file")] TempDir);

impl File {
    fn new(name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        Self(path.clone(), CString::new(path.to_str().unwrap()).unwrap(), folder)
    }

    fn holding(name: &str, bytes: &[u8]) -> Self {
        let file = Self::new(name);
        fs::write(&file.0, bytes).unwrap();
        file
    }

    fn saved(name: &str, image: &Af) -> Self {
        let file = Self::new(name);
        assert_eq!(file.save_native(image), Ok(()), "{}", last_error());
        file
    }

    fn bytes(&self) -> Vec<u8> {
        fs::read(&self.0).unwrap()
    }

    fn load(&self, is_colour: bool) -> Result<Af, af_err> {
        make!(af_load_image(self.1.as_ptr(), is_colour))
    }

    fn load_native(&self) -> Result<Af, af_err> {
        make!(af_load_image_native(self.1.as_ptr()))
    }

    fn save(&self, image: &Af) -> Result<(), af_err> {
        call!(af_save_image(self.1.as_ptr(), image.0))
    }

    fn save_native(&self, image: &Af) -> Result<(), af_err> {
        call!(af_save_image_native(self.1.as_ptr(), image.0))
    }
}

/// Two rows of three pixels, whose bytes all differ.
fn picture(channels: dim_t) -> Af {
    Af::new(&Vec::from_iter((0..6 * channels as u8).map(|i| 10 * i + 5)), &[2, 3, channels])
}

#[track_caller]
fn assert_refused(outcome: Result<Af, af_err>, code: af_err, cause: &str) {
    let message = last_error();
    assert_eq!(outcome.err(), Some(code), "{message}");
    assert!(message.contains(cause), "{message}");
}

#[test]
fn rows_lie_along_dim_0_and_channels_along_dim_2() {
    assert_eq!(get!(af_is_image_io_available()), Ok(true));
    let grey = File::holding("grey.pgm", b"P2 3 2 255  1 2 3  4 5 6\n");
    let columns = [1.0f32, 4.0, 2.0, 5.0, 3.0, 6.0];
    let (plain, tripled) = (grey.load(false).unwrap(), grey.load(true).unwrap());
    assert_eq!((plain.dims(), plain.items::<f32>()), ([2, 3, 1, 1], columns.into()));
    assert_eq!((tripled.dims(), tripled.items::<f32>()), ([2, 3, 3, 1], columns.repeat(3)));

    let colour = File::holding("colour.ppm", b"P3 2 1 255  100 0 7  0 200 0\n");
    assert_eq!(colour.load_native().unwrap().items::<u8>(), [100, 0, 0, 200, 7, 0]);
    let weighted = [100.0 * 0.2989 + 7.0 * 0.114, 200.0 * 0.587];
    assert_eq!(colour.load(false).unwrap().items::<f32>(), weighted);

    let head = b"P7\nWIDTH 1\nHEIGHT 1\nDEPTH 2\nMAXVAL 255\nTUPLTYPE GRAYSCALE_ALPHA\nENDHDR\n";
    let with_alpha = File::holding("alpha.pam", &[&head[..], &[9, 70]].concat());
    assert_eq!(with_alpha.load_native().unwrap().items::<u8>(), [9, 9, 9, 70]);
    assert_eq!(with_alpha.load(true).unwrap().items::<f32>(), [9.0, 9.0, 9.0, 70.0]);
    assert_eq!(with_alpha.load(false).unwrap().items::<f32>(), [9.0]);
}

#[test]
fn lossless_formats_keep_every_value() {
    let deep = Af::new(&[0u16, 1, 256, 257, 40_000, 65_535], &[1, 2, 3]);
    let real = Af::new(&[0.5f32, -1.0, 1e9, 0.0, 3.25, 7.0], &[1, 2, 3]);
    let images = [
        (picture(1), &["a.png", "a.bmp", "a.pgm", "a.tga", "a.TIF"][..]),
        (picture(3), &["a.png", "a.bmp", "a.ppm", "a.tga", "a.tiff"]),
        (picture(4), &["a.png", "a.bmp", "a.tga", "a.ico"]),
        (deep, &["a.png", "a.ppm", "a.tiff"]),
        (Af::column(&[1u16, 40_000]), &["a.png", "a.pgm", "a.tiff"]),
        (Af::new(&real.items::<f32>(), &[2, 3]), &["a.tiff"]),
        (real, &["a.tiff"]),
    ];
    let contents = |image: &Af| (image.dtype(), image.dims(), image.bytes());
    for (image, names) in images {
        for name in names {
            let loaded = File::saved(name, &image).load_native();
            assert_eq!(loaded.map(|x| contents(&x)), Ok(contents(&image)), "{name}");
        }
    }
}

#[test]
fn icons_and_gifs_are_saved_with_colour_and_alpha() {
    for name in ["a.ico", "a.gif"] {
        for channels in [1, 3] {
            let colour = picture(channels).bytes().repeat(3 / channels as usize);
            let loaded = File::saved(name, &picture(channels)).load_native().unwrap();
            assert_eq!(loaded.bytes(), [colour, vec![255; 6]].concat(), "{name}");
        }
        assert_eq!(File::new(name).save_native(&Af::column(&[1u16])), Err(AF_ERR_RUNTIME));
    }
    assert_eq!(File::new("a.ppm").save_native(&picture(4)), Err(AF_ERR_RUNTIME));
}

#[test]
fn a_palette_gives_its_colours() {
    // A TGA file of two pixels, which are the second and the first of two colours in BGR.
    let head = [0, 1, 1, 0, 0, 2, 0, 24, 0, 0, 0, 0, 2, 0, 1, 0, 8, 0];
    let file = File::holding("a.TGA", &[&head[..], &[3, 2, 1, 6, 5, 4], &[1, 0]].concat());
    assert_eq!(file.load_native().unwrap().items::<u8>(), [4, 1, 5, 2, 6, 3]);
}

#[test]
fn an_unknown_kind_of_pixel_is_named() {
    // A TGA file of one grey pixel with one bit.
    let file = File::holding("a.tga", &[0, 0, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0, 1, 0, 0]);
    assert_refused(file.load(true), AF_ERR_NOT_SUPPORTED, "kind of TGA pixel, with 1 bits");
}

#[test]
fn saving_finds_the_range_from_the_greatest_value() {
    let file = File::new("a.pgm");
    let saved = |image: Af| {
        file.save(&image).unwrap();
        let bytes = file.bytes();
        assert!(bytes.starts_with(b"P5"));
        bytes[bytes.len() - 3..].to_vec()
    };
    assert_eq!(saved(Af::column(&[-1.0f32, 0.5, 1.0])), [0, 127, 255]);
    assert_eq!(saved(Af::column(&[f32::NAN, 1.9, 255.9])), [0, 1, 255]);
    assert_eq!(saved(Af::column(&[256.0f32, 514.0, 65_535.0])), [0, 2, 255]);
    assert_eq!(saved(Af::column(&[1u8, 2, 200])), [1, 2, 200]);
}

#[test]
fn the_grey_of_a_jpeg_is_its_whole_luma() {
    let file = File::saved("a.jpg", &Af::new(&[200u8, 100, 50], &[1, 1, 3]));
    // 0.299 * 200 + 0.587 * 100 + 0.114 * 50 is 124.2.
    assert_eq!(file.load(false).unwrap().items::<f32>(), [124.0]);
}

#[test]
fn saved_images_are_checked_handles() {
    let image = picture(3);
    let saved = get!(af_save_image_memory(image.0, AF_FIF_PNG)).unwrap();
    let expected = Vec::from_iter(image.items::<u8>().into_iter().map(f32::from));
    assert_eq!(make!(af_load_image_memory(saved)).unwrap().items::<f32>(), expected);
    assert_eq!(call!(af_delete_image_memory(saved)), Ok(()));
    for bad in [saved, ptr::null_mut(), image.0] {
        assert_eq!(make!(af_load_image_memory(bad)).err(), Some(AF_ERR_ARG));
        assert_eq!(call!(af_delete_image_memory(bad)), Err(AF_ERR_ARG));
    }
    for format in [AF_FIF_PSD, 99] {
        assert_eq!(get!(af_save_image_memory(image.0, format)), Err(AF_ERR_NOT_SUPPORTED));
    }
}

#[test]
fn contents_count_for_more_than_names() {
    let png = File::saved("a.png", &picture(3)).bytes();
    for name in ["a.jpg", "a.txt", "a"] {
        assert_eq!(File::holding(name, &png).load_native().unwrap().bytes(), picture(3).bytes());
    }
    assert_refused(File::holding("a.png", b"some text").load(true), AF_ERR_RUNTIME, "no PNG file");
    assert_refused(File::holding("a.txt", b"text").load(true), AF_ERR_NOT_SUPPORTED, "format");
    assert_refused(File::new("a.png").load(true), AF_ERR_RUNTIME, "a.png: No such file");
    assert_refused(File::new("a.txt").load(true), AF_ERR_NOT_SUPPORTED, "No such file");
    let folder = File::new("a.png");
    fs::create_dir(&folder.0).unwrap();
    assert_refused(folder.load(true), AF_ERR_RUNTIME, "not a file");
}

const FORMATS: [&str; 7] = ["a.png", "a.jpg", "a.bmp", "a.ppm", "a.tga", "a.tiff", "a.gif"];

#[test]
fn a_truncated_file_is_refused_unless_all_its_pixels_are_there() {
    for name in FORMATS {
        let file = File::saved(name, &picture(3));
        let (whole, pixels) = (file.bytes(), file.load_native().unwrap().bytes());
        for len in 0..whole.len() {
            fs::write(&file.0, &whole[..len]).unwrap();
            match file.load_native() {
                Ok(image) => assert_eq!(image.bytes(), pixels, "{len} bytes of {name}"),
                Err(code) => assert_eq!(code, AF_ERR_RUNTIME, "{len} bytes: {}", last_error()),
            }
        }
    }
}

#[test]
fn damaged_files_give_an_image_or_a_cause() {
    let cpu = [("ARRAYFUSE_DEVICE", "cpu")];
    alone(&cpu, || {
        for name in FORMATS {
            let file = File::saved(name, &picture(3));
            let whole = file.bytes();
            let fields = Vec::from_iter(0..whole.len());
            for seed in seeds(150) {
                let mut bytes = whole.clone();
                Dice(seed).damage(&mut bytes, &fields);
                fs::write(&file.0, &bytes).unwrap();
                if let Err(code) = file.load_native() {
                    let is_expected =
                        matches!(code, AF_ERR_RUNTIME | AF_ERR_NOT_SUPPORTED | AF_ERR_SIZE);
                    assert!(is_expected, "seed {seed}: code {code}, {}", last_error());
                }
            }
        }
    });
}

#[test]
fn too_many_pixels_are_refused_before_memory_is_taken() {
    alone(&FRUGAL, || {
        let mut jpeg = File::saved("a.jpg", &picture(3)).bytes();
        let frame = jpeg.windows(2).position(|marker| marker == [0xFF, 0xC0]).unwrap();
        jpeg[frame + 5..frame + 9].fill(0xF0);
        let mut gif = File::saved("a.gif", &picture(3)).bytes();
        gif[6..10].fill(0xF0);
        for bytes in [&b"P6 16385 16384 255\n"[..], &jpeg, &gif] {
            let file = File::holding("vast", bytes);
            let outcome = with_memory(16 << 20, || file.load(true));
            assert_refused(outcome, AF_ERR_SIZE, "past the limit of 268435456");
        }
    });
}

#[test]
fn a_failed_save_leaves_the_old_file_whole() {
    alone(&[], || {
        let file = File::holding("a.bmp", b"old");
        let large = Af::new(&[7u8; 4900], &[70, 70]);
        file.save_native(&large).unwrap();
        fs::write(&file.0, b"old").unwrap();
        assert_eq!(with_file_size(2000, || file.save_native(&large)), Err(AF_ERR_RUNTIME));
        assert_eq!(file.save(&picture(2)), Err(AF_ERR_SIZE));
        assert_eq!(file.save(&Af::column::<f32>(&[])), Err(AF_ERR_RUNTIME));
        assert_eq!(file.save_native(&Af::column(&[1i32])), Err(AF_ERR_TYPE));
        assert_eq!(file.save_native(&Af::column(&[1u16])), Err(AF_ERR_RUNTIME));
        assert_eq!(file.bytes(), b"old");
        assert_eq!(File::new("a.txt").save(&large), Err(AF_ERR_NOT_SUPPORTED));
    });
}
