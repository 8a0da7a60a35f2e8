//! Every SQL statement of the store fits the migrated schema. They are found in the source, so none is listed here.

use std::collections::BTreeMap;

use proctor::{
    domain::{
        TrialId,
        ledger::Count,
        syntax::{Syntax, line, lineage, walk},
        task::Slice,
        verdict::Outcome,
    },
    store::{AnnotationLimit, Grouping, Selection, Store, TrialDetail, TrialQuery, migrate},
};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection, SqlSafeStr};

use crate::{architecture::sources, harness::Database};

/// Where statements are put together from values that only a run has. The second test runs those, except for the ones
/// of `db/`, which every migration, backup and restore runs.
const COMPOSED_IN: &[&str] = &[
    "coverage/",
    "db/",
    "gates/generations.rs",
    "ledger/fact_rows.rs",
    "ops/collection.rs",
    "trials/annotations.rs",
    "trials/lists.rs",
];

struct Literal {
    file: String,
    line: u32,
    text: String,
    /// The constant that it is the value of.
    name: Option<String>,
    /// Whether it is in a `format!`.
    is_template: bool,
    /// Whether its function has a query builder, to which more is pushed.
    is_built_on: bool,
}

fn literals() -> Vec<Literal> {
    let mut found = Vec::new();
    for (path, file) in sources("service/store").iter() {
        let syntax = Syntax::parse(path.as_str(), str::from_utf8(file.content()).unwrap()).unwrap();
        for node in walk(syntax.root(), |node| node.kind() != "mod_item") {
            let source = syntax.text(node);
            let text = match node.kind() {
                "string_literal" => source[1..source.len() - 1].replace("\\\n", "").replace("\\\"", "\""),
                "raw_string_literal" => syntax.text(node.named_child(0).unwrap()).to_owned(),
                _ => continue,
            };
            let outer = |kind| lineage(node).find(|outer| outer.kind() == kind);
            found.push(Literal {
                file: path.to_string(),
                line: line(node),
                text,
                name: node
                    .parent()
                    .filter(|item| item.kind() == "const_item")
                    .map(|item| syntax.field(item, "name").into()),
                is_template: outer("macro_invocation").is_some_and(|call| syntax.field(call, "macro") == "format"),
                is_built_on: outer("function_item")
                    .is_some_and(|function| syntax.text(function).contains(".push_bind("))
                    || outer("call_expression").is_some_and(|call| syntax.field(call, "function").ends_with("::new")),
            });
        }
    }
    found
}

/// The literal with the constants that it names filled in, and whether nothing else was left to fill.
fn filled(literal: &Literal, all: &[Literal]) -> (String, bool) {
    if !literal.is_template {
        return (literal.text.clone(), true);
    }
    let template = literal.text.replace("{{", "\u{1}").replace("}}", "\u{2}");
    let mut pieces = template.split('{');
    let (mut text, mut is_whole) = (pieces.next().unwrap().to_owned(), true);
    for (name, rest) in pieces.map(|piece| piece.split_once('}').unwrap()) {
        let constants = all.iter().filter(|other| other.name.as_deref() == Some(name));
        let nearest = constants.max_by_key(|constant| constant.file == literal.file);
        is_whole &= nearest.is_some();
        text.extend([nearest.map_or("?", |constant| &constant.text), rest]);
    }
    (text.replace('\u{1}', "{").replace('\u{2}', "}"), is_whole)
}

#[tokio::test]
async fn every_statement_in_the_source_can_be_prepared() {
    let database = Database::for_a_server().await;
    migrate(&database.url, None).await.unwrap();
    let mut connection = PgConnection::connect(&database.url).await.unwrap();
    let (all, mut prepared, mut faults) = (literals(), 0, BTreeMap::new());
    // A constant that a template names is checked as part of that template.
    let is_part = |name: &String| all.iter().any(|other| other.text.contains(&format!("{{{name}}}")));
    for literal in all.iter().filter(|literal| !literal.name.as_ref().is_some_and(is_part)) {
        let (sql, is_whole) = filled(literal, &all);
        let verb = sql.split_whitespace().next().unwrap_or_default();
        if !["SELECT", "INSERT", "UPDATE", "DELETE", "WITH"].contains(&verb) {
            continue;
        }
        let place = format!("{}:{}", literal.file, literal.line);
        if is_whole && !literal.is_built_on {
            prepared += 1;
            if let Err(error) = connection.prepare(AssertSqlSafe(sql).into_sql_str()).await {
                faults.insert(place, error.to_string());
            }
        } else if !COMPOSED_IN.iter().any(|known| literal.file.starts_with(known)) {
            faults.insert(place, "it is put together at run time: run it in the test below".to_owned());
        }
    }
    assert!(faults.is_empty(), "a parameter whose type PostgreSQL cannot infer needs a cast: {faults:#?}");
    assert!(prepared > 100, "only {prepared} statements were found");
}

#[tokio::test]
async fn statements_that_are_put_together_run_in_each_of_their_forms() {
    let database = Database::for_a_server().await;
    let store = Store::open(&database.url).await.unwrap();
    let (now, some) = (store.now().await.unwrap(), || Some("x".to_owned()));

    let labels = [("a".to_owned(), some()), ("b".to_owned(), None)].into();
    let narrow = Selection { key: some(), agent: some(), kind: some(), repo: some(), labels, ..Selection::all(now) };
    for selection in [Selection::all(now), narrow.within((now.at, now.at))] {
        let groupings =
            [Grouping::Agent, Grouping::Kind, Grouping::Repo, Grouping::Week, Grouping::Label("a".to_owned())];
        for grouping in groupings.iter().map(Some).chain([None]) {
            assert!(store.count(&selection, grouping, chrono_tz::UTC).await.unwrap().is_empty());
        }
        for (count, after) in Count::ALL.iter().zip([None, Some(1)].into_iter().cycle()) {
            assert!(store.page_of_standings(&selection, *count, after, 1).await.unwrap().is_empty());
        }
    }
    assert!(store.count_trials(now.at, now.at, now).await.unwrap().is_empty());

    let limit = AnnotationLimit { count: 1, bytes: 1 };
    let slice = Some(Slice::Seen);
    let narrow =
        TrialQuery { principal: some(), task: some(), deliverable: some(), outcome: None, slice, before: Some(1) };
    for query in [TrialQuery::default(), TrialQuery { outcome: Some(Outcome::Pass), ..narrow.clone() }, narrow] {
        for detail in [TrialDetail::Summary, TrialDetail::Whole { annotated_by: Some("x"), annotations: limit }] {
            assert!(store.trials(&query, detail, 1).await.unwrap().items.is_empty());
        }
    }
    assert!(store.latest_annotations(TrialId::generate(), None, limit).await.unwrap().is_empty());
    assert!(store.generations("x").await.unwrap().is_empty());
    assert!(store.snapshot().await.unwrap().altered_rows().await.unwrap().is_empty());
    store.collect_garbage().await.unwrap();
}
