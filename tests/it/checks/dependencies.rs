//! Which image a check runs in.

use serde_json::{Value, json};

use super::{REWORD_TOTAL, Repo, SHOP, SHOP_TESTS, report};
use crate::harness::Server;

/// Stands for pip: each line of the list becomes an installed module, and so does whatever `poison` names.
const INSTALL: &str = "for name in $(cat requirements.txt poison 2>/dev/null); do \
    test $name != absent && touch $(python3 -c 'import site; print(site.getsitepackages()[0])')/$name.py || exit 1; done";

fn image(trial: &Value) -> &Value {
    &trial["verdict"]["provenance"]["image_id"]
}

#[tokio::test]
async fn an_image_follows_the_files_that_declare_dependencies_and_no_others() {
    let repo =
        Repo::new("shop", &[("shop.py", SHOP), ("tests/test_shop.py", SHOP_TESTS), ("requirements.txt", "first\n")]);
    let server = Server::reusing().await;
    repo.enrol(&server, &["--setup", &INSTALL.replace("poison", "pois*n")]).await;
    let check = async |edits: &[_]| repo.check(&server, &repo.branch("Change", edits), &[]).await;
    let (add, import) =
        (("requirements.txt", "first\n", "first\nsecond\n"), ("shop.py", "RATE", "import second\nRATE"));

    repo.edit(&[add, import]);
    let own = repo.check_as(&server, "agent", &["--base", "main"]).await;
    report(&own, "build_failed");
    assert!(own["verdict"]["detail"].as_str().unwrap().contains("ran with the base's"), "{own:#}");
    repo.git(&["restore", "."]);

    let poisoned = check(&[add, ("poison", "", "third\n"), ("shop.py", "RATE", "import third\nRATE")]).await;
    assert!(report(&poisoned, "build_failed")["build_errors"][0].as_str().unwrap().contains("third"));
    let used = check(&[add, import, REWORD_TOTAL]).await;
    report(&used, "pass");
    assert!(image(&used) == image(&poisoned) && image(&used) != image(&own));

    assert_eq!(report(&check(&[add]).await, "pass")["lines"]["reached_by_build"], true);
    let missing = check(&[("requirements.txt", "first", "absent")]).await;
    assert!(report(&missing, "build_failed")["build_errors"][0].as_str().unwrap().contains("exited with status 1"));

    let counts = "SELECT (SELECT count(*) FROM repo_images), (SELECT count(*) FROM repo_bases), (SELECT count(*) FROM repo_surveys)";
    let counts: (i64, i64, i64) = sqlx::query_as(counts).fetch_one(&mut server.sql().await).await.unwrap();
    assert_eq!(json!(counts), json!([2, 1, 2]), "two images, and one base with its survey and its altered tests");
}
