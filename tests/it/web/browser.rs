//! The pages in a real browser.

use serde_json::json;

use crate::harness::{Browser, Server};

const MARKUP: &str = "<img src=x onerror=\"document.title='ran'\">";

#[tokio::test]
async fn a_reviewer_signs_in_and_reviews_by_keyboard_and_coverage_moves() {
    let (server, browser) = (Server::start().await, Browser::start().await);
    let keys = [MARKUP.to_owned(), "long-".repeat(2) + &"k".repeat(190)];
    server.agent().post("/v1/deliverables", json!(keys.map(|key| json!({"key": key})))).await.expect(201);

    browser.open(&server.url).await;
    browser.tab_to("[name=token]").await;
    browser.press(&(server.reviewer().token.unwrap() + Browser::ENTER)).await;
    browser.sees("Somebody else checked 0 of 2").await;
    assert_eq!(browser.eval("document.cookie").await, "");
    assert_ne!(browser.eval("getComputedStyle(document.body).margin").await, "8px", "the stylesheet is refused");
    browser.press(Browser::TAB).await;
    assert_eq!(browser.eval("document.activeElement.innerText").await, "Skip to content");

    browser.tab_to("nav [href='/ui/queue']").await;
    browser.press(Browser::ENTER).await;
    browser.sees(MARKUP).await;
    browser.tab_to("tbody a[href*=onerror]").await;
    browser.press(Browser::ENTER).await;
    browser.sees("Record the review").await;
    browser.tab_to("[name=outcome]").await;
    let (tab, enter) = (Browser::TAB, Browser::ENTER);
    browser.press(&format!(" {tab}Reads well. {MARKUP}{tab}{enter}")).await;
    browser.sees("The review is recorded").await;

    let query = serde_urlencoded::to_string([("key", MARKUP)]).unwrap();
    browser.open(&format!("{}/ui/deliverable?{query}", server.url)).await;
    browser.sees(&format!("Reads well. {MARKUP}")).await;
    assert_eq!(browser.eval("document.querySelectorAll('main img').length").await, 0);
    assert_eq!(browser.eval("document.title").await, format!("{MARKUP} · Proctor"));

    browser.resize(375, 700).await;
    for page in [&format!("deliverable?key=long-long-{}", "k".repeat(190)), "queue", "weekly", "trials", "coverage"] {
        browser.open(&format!("{}/ui/{page}", server.url)).await;
        let fits = "document.documentElement.scrollWidth <= document.documentElement.clientWidth";
        assert_eq!(browser.eval(fits).await, true, "{page} is wider than a phone");
    }
    browser.sees("Somebody else checked 1 of 2").await;
    assert_eq!(server.reviewer().get("/v1/coverage").await.expect(200)["loose"], 1);
}
