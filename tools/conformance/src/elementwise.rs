//! Elementwise operations by name, through the methods and operators that users write.

use arrayfuse::{Array, BinaryOp, Operand, Result, UnaryOp};

use crate::arguments::{Arguments, with_operand, with_type};

/// A match from each name to the method of that name, after the arms that are given in full.
macro_rules! methods {
    ($name:expr, $x:ident $arguments:tt, [$($method:ident)*], { $($arms:tt)* }) => {
        match $name {
            $(stringify!($method) => $x.$method $arguments,)*
            $($arms)*
        }
    };
}

/// Passes each operator's name, symbol and assigning symbol to the macro `$then`.
macro_rules! operators {
    ($then:ident) => {
        $then!("add" + +=, "sub" - -=, "mul" * *=, "div" / /=, "rem" % %=, "bitand" & &=,
            "bitor" | |=, "bitxor" ^ ^=, "shl" << <<=, "shr" >> >>=)
    };
}

/// `None` if no elementwise operation has this name.
pub(crate) fn apply(name: &str, arguments: &Arguments) -> Result<Option<Array>> {
    let result = if let Some(&op) = UnaryOp::ALL.iter().find(|op| op.name() == name) {
        unary(op, &arguments.array(0)?)?
    } else if let Some(&op) = BinaryOp::ALL.iter().find(|op| op.name() == name) {
        let x = arguments.array(0)?;
        with_operand!(arguments, 1, |y| binary(op, &x, y)?)
    } else if let Some(name) = name.strip_suffix("_assign") {
        let x = arguments.array(0)?;
        with_operand!(arguments, 1, |y| assigned(name, x, y))
    } else if let Some(name) = name.strip_prefix("scalar_") {
        let y = arguments.array(1)?;
        macro_rules! arms {
            ($($name:literal $operator:tt $assigning:tt),*) => {
                with_operand!(arguments, 0, |x| match name {
                    $($name => x $operator &y,)*
                    _ => unreachable!("no operator is named {name}"),
                }, literals)
            };
        }
        operators!(arms)
    } else {
        return Ok(None);
    };
    Ok(Some(result))
}

fn unary(op: UnaryOp, x: &Array) -> Result<Array> {
    // The fallible form names the error's variant, which a panic does not.
    drop(x.try_unary(op)?);
    Ok(methods!(op.name(), x(), [
        abs sign sqrt rsqrt cbrt square recip exp exp2 expm1 ln ln_1p log2 log10 sin cos tan asin
        acos atan sinh cosh tanh asinh acosh atanh erf erfc gamma ln_gamma floor ceil round trunc
        relu sigmoid is_nan is_infinite is_finite real imag conj arg softplus sign_bit
    ], {
        "neg" => -x,
        "not" => !x,
        name => unreachable!("no method is named {name}"),
    }))
}

fn binary(op: BinaryOp, x: &Array, y: impl Operand + Copy) -> Result<Array> {
    drop(x.try_binary(op, y)?);
    macro_rules! arms {
        ($($name:literal $operator:tt $assigning:tt),*) => {
            methods!(op.name(), x(y), [
                pow atan2 hypot minimum maximum rem_euclid equal not_equal less less_equal greater
                greater_equal floor_div rem_floor logaddexp copysign next_after
            ], {
                $($name => x $operator y,)*
                "complex" => Array::complex(x, y),
                name => unreachable!("no method is named {name}"),
            })
        };
    }
    Ok(operators!(arms))
}

fn assigned(name: &str, mut x: Array, y: impl Operand) -> Array {
    macro_rules! arms {
        ($($name:literal $operator:tt $assigning:tt),*) => {
            match name {
                $($name => x $assigning y,)*
                _ => unreachable!("no operator is named {name}"),
            }
        };
    }
    operators!(arms);
    x
}
