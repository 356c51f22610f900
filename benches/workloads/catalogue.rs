//! Every workload, by group and by name.

use arrayfuse::{DType, Result};

use crate::{
    awkward, convolutions, everyday, functions, fused, inputs::Scale, programs, searches, solvers,
    sparse, sweeps, transforms, workload::Workload,
};

pub type Maker = fn(Scale) -> Result<Workload>;

pub struct Case {
    group: &'static str,
    /// In a sweep it is a path, such as `matmul/thin/f32`.
    pub name: String,
    make: Box<dyn Fn(Scale) -> Result<Workload>>,
}

impl Case {
    /// The scale when none is asked for. Some cases are there for their size, on any device.
    pub fn usual_scale(&self) -> Scale {
        match (self.group, self.name.as_str()) {
            ("sizes", _) | (_, "small") => Scale(1.0),
            ("sparse", _) => Scale(Scale::usual().0.min(sparse::MOST_SCALE)),
            _ => Scale::usual(),
        }
    }

    pub fn make(&self, scale: Scale) -> Result<Workload> {
        (self.make)(scale)
    }

    /// Whether `pattern` is the group, the name, or whole parts of a name that is a path.
    fn matches(&self, pattern: &str) -> bool {
        let is_part = pattern.contains('/')
            && format!("/{}/", self.name).contains(&format!("/{}/", pattern.trim_matches('/')));
        is_part || pattern == self.group || pattern == self.name
    }
}

fn all() -> Vec<Case> {
    let mut cases = Vec::new();
    let mut add = |group, name, make| cases.push(Case { group, name, make });
    for (group, workloads) in [
        ("fused", fused::FUSED),
        ("gemm", fused::GEMM),
        ("programs", programs::PROGRAMS),
        ("more_programs", programs::MORE_PROGRAMS),
        ("everyday", everyday::WORKLOADS),
        ("awkward", awkward::SHAPES),
    ] {
        for &(name, make) in workloads {
            add(group, name.to_owned(), Box::new(make) as Box<dyn Fn(Scale) -> _>);
        }
    }
    for &(name, function, data) in awkward::VALUES {
        for dtype in [DType::F32, DType::F64] {
            let name = format!("{name}/{dtype}").to_lowercase();
            add("awkward", name, Box::new(move |scale| data.workload(function, scale, dtype)));
        }
    }
    for &(name, kind, shape) in transforms::TRANSFORMS {
        for dtype in [DType::F32, DType::F64] {
            let name = format!("{name}/{dtype}").to_lowercase();
            add("transforms", name, Box::new(move |scale| kind.workload(shape, scale, dtype)));
        }
    }
    for &(signal, kernel, dtype) in convolutions::CONVOLUTIONS {
        let make = move |scale| convolutions::workload(signal, kernel, dtype, scale);
        add("convolutions", convolutions::name(signal, kernel, dtype), Box::new(make));
    }
    for &(name, kind) in searches::SEARCHES {
        for dtype in [DType::F32, DType::F64] {
            let name = format!("{name}/{dtype}").to_lowercase();
            add("searches", name, Box::new(move |scale| kind.workload(scale, dtype)));
        }
    }
    for &(name, len) in searches::BINCOUNTS {
        add("searches", name.into(), Box::new(move |scale| searches::bincount(len, scale)));
    }
    for &(name, dtypes, function) in functions::FUNCTIONS {
        for &dtype in dtypes {
            let name = format!("{name}/{dtype}").to_lowercase();
            add("functions", name, Box::new(move |scale| function.workload(scale, dtype)));
        }
    }
    for &(group, order, functions) in solvers::SOLVERS {
        for (function, dtype) in
            functions.iter().flat_map(|it| [(it, DType::F32), (it, DType::F64)])
        {
            let name = format!("{function}_{order}/{dtype}").to_lowercase();
            add(
                group,
                name,
                Box::new(move |scale| solvers::workload(function, order, scale, dtype)),
            );
        }
    }
    for &(name, pattern, width) in sparse::PRODUCTS {
        for dtype in [DType::F32, DType::F64] {
            let name = format!("{name}/{dtype}").to_lowercase();
            add("sparse", name, Box::new(move |scale| pattern.workload(width, scale, dtype)));
        }
    }
    for &(name, make) in sweeps::SHAPES {
        for dtype in sweeps::DTYPES {
            let name = format!("{name}/{dtype}").to_lowercase();
            add("shapes", name, Box::new(move |scale| make(scale, dtype)));
        }
    }
    for dtype in sweeps::HALVES {
        let name = format!("matmul/halves/{dtype}").to_lowercase();
        add("shapes", name, Box::new(move |scale| sweeps::half_product(scale, dtype)));
    }
    for &(name, largest, make) in sweeps::SIZES {
        for power in (10..=largest).step_by(4) {
            let make = move |scale: Scale| make(scale.count(1 << power));
            add("sizes", format!("{name}/2^{power}"), Box::new(make));
        }
    }
    cases
}

/// The cases that match any of the patterns, or all if there is none.
pub fn find(patterns: &[String]) -> Result<Vec<Case>, String> {
    let mut cases = all();
    let is_known = |pattern: &&String| cases.iter().any(|case| case.matches(pattern));
    if let Some(unknown) = patterns.iter().find(|pattern| !is_known(pattern)) {
        return Err(format!("no group or workload is named {unknown}; --list shows them"));
    }
    cases.retain(|case| patterns.is_empty() || patterns.iter().any(|one| case.matches(one)));
    Ok(cases)
}

pub fn list() {
    for case in all() {
        println!("{:<15}{}", case.group, case.name);
    }
}
