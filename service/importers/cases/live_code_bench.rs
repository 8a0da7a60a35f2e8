//! LiveCodeBench's code generation problems.

use std::io::Read;

use flate2::read::ZlibDecoder;

use super::{Case, Problem, items, nested, pickle, text};
use crate::{
    domain::{InvalidInput, invalid, submission::decode_base64},
    verifier::cases::datum::Datum,
};

pub(super) const TESTS: [&str; 2] = ["public_test_cases", "private_test_cases"];
const MAX_UNPACKED_BYTES: u64 = 1 << 30;

pub(super) fn problem(row: &Datum) -> Result<Problem, InvalidInput> {
    let function = text(&nested(row, "metadata")?, "func_name").map(str::to_owned);
    let mut cases = Vec::new();
    for key in TESTS {
        let tests = match text(row, key).filter(|packed| !packed.trim_start().starts_with('[')) {
            Some(packed) => unpacked(packed).map_err(|cause| invalid!("`{key}`: {cause}"))?,
            None => nested(row, key)?,
        };
        for test in items(Some(&tests), key)? {
            let field =
                |name| test.get(name).and_then(Datum::text).ok_or(invalid!("a test of `{key}` has no `{name}`"));
            let (input, output) = (field("input")?, field("output")?);
            cases.push(match function {
                Some(_) => call(input, output).map_err(|cause| invalid!("case {}: {cause}", cases.len() + 1))?,
                None => Case::Run { stdin: input.to_owned(), stdout: output.to_owned() },
            });
        }
    }
    Ok(Problem { function, cases, solutions: Vec::new() })
}

/// Each line of `input` is an argument in JSON, and `output` is the result in JSON.
pub(super) fn call(input: &str, output: &str) -> Result<Case, InvalidInput> {
    let args = input.lines().filter(|line| !line.trim().is_empty()).map(Datum::parse).collect::<Result<_, _>>();
    let args = args.map_err(|cause| invalid!("an argument is not JSON: {cause}"))?;
    let result = Datum::parse(output).map_err(|cause| invalid!("its output is not JSON: {cause}"))?;
    Ok(Case::Call { args, results: vec![result] })
}

/// Private tests are JSON text that was pickled, compressed with zlib, and written in base64.
fn unpacked(packed: &str) -> Result<Datum, InvalidInput> {
    let compressed = decode_base64(packed).ok_or("it is neither a JSON list nor base64")?;
    let mut pickled = Vec::new();
    let read = ZlibDecoder::new(&compressed[..]).take(MAX_UNPACKED_BYTES + 1).read_to_end(&mut pickled);
    if read.map_err(|error| invalid!("its zlib data is corrupt ({error})"))? as u64 > MAX_UNPACKED_BYTES {
        return Err("it unpacks to more than 1 GiB".into());
    }
    Datum::parse(pickle::string(&pickled).ok_or("its pickle is not one plain string, and no other is read")?)
}
