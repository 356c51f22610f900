//! Flattens a kernel: resolves names through their scopes, lays out variables and inlines calls.

use super::syntax::{Function, Instruction, Module, Operand, Statement, Variable};
use super::{invalid, rows};
use crate::error::Result;
use crate::memory::Layout;
use std::collections::{HashMap, HashSet};

/// A kernel with no scopes, calls or variable names left.
#[derive(Default)]
pub(crate) struct Linked<'a> {
    pub code: Vec<Instruction<'a>>,
    /// The place in `code` of each label.
    pub labels: Vec<usize>,
    /// How many registers `code` uses.
    pub registers: usize,
    pub layout: Layout,
}

/// `globals` holds the address of each of the module's `.global` and `.const` variables.
pub(crate) fn link<'a>(
    module: &'a Module<'a>,
    kernel: &'a Function<'a>,
    globals: &HashMap<&'a str, u64>,
) -> Result<Linked<'a>> {
    let mut linker = Linker {
        module,
        addresses: globals.clone(),
        linked: Linked::default(),
        callers: Vec::new(),
        predicates: HashSet::new(),
    };
    let arguments = kernel.parameters.iter().map(|parameter| {
        Operand::Integer(linker.linked.layout.add_parameter(parameter.size, parameter.align))
    });
    let arguments = arguments.collect();
    linker.inline(kernel, arguments)?;
    linker.emit(kernel.line, None, "exit", Vec::new());
    rows::share(&mut linker.linked);
    Ok(linker.linked)
}

struct Linker<'a> {
    module: &'a Module<'a>,
    /// Of module-level variables. Shared ones are added when first used.
    addresses: HashMap<&'a str, u64>,
    linked: Linked<'a>,
    callers: Vec<&'a str>,
    /// The registers declared `.pred`.
    predicates: HashSet<usize>,
}

#[derive(Default)]
struct Scope<'s, 'a> {
    outer: Option<&'s Scope<'s, 'a>>,
    names: HashMap<&'a str, Operand<'a>>,
    /// The registers of each `%r<n>`, by prefix.
    families: HashMap<&'a str, std::ops::Range<usize>>,
}

impl<'a> Scope<'_, 'a> {
    fn find(&self, name: &str) -> Option<Operand<'a>> {
        let member = || {
            let prefix = name.trim_end_matches(|c: char| c.is_ascii_digit());
            let index = name[prefix.len()..].parse().ok()?;
            self.families.get(prefix)?.clone().nth(index).map(Operand::Register)
        };
        self.names.get(name).cloned().or_else(member).or_else(|| self.outer?.find(name))
    }
}

impl<'a> Linker<'a> {
    /// `arguments` stand for the function's results, then its parameters.
    fn inline(&mut self, function: &'a Function<'a>, arguments: Vec<Operand<'a>>) -> Result {
        let formals = function.results.iter().chain(&function.parameters);
        let names = formals.map(|formal| formal.name).zip(arguments).collect();
        let scope = Scope { names, ..Scope::default() };
        let end = self.new_label();
        self.callers.push(function.name);
        self.scope(&function.body, &scope, end)?;
        self.callers.pop();
        self.linked.labels[end] = self.linked.code.len();
        Ok(())
    }

    /// `end` is the label that `ret` goes to.
    fn scope(&mut self, body: &'a [Statement<'a>], outer: &Scope<'_, 'a>, end: usize) -> Result {
        let mut scope = Scope { outer: Some(outer), ..Scope::default() };
        // Labels can be used before they appear.
        for statement in body {
            if let Statement::Label(name) = statement {
                scope.names.insert(name, Operand::Label(self.new_label()));
            }
        }
        for statement in body {
            match statement {
                Statement::Declare(variable) => self.declare(variable, &mut scope),
                Statement::Label(name) => {
                    if let Operand::Label(label) = scope.names[name] {
                        self.linked.labels[label] = self.linked.code.len();
                    }
                }
                Statement::Targets(name, labels) => {
                    let labels = self.resolve(&Operand::List(labels.clone()), &scope);
                    scope.names.insert(name, labels);
                }
                Statement::Instruction(instruction) => {
                    self.instruction(instruction, &scope, end)?
                }
                Statement::Scope(inner) => self.scope(inner, &scope, end)?,
            }
        }
        Ok(())
    }

    fn declare(&mut self, variable: &Variable<'a>, scope: &mut Scope<'_, 'a>) {
        let Variable { name, size, align, .. } = *variable;
        let Linked { registers, layout, .. } = &mut self.linked;
        let meaning = match variable.space {
            ".reg" => {
                let first = *registers;
                *registers += variable.family.unwrap_or(1);
                if variable.is_predicate {
                    self.predicates.extend(first..*registers);
                }
                if variable.family.is_some() {
                    scope.families.insert(name, first..*registers);
                    return;
                }
                Operand::Register(first)
            }
            ".shared" => Operand::Integer(layout.add_shared(name, size, align)),
            // The `.param` slots of a call are private to the thread, like `.local` arrays.
            _ => Operand::Integer(layout.add_local(size, align)),
        };
        scope.names.insert(name, meaning);
    }

    fn instruction(
        &mut self,
        source: &Instruction<'a>,
        scope: &Scope<'_, 'a>,
        end: usize,
    ) -> Result {
        let line = source.line;
        let guard = source.guard.as_ref().map(|guard| self.resolve(guard, scope));
        let operands = source.operands.iter().map(|operand| self.resolve(operand, scope));
        let mut operands: Vec<_> = operands.collect();
        // Only its declaration tells a flag to ignore the source from a size. `!flag` does from here on.
        if source.opcode.starts_with("cp.async")
            && let Some(flag) = operands.get_mut(3)
            && matches!(flag, Operand::Register(row) if self.predicates.contains(row))
        {
            *flag = Operand::Not(Box::new(flag.clone()));
        }
        match source.opcode {
            "ret" | "ret.uni" if self.callers.len() == 1 => {
                self.emit(line, guard, "exit", operands)
            }
            "ret" | "ret.uni" => self.emit(line, guard, "bra", vec![Operand::Label(end)]),
            "call" | "call.uni" => {
                let after = self.new_label();
                if let Some(guard) = guard {
                    let unless = Operand::Not(Box::new(guard));
                    self.emit(line, Some(unless), "bra", vec![Operand::Label(after)]);
                }
                self.call(line, operands)?;
                self.linked.labels[after] = self.linked.code.len();
            }
            opcode => self.emit(line, guard, opcode, operands),
        }
        Ok(())
    }

    fn call(&mut self, line: u32, operands: Vec<Operand<'a>>) -> Result {
        let (mut name, mut arguments) = ("through a pointer", Vec::new());
        for operand in operands {
            match operand {
                Operand::Name(callee) => name = callee,
                Operand::List(items) => arguments.extend(items),
                _ => {}
            }
        }
        let refuse = |why| Err(invalid(line, format!("cannot call {name}: {why}")));
        match self.module.functions.iter().find(|function| function.name == name) {
            None => refuse("the module does not define it"),
            Some(_) if self.callers.contains(&name) => refuse("recursion is not simulated"),
            Some(callee) if callee.results.len() + callee.parameters.len() != arguments.len() => {
                refuse("wrong number of arguments")
            }
            Some(callee) => self.inline(callee, arguments),
        }
    }

    /// Names that nothing declares are left for the decoder, which knows the special registers.
    fn resolve(&mut self, operand: &Operand<'a>, scope: &Scope<'_, 'a>) -> Operand<'a> {
        let mut operand = operand.clone();
        operand.leaves(&mut |leaf| {
            if let Operand::Name(name) = *leaf
                && let Some(meaning) = scope.find(name).or_else(|| self.module_variable(name))
            {
                *leaf = meaning;
            }
        });
        operand
    }

    fn module_variable(&mut self, name: &'a str) -> Option<Operand<'a>> {
        if !self.addresses.contains_key(name) {
            let shared = self.module.variables.iter().find(|variable| variable.name == name)?;
            let address = self.linked.layout.add_shared(name, shared.size, shared.align);
            self.addresses.insert(name, address);
        }
        Some(Operand::Integer(self.addresses[name]))
    }

    fn new_label(&mut self) -> usize {
        self.linked.labels.push(0);
        self.linked.labels.len() - 1
    }

    fn emit(
        &mut self,
        line: u32,
        guard: Option<Operand<'a>>,
        opcode: &'a str,
        operands: Vec<Operand<'a>>,
    ) {
        self.linked.code.push(Instruction { line, guard, opcode, operands });
    }
}
