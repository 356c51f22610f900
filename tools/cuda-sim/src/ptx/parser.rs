//! A recursive-descent parser for PTX. It knows the grammar, and nothing of single instructions.

use super::invalid;
use super::lexer::{Token, is_word, tokenize};
use super::syntax::{Function, Instruction, Module, Operand, Statement, Variable};
use crate::error::{Error, Result};

pub(crate) fn parse(source: &str) -> Result<Module<'_>> {
    Parser { tokens: tokenize(source), at: 0 }.module()
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    at: usize,
}

impl<'a> Parser<'a> {
    fn module(&mut self) -> Result<Module<'a>> {
        let mut module = Module::default();
        self.expect(".version")?;
        module.version = self.take("a version", |text| {
            let (major, minor) = text.split_once('.')?;
            Some((major.parse().ok()?, minor.parse().ok()?))
        })?;
        self.expect(".target")?;
        module.target = self.take("a target", |text| {
            text.strip_prefix("sm_")?.trim_end_matches(['a', 'f']).parse().ok()
        })?;
        while self.eat(",") {
            self.word()?;
        }
        loop {
            match self.peek() {
                "" => return Ok(module),
                ".address_size" => {
                    self.at += 1;
                    self.expect("64")?;
                }
                ".visible" | ".extern" | ".weak" | ".common" => self.at += 1,
                ".file" => self.skip_line(),
                ".pragma" => self.skip_through(";"),
                ".section" => self.skip_through("}"),
                ".entry" | ".func" => module.functions.extend(self.function()?),
                ".global" | ".const" | ".shared" => module.variables.extend(self.declaration()?),
                _ => return Err(self.unexpected("a declaration")),
            }
        }
    }

    /// A definition, or `None` for a prototype.
    fn function(&mut self) -> Result<Option<Function<'a>>> {
        let mut function = Function {
            line: self.line(),
            is_kernel: self.word()? == ".entry",
            results: self.parameters()?,
            name: self.word()?,
            parameters: self.parameters()?,
            ..Function::default()
        };
        while !self.eat("{") {
            match self.peek() {
                ";" => {
                    self.at += 1;
                    return Ok(None);
                }
                ".maxntid" => {
                    let extent = self.extent()?.into_iter();
                    function.max_threads = Some(extent.fold(1, u32::saturating_mul));
                }
                ".reqntid" => function.required_block = Some(self.extent()?),
                ".minnctapersm" | ".maxnreg" => self.at += 2,
                ".noreturn" => self.at += 1,
                ".pragma" => self.skip_through(";"),
                _ => return Err(self.unexpected("a function body")),
            }
        }
        function.body = self.scope()?;
        Ok(Some(function))
    }

    /// A directive and its one to three lengths.
    fn extent(&mut self) -> Result<[u32; 3]> {
        self.at += 1;
        let mut extent = [self.count()? as u32, 1, 1];
        for length in &mut extent[1..] {
            if self.eat(",") {
                *length = self.count()? as u32;
            }
        }
        Ok(extent)
    }

    fn parameters(&mut self) -> Result<Vec<Variable<'a>>> {
        if !self.eat("(") {
            return Ok(Vec::new());
        }
        self.list(")", |parser| {
            let element = parser.element()?;
            parser.variable(element)
        })
    }

    fn declaration(&mut self) -> Result<Vec<Variable<'a>>> {
        let element = self.element()?;
        self.list(";", |parser| parser.variable(element.clone()))
    }

    /// The directives that open a declaration, as a nameless variable of one element.
    fn element(&mut self) -> Result<Variable<'a>> {
        let space = self.word()?;
        let (mut align, mut size, mut is_pointer) = (0, 1, false);
        let mut is_predicate = false;
        while self.peek().starts_with('.') {
            match self.word()? {
                // What follows `.ptr` describes the memory pointed to.
                ".ptr" => is_pointer = true,
                ".align" if is_pointer => self.at += 1,
                ".align" => align = self.count()?,
                ".global" | ".shared" | ".const" | ".local" => {}
                ".pred" => is_predicate = true,
                ".f16x2" | ".bf16x2" => size *= 4,
                other => {
                    let letters = other[1..].trim_end_matches(|c: char| c.is_ascii_digit());
                    size *= match (letters, other[1 + letters.len()..].parse::<usize>()) {
                        ("v", Ok(length @ 2..=8)) => length,
                        ("b" | "u" | "s" | "f" | "bf", Ok(bits @ 8..=128)) => bits / 8,
                        _ => return Err(invalid(self.line(), format!("unknown type {other}"))),
                    };
                }
            }
        }
        let align = align.max(size);
        Ok(Variable {
            name: "",
            space,
            align,
            size,
            family: None,
            is_predicate,
            initial: Vec::new(),
        })
    }

    fn variable(&mut self, mut variable: Variable<'a>) -> Result<Variable<'a>> {
        let element_size = variable.size;
        variable.name = self.word()?;
        if self.eat("<") {
            variable.family = Some(self.count()?);
            self.expect(">")?;
        }
        while self.eat("[") {
            variable.size *= if self.peek() == "]" { 0 } else { self.count()? };
            self.expect("]")?;
        }
        if self.eat("=") {
            let mut is_numeric = true;
            self.operand()?.leaves(&mut |value| {
                let bits = match *value {
                    Operand::Integer(bits) => bits,
                    Operand::Single(value) => value.to_bits().into(),
                    Operand::Double(value) if element_size == 4 => (value as f32).to_bits().into(),
                    Operand::Double(value) => value.to_bits(),
                    _ => return is_numeric = false,
                };
                variable.initial.extend(bits.to_le_bytes().iter().take(element_size));
            });
            if !is_numeric {
                return Err(invalid(self.line(), "only numbers can initialise a variable"));
            }
            variable.size = variable.size.max(variable.initial.len());
        }
        Ok(variable)
    }

    /// The statements up to a closing brace.
    fn scope(&mut self) -> Result<Vec<Statement<'a>>> {
        let mut body = Vec::new();
        while !self.eat("}") {
            match self.peek() {
                ";" => self.at += 1,
                ".loc" => self.skip_line(),
                ".pragma" => self.skip_through(";"),
                "{" => {
                    self.at += 1;
                    body.push(Statement::Scope(self.scope()?));
                }
                ".reg" | ".shared" | ".local" | ".param" => {
                    body.extend(self.declaration()?.into_iter().map(Statement::Declare));
                }
                _ => body.push(self.label_or_instruction()?),
            }
        }
        Ok(body)
    }

    fn label_or_instruction(&mut self) -> Result<Statement<'a>> {
        let line = self.line();
        let guard = self.eat("@").then(|| self.operand()).transpose()?;
        let word = self.word()?;
        Ok(if !self.eat(":") {
            let operands = self.list(";", Self::operand)?;
            Statement::Instruction(Instruction { line, guard, opcode: word, operands })
        } else if self.eat(".branchtargets") {
            Statement::Targets(word, self.list(";", Self::operand)?)
        } else {
            Statement::Label(word)
        })
    }

    fn operand(&mut self) -> Result<Operand<'a>> {
        let operand = if self.eat("{") {
            Operand::List(self.list("}", Self::operand)?)
        } else if self.eat("(") {
            Operand::List(self.list(")", Self::operand)?)
        } else if self.eat("!") {
            Operand::Not(Box::new(self.operand()?))
        } else if self.eat("[") {
            let base = self.leaf()?;
            let has_offset = self.eat("+") || self.peek() == "-";
            let offset = if has_offset { self.integer()? } else { 0 };
            self.expect("]")?;
            Operand::Address(Box::new(base), offset)
        } else {
            self.leaf()?
        };
        Ok(if self.eat("|") { Operand::Pair(vec![operand, self.leaf()?]) } else { operand })
    }

    fn leaf(&mut self) -> Result<Operand<'a>> {
        let negative = self.eat("-");
        if !negative && !self.peek().starts_with(|c: char| c.is_ascii_digit()) {
            return Ok(Operand::Name(self.word()?));
        }
        Ok(match self.take("a number", number)? {
            Operand::Integer(value) if negative => Operand::Integer(value.wrapping_neg()),
            Operand::Single(value) if negative => Operand::Single(-value),
            Operand::Double(value) if negative => Operand::Double(-value),
            number => number,
        })
    }

    fn integer(&mut self) -> Result<u64> {
        match self.leaf()? {
            Operand::Integer(value) => Ok(value),
            _ => Err(invalid(self.line(), "expected an integer")),
        }
    }

    fn count(&mut self) -> Result<usize> {
        self.take("a count", |text| text.parse::<u32>().ok()).map(|count| count as usize)
    }

    /// Items separated by commas, and the token that closes them.
    fn list<T>(&mut self, close: &str, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn word(&mut self) -> Result<&'a str> {
        self.take("a name", |text| text.starts_with(is_word).then_some(text))
    }

    fn expect(&mut self, wanted: &str) -> Result {
        self.take(wanted, |text| (text == wanted).then_some(()))
    }

    fn take<T>(&mut self, wanted: &str, read: impl Fn(&'a str) -> Option<T>) -> Result<T> {
        let value = read(self.peek()).ok_or_else(|| self.unexpected(wanted))?;
        self.at += 1;
        Ok(value)
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek() == text;
        self.at += usize::from(found);
        found
    }

    fn skip_line(&mut self) {
        let line = self.line();
        while !self.peek().is_empty() && self.line() == line {
            self.at += 1;
        }
    }

    fn skip_through(&mut self, close: &str) {
        while !self.peek().is_empty() && !self.eat(close) {
            self.at += 1;
        }
    }

    /// The next token, or "" at the end.
    fn peek(&self) -> &'a str {
        self.tokens.get(self.at).map_or("", |token| token.text)
    }

    fn line(&self) -> u32 {
        let token = self.tokens.get(self.at).or(self.tokens.last());
        token.map_or(1, |token| token.line)
    }

    fn unexpected(&self, wanted: &str) -> Error {
        invalid(self.line(), format!("expected {wanted}, found `{}`", self.peek()))
    }
}

fn number<'a>(text: &str) -> Option<Operand<'a>> {
    let text = text.trim_end_matches('U');
    let digits = |from: usize, radix| u64::from_str_radix(&text[from..], radix).ok();
    Some(match text.as_bytes() {
        [b'0', b'f' | b'F', ..] => Operand::Single(f32::from_bits(digits(2, 16)? as u32)),
        [b'0', b'd' | b'D', ..] => Operand::Double(f64::from_bits(digits(2, 16)?)),
        [b'0', b'x' | b'X', ..] => Operand::Integer(digits(2, 16)?),
        [b'0', b'b' | b'B', ..] => Operand::Integer(digits(2, 2)?),
        _ if text.contains('.') => Operand::Double(text.parse().ok()?),
        [b'0', ..] => Operand::Integer(digits(0, 8)?),
        _ => Operand::Integer(digits(0, 10)?),
    })
}
