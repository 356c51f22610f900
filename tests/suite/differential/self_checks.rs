//! The tester's own tests: that it draws everything, notices wrong values, and shrinks.

use std::collections::{BTreeSet, HashSet};

use arrayfuse::{BinaryOp, DType, Device, UnaryOp};

use super::{
    derivative::{Slopes, slopes},
    draw::{MOTIFS, draw, draw_with_motifs},
    grid::Grid,
    judge::{expectation, meets},
    library::OPERATORS,
    number::{Format, Number},
    run::{self, Outcome, Seen},
    script::{Along, Arg, Op, Refusal, Script},
    shrink::shrink,
};

/// Besides the tables of elementwise operations.
const OPERATIONS: &str = "from_vec full zeros ones arange linspace eye uniform normal integers \
    zeros_like ones_like cast select clamp total t adjoint permute reshape flatten broadcast_to squeeze \
    unsqueeze slice flip diagonal to_order concat stack tile roll pad tril triu gather take_along_axis \
    scatter scatter_add filter nonzero assign sum prod mean min max all any count_nonzero norm median var \
    std argmin argmax cumsum cumprod cummin cummax sort argsort unique gradient diff matmul dot einsum \
    require_grad detach grad equals allclose eval fft ifft rfft irfft fftshift ifftshift convolve correlate \
    median_filter rank_filter lfilter label searchsorted interp bincount bincount_weighted histogram \
    histogram_weighted top_k_values top_k_positions quantile quantiles argmin_over argmax_over softmax \
    logsumexp repeat update_part keyed raw_slice strided assign_strided sparse_matmul to_dense from_dense \
    solve solve_triangular solve_tridiagonal lstsq lu_solve inv pinv det slogdet cholesky lu qr qr_full \
    eigh eigvalsh eig eigvals svd svd_full svdvals matrix_rank matrix_power trace outer cross";

fn outcomes(script: &Script) -> Vec<Outcome> {
    Device::cpu().scope(|| run::step_by_step(script).iter().map(run::read).collect())
}

/// The first scripts that the CPU gets.
fn scripts(count: u64) -> impl Iterator<Item = Script> {
    (0..count).map(|seed| Device::cpu().scope(|| draw(seed)))
}

#[test]
fn every_operation_dtype_and_refusal_is_drawn() {
    let (mut names, mut refusals, mut dtypes) = (BTreeSet::new(), BTreeSet::new(), HashSet::new());
    let (mut has_empty, mut has_spoiled, mut longest) = (false, false, 0);
    for script in scripts(3000) {
        for (step, outcome) in script.steps.iter().zip(outcomes(&script)) {
            let Ok(seen) = outcome.map_err(|refusal| refusals.insert(format!("{refusal:?}")))
            else {
                continue;
            };
            names.insert(match step.op {
                Op::Reflected(op) | Op::Update(op) => format!("{} {}", step.op.name(), op.name()),
                _ => step.op.name(),
            });
            dtypes.extend(matches!(step.op, Op::FromVec(_)).then_some((seen.grid.dtype, "data")));
            dtypes.extend(step.args.iter().filter_map(|arg| match arg {
                Arg::Scalar(value) => Some((value.dtype, "scalar")),
                Arg::Array(_) => None,
            }));
            has_empty |= seen.grid.items.is_empty();
            has_spoiled |= seen.is_spoiled;
            longest = longest.max(seen.grid.items.len());
        }
    }
    let tables =
        UnaryOp::ALL.iter().map(|op| op.name()).chain(BinaryOp::ALL.iter().map(|op| op.name()));
    let operators = OPERATORS
        .iter()
        .flat_map(|(op, _)| ["reflected", "update"].map(|form| format!("{form} {}", op.name())));
    let wanted: BTreeSet<String> =
        OPERATIONS.split(' ').chain(tables).map(String::from).chain(operators).collect();
    assert_eq!(Vec::from_iter(wanted.symmetric_difference(&names)), [""; 0]);
    assert_eq!(dtypes.len(), 2 * DType::ALL.len(), "{dtypes:?}");
    use Refusal::{Axis, Index, Linalg, Mismatch, Shape, Skipped};
    let kinds = [Shape, Axis, Refusal::DType, Index, Linalg, Mismatch, Skipped];
    assert_eq!(refusals, kinds.iter().map(|refusal| format!("{refusal:?}")).collect());
    assert!(has_empty && has_spoiled && longest > 100_000, "the longest has {longest} elements");
}

/// A motif that always gave up, or a loop whose values all turned to NaN, would test nothing.
#[test]
fn every_motif_is_drawn_and_long_loops_keep_their_values_apart() {
    let (mut motifs, mut long, mut lively) = (Vec::new(), 0, 0);
    for seed in 0..3000 {
        let (script, drawn) = Device::cpu().scope(|| draw_with_motifs(seed));
        motifs.extend(drawn);
        if script.steps.len() > 1000 {
            let is_lively = |seen: &Seen| {
                let items = &seen.grid.items;
                items.iter().all(|item| !item.is_nan()) && items.iter().any(|&x| x != items[0])
            };
            long += 1;
            lively += usize::from(outcomes(&script)[950..1000].iter().flatten().any(is_lively));
        }
    }
    for motif in MOTIFS {
        let count = motifs.iter().filter(|&drawn| drawn == motif).count();
        assert!(count >= 40, "{motif:?} is drawn {count} times");
    }
    assert!(long >= 8 && 2 * lively >= long, "{lively} of {long} long loops");
}

/// Only a few claims are open, or loose because their terms cancel. A routine's claims are loose in proportion
/// to its greatest result, so its error is a hundredth of that. They are open on huge values and ill-conditioned matrices.
#[test]
fn the_reference_notices_small_errors() {
    let mut counts = [(0, 0); 2];
    for script in scripts(300) {
        let outcomes = outcomes(&script);
        for (step, outcome) in script.steps.iter().zip(&outcomes) {
            let Ok(mut seen) = outcome.clone() else { continue };
            let (dtype, is_judged) =
                (seen.grid.dtype, !seen.is_spoiled && !matches!(step.op, Op::Grad));
            let is_routine = matches!(step.op, Op::Routine(_));
            let sizes = seen.grid.items.iter().map(|item| item.complex().norm());
            let least_error = if is_routine { sizes.fold(0.0, f64::max) / 100.0 } else { 0.0 };
            let Some(last) = seen.grid.items.last_mut().filter(|_| is_judged) else { continue };
            *last = match *last {
                Number::Int(n) => Number::Int(n ^ 1),
                Number::Float(z) if z.is_finite() => {
                    Number::Float(z + least_error.max(256.0 * Format::of(dtype).ulp(z.norm())))
                }
                Number::Float(_) => Number::zero(dtype),
            };
            let (planted, noticed) = &mut counts[usize::from(is_routine)];
            *planted += 1;
            *noticed += usize::from(meets(&Ok(seen), &expectation(step, &outcomes)).is_err());
        }
    }
    for ((planted, noticed), (least, percent)) in counts.into_iter().zip([(2000, 98), (100, 60)]) {
        assert!(planted > least && noticed * 100 >= planted * percent, "{noticed} of {planted}");
    }
}

/// Differences cannot judge every derivative, but are sharp where they do.
#[test]
fn differences_notice_wrong_derivatives() {
    let (mut derivatives, mut noticed) = (0, 0);
    for script in scripts(2000) {
        let is_derivative = |&step: &usize| matches!(script.steps[step].op, Op::Grad);
        for step in (0..script.steps.len()).filter(is_derivative) {
            let found = Device::cpu().scope(|| slopes(&script, &run::step_by_step(&script), step));
            let planted = found.map(|found| {
                let by_jvp = found.by_jvp.map(|slope| 1.05 * slope);
                [Slopes { by_rules: 1.05 * found.by_rules, ..found }, Slopes { by_jvp, ..found }]
            });
            derivatives += 1;
            noticed += usize::from(planted.is_some_and(|both| !both.iter().any(Slopes::agree)));
        }
    }
    assert!(derivatives > 200 && noticed * 4 >= derivatives, "{noticed} of {derivatives}");
}

#[test]
fn a_failure_shrinks_to_its_cause_and_prints_as_rust() {
    // Stands for a `cummax` that goes wrong once it reaches 3.
    let fails = |script: &Script| {
        let has_three = |grid: &Grid| grid.items.contains(&Number::Int(3));
        let mut steps =
            script.steps.iter().enumerate().filter(|(_, step)| {
                step.is_output && matches!(step.op, Op::Along(Along::Cummax, _))
            });
        steps.any(|(now, _)| outcomes(script)[now].as_ref().is_ok_and(|seen| has_three(&seen.grid)))
    };
    let is_large = |script: &Script| script.steps.len() > 8;
    let script = scripts(20_000).find(|script| is_large(script) && fails(script)).unwrap();
    let small = shrink(script, 5000, fails);
    let [Op::FromVec(data), Op::Along(_, axis)] =
        &Vec::from_iter(small.steps.iter().map(|step| step.op.clone()))[..]
    else {
        panic!("{small}")
    };
    let ty = format!("{:?}", data.dtype).to_lowercase();
    let expected = format!(
        "let x0 = Array::from_vec::<{ty}>(vec![3{ty}], {:?})?;\n\
         let x1 = x0.cummax({axis})?; drop(x0);\n\
         println!(\"{{x1:?}}\");\n",
        data.shape
    );
    assert_eq!(small.to_string(), expected);
}
