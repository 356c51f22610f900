//! The counts that `CUDA_SIM_COUNTS` asks for.

use crate::gpu::{Gpu, is_rerun_with, kernel, ok};
use cuda_sim::Status;
use cuda_sim::api::cuModuleLoadData;

#[test]
fn each_launch_appends_its_counts() {
    let fresh = format!("{}/counts-{}.jsonl", env!("CARGO_TARGET_TMPDIR"), std::process::id());
    if !is_rerun_with("counts::each_launch_appends_its_counts", &[("CUDA_SIM_COUNTS", &fresh)]) {
        return std::fs::remove_file(fresh).unwrap();
    }
    let gpu = Gpu::new();
    let data = gpu.upload(&[0u32; 1024]);
    let check = |body: &str, expected: &str| {
        ok(gpu.run(&kernel(body), 32, data));
        let log = std::fs::read_to_string(std::env::var("CUDA_SIM_COUNTS").unwrap()).unwrap();
        let line = log.lines().last().unwrap();
        assert!(line.contains(expected), "no {expected} in {line}");
    };
    check(
        "setp.lt.u32 %p0, %t, 8; @%p0 bra END; mov.u32 %r0, 0; END:",
        r#"{"kernel":"k","grid":[1, 1, 1],"block":[32, 1, 1],"shared_bytes":256,"warp_instructions":9,"thread_instructions":280,"busiest_warp":9,"#,
    );

    let tally = |kind, bytes, cost: String, width| {
        format!(r#""{kind}":{{"requests":1,"bytes":{bytes},{cost},"widths":{{"{width}":1}}}}"#)
    };
    let (word, vector) = ("u32", "v4.u32");
    for (stride, offset, sectors, bytes) in
        [(4, 0, 4, 128), (4, 4, 5, 128), (8, 0, 8, 128), (128, 0, 32, 128), (0, 0, 1, 4)]
    {
        let body =
            format!("mad.wide.u32 %d0, %t, {stride}, %data; ld.global.u32 %r0, [%d0+{offset}];");
        check(&body, &tally("global_loads", bytes, format!(r#""sectors":{sectors}"#), 4));
    }
    check(
        "mad.wide.u32 %d0, %t, 4, %data; ld.global.u32 %r0, [%d0]; ld.global.u32 %r0, [%d0+32];",
        r#""table_loads":{"sectors":8,"distinct_sectors":5}"#,
    );
    check(
        "mad.wide.u32 %d0, %t, 16, %data; st.v4.u32 [%d0], {0, 0, 0, 0};",
        &tally("global_stores", 512, r#""sectors":16"#.into(), 16),
    );

    for (ty, stride, conflicts) in [
        (word, 4, 0),
        (word, 8, 1),
        (word, 128, 31),
        (word, 132, 0),
        (vector, 16, 0),
        (vector, 32, 4),
    ] {
        let (value, width) = if ty == word { ("0", 4) } else { ("{0, 0, 0, 0}", 16) };
        let body = format!(
            ".shared .align 16 .b8 big[8192]; mad.lo.u32 %r0, %t, {stride}, big; st.shared.{ty} [%r0], {value};"
        );
        check(
            &body,
            &tally("shared_stores", 32 * width, format!(r#""conflicts":{conflicts}"#), width),
        );
    }
    // Each matrix of an `ldmatrix` is one pass, if its eight rows lie in different banks.
    for (stride, conflicts) in [(16, 0), (32, 4), (128, 28), (144, 0)] {
        let body = format!(
            ".shared .align 16 .b8 big[8192]; mad.lo.u32 %r4, %t, {stride}, big;
            st.shared.v4.u32 [%r4], {{0, 0, 0, 0}}; bar.sync 0;
            ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {{%r0, %r1, %r2, %r3}}, [%r4];"
        );
        check(&body, &tally("shared_loads", 512, format!(r#""conflicts":{conflicts}"#), 16));
    }
    // A copy is a load and a store. Lanes that only fill with zeros load nothing.
    let copy = ".shared .align 16 .b8 big[1024]; mad.lo.u32 %r0, %t, 32, big;
        mad.wide.u32 %d0, %t, 16, %data; setp.ge.u32 %p0, %t, 8;
        cp.async.cg.shared.global [%r0], [%d0], 16, %p0;";
    check(copy, &tally("global_loads", 128, r#""sectors":4"#.into(), 16));
    check(copy, &tally("shared_stores", 512, r#""conflicts":4"#.into(), 16));
    check(
        "st.shared.u32 [%slot], 0; bar.sync 0; ld.shared.u32 %r0, [tile];",
        &tally("shared_loads", 4, r#""conflicts":0"#.into(), 4),
    );
}

#[test]
fn a_sample_runs_spread_blocks_and_names_the_refused_binary() {
    let folder = format!("{}/sample-{}", env!("CARGO_TARGET_TMPDIR"), std::process::id());
    let log = format!("{folder}/counts.jsonl");
    let Ok(folder) = std::env::var("CUDA_SIM_BINARIES") else {
        std::fs::create_dir_all(&folder).unwrap();
        let settings =
            [("CUDA_SIM_BINARIES", &*folder), ("CUDA_SIM_COUNTS", &log), ("CUDA_SIM_SAMPLE", "4")];
        is_rerun_with(
            "counts::a_sample_runs_spread_blocks_and_names_the_refused_binary",
            &settings,
        );
        return std::fs::remove_dir_all(folder).unwrap();
    };
    let gpu = Gpu::new();
    // An ELF header, and the table of two 8-byte sections that it places at byte 64.
    let mut cubin = [0u8; 80];
    cubin[..4].copy_from_slice(b"\x7fELF");
    (cubin[40], cubin[58], cubin[60], cubin[79]) = (64, 8, 2, 7);
    // SAFETY: the image is as long as its header says.
    let status = unsafe { cuModuleLoadData(Some(&mut 0), cubin.as_ptr().cast()) };
    assert_eq!(status, Status::NO_BINARY_FOR_GPU);

    let mark = kernel("mad.wide.u32 %d0, %ctaid.x, 4, %data; st.global.u32 [%d0], 1;");
    let data = gpu.allocate(400);
    ok(gpu.launch(gpu.load(&mark), [100, 1, 1], [1; 3], 0, data));
    let marks = gpu.download::<u32>(data, 100);
    assert!(marks.chunks(25).all(|quarter| quarter.iter().sum::<u32>() == 1), "{marks:?}");
    let line = std::fs::read_to_string(format!("{folder}/counts.jsonl")).unwrap();
    let (_, name) = line.split_once(r#""blocks_run":4,"binary":""#).unwrap();
    let name = name.trim_end_matches(['"', '}', '\n']);
    assert_eq!(std::fs::read(format!("{folder}/{name}")).unwrap(), cubin);
}
