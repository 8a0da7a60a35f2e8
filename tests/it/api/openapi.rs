//! The OpenAPI document says what the server does. `make test-api` checks all of it with generated requests.

use proctor::domain::{ledger::webhook::WebhookEvent, verdict::Class};
use serde_json::{Value, json};

use crate::harness::Server;

/// Every value that has this key, at any depth.
fn under<'a>(key: &str, value: &'a Value) -> Vec<&'a Value> {
    match value {
        Value::Object(fields) => {
            fields.get(key).into_iter().chain(fields.values().flat_map(|inner| under(key, inner))).collect()
        }
        Value::Array(items) => items.iter().flat_map(|inner| under(key, inner)).collect(),
        _ => Vec::new(),
    }
}

#[tokio::test]
async fn the_document_spells_words_as_replies_do_and_its_references_resolve() {
    let server = Server::start().await;
    let document = server.with_token(None).get("/openapi.json").await.expect(200);
    let schemas = &document["components"]["schemas"];
    assert_eq!(schemas["Class"]["enum"], json!(Class::ALL));
    assert_eq!(schemas["WebhookEvent"]["enum"], json!(WebhookEvent::ALL));
    for word in under("enum", &document).into_iter().filter_map(Value::as_array).flatten() {
        assert!(!word.as_str().unwrap().starts_with(char::is_uppercase), "{word} is the name of a Rust variant");
    }
    for (path, methods) in document["paths"].as_object().unwrap().iter().filter(|(path, _)| path.starts_with("/v1/")) {
        for (method, operation) in methods.as_object().unwrap() {
            assert_eq!(operation["security"], json!([{"token": []}]), "{method} {path}");
            assert!(operation["responses"]["default"].is_object(), "{method} {path} documents no refusal");
        }
    }
    for reference in under("$ref", &document) {
        assert!(document.pointer(&reference.as_str().unwrap()[1..]).is_some(), "{reference} is not in the document");
    }
}
