//! APPS and TACO, whose `input_output` has `inputs`, `outputs` and perhaps `fn_name`. Other sets copy that shape.

use super::{Case, Problem, items, live_code_bench, nested, text};
use crate::{
    domain::{InvalidInput, invalid},
    verifier::cases::datum::Datum,
};

/// Solutions are read only if they are wanted, since they are most of a row.
pub(super) fn problem(row: &Datum, wants_solutions: bool) -> Result<Problem, InvalidInput> {
    let inner = nested(row, "input_output")?;
    let tests = match (row.get("input_output"), row.get("inputs")) {
        (Some(_), _) => &inner,
        (None, Some(_)) => row,
        (None, None) => {
            return Err("it has none of `input_output`, `inputs`, `public_tests` and `public_test_cases`".into());
        }
    };
    let (inputs, outputs) = (items(tests.get("inputs"), "inputs")?, items(tests.get("outputs"), "outputs")?);
    if inputs.len() != outputs.len() {
        return Err(invalid!("it has {} inputs but {} outputs", inputs.len(), outputs.len()));
    }
    let function = text(tests, "fn_name").or(text(row, "fn_name")).map(str::to_owned);
    // Some sources wrap every result in a list. The harness takes both forms, even where only some look wrapped.
    let may_be_wrapped = outputs.iter().all(|output| matches!(output, Datum::List(one) if one.len() == 1));
    let case = |(number, (input, output)): (usize, _)| {
        let case = match function {
            Some(_) => call(input, output, may_be_wrapped),
            None => lines(input).and_then(|stdin| Ok(Case::Run { stdin, stdout: lines(output)? })),
        };
        case.map_err(|cause| invalid!("case {number}: {cause}"))
    };
    let cases = (1..).zip(inputs.iter().zip(outputs)).map(case).collect::<Result<_, _>>()?;
    let solutions = if wants_solutions { nested(row, "solutions")? } else { Datum::Null };
    let sources = items(Some(&solutions), "solutions")?.iter().filter_map(Datum::text);
    Ok(Problem { function, cases, solutions: sources.map(|source| ("python", source.to_owned())).collect() })
}

/// Text, which may be given as a list of its lines.
fn lines(value: &Datum) -> Result<String, InvalidInput> {
    let found = match value {
        Datum::List(lines) => lines.iter().map(Datum::text).collect::<Option<Vec<_>>>().map(|lines| lines.join("\n")),
        other => other.text().map(str::to_owned),
    };
    found.ok_or_else(|| "with no `fn_name`, inputs and outputs must be text or lists of lines".into())
}

fn call(input: &Datum, output: &Datum, may_be_wrapped: bool) -> Result<Case, InvalidInput> {
    let args = match (input, output) {
        (Datum::Text(input), Datum::Text(output)) => return live_code_bench::call(input, output),
        (Datum::List(args), _) => args.clone(),
        _ => return Err("with `fn_name`, an input must be a list of arguments".into()),
    };
    if let Some(Datum::Map(fields)) = args.first()
        && !fields.is_empty()
        && fields.iter().all(|(key, _)| key.parse::<i64>().is_ok())
    {
        return Err("its argument is a dict with integer keys, which JSON cannot carry".into());
    }
    let results = match output {
        Datum::List(only) if may_be_wrapped => [&only[..], std::slice::from_ref(output)].concat(),
        _ => vec![output.clone()],
    };
    Ok(Case::Call { args, results })
}
