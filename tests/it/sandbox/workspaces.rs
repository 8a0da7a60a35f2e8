//! A large workspace is in place before its trial, and stays between runs only if they leave it alone.

use std::time::Duration;

use proctor::domain::Tree;
use serde_json::Value;

use super::support::{Rig, eventually, job, log};
use crate::harness::{Server, docker, fixtures::*, outcome};

#[tokio::test]
async fn each_run_gets_exactly_its_tree_whatever_the_last_did_to_the_files_in_place() {
    let rig = Rig::new().await;
    let workspace = [("a/kept", "kept\n"), ("a/edited", "old\n"), ("b/c/deleted", ""), ("d", "")];
    let submitted = [("a/kept", "kept\n"), ("a/edited", "new\n"), ("d/added", "added\n")];
    let workspace = Tree::of(&workspace);
    let mut container = rig.sandbox.start(&rig.spec, "t", Duration::ZERO).await.unwrap();

    let look = "stat -c %i a/kept; find . -mindepth 1 -printf '%p %m %n\\n' | sort; cat a/* d/*";
    let tree = "./a 755 2\n./a/edited 644 1\n./a/kept 644 1\n./d 755 2\n./d/added 644 1\nnew\nkept\nadded";
    // The read maps the page, so that the write after it changes none of the file's times.
    let maps = "python -c 'import mmap; f = open(\"a/kept\", \"r+b\"); m = mmap.mmap(f.fileno(), 0); m[0] = m[1]'";
    let (mut last_inode, mut should_stay) = (String::new(), false);
    for (deed, stays) in [
        ("echo >> a/edited; mkdir a/new; touch a/new/file left; chmod 0 a", true),
        (maps, false),
        ("true", true),
        ("chmod 0 .", false),
        ("chmod 600 a/kept", false),
        ("ln a/kept a/twin", false),
        ("mv a moved; ln -s moved a", false),
        ("rm a/kept; mkfifo a/kept", false),
        ("true", true),
    ] {
        container.lay(&workspace).await;
        let job = job(&format!("{look}; {deed}"), &submitted);
        let said = log(&container.run(&job, "t").await.unwrap());
        let (inode, rest) = said.split_once('\n').unwrap();
        assert_eq!((rest, inode == last_inode), (tree, should_stay), "before {deed}");
        (last_inode, should_stay) = (inode.to_owned(), stays);
        assert!(container.reset().await);
    }
    drop(container);
    rig.finish().await;
}

#[tokio::test]
async fn the_pool_lays_the_workspace_of_a_task_in_use_and_nothing_hidden() {
    let server = Server::builder().flags("--pool-size 1 --trials-per-container 1").start().await;
    let task = leap("large").keys("isolation = 'separate'");
    server.seal(&(0..300).fold(task, |task, n| task.file(&format!("workspace/data/part_{n}.py"), "WORD = 1\n"))).await;
    let holds_it = |id: &String| {
        let listing = docker(&["exec", "--user=65534", id, "ls", "/workspace"]);
        listing.is_ok_and(|names| names == ["data", "leap.py"])
    };
    assert_eq!(outcome(&server.agent().submit("large", &leap_wrong()).await), "strict fail tests_failed");
    eventually("a container waits with the workspace", async || server.containers().iter().any(holds_it)).await;

    let checks = "from data import added, part_1, part_2\n\
        assert (added.WORD, part_1.WORD, part_2.WORD) == (3, 1, 2) and not os.path.exists('data/part_0.py')";
    let edits = leap_fix_after(checks).and("data/part_0.py", Value::Null).and("data/part_2.py", "WORD = 2\n");
    let trial = server.agent().submit("large", &edits.and("data/added.py", "WORD = 3\n")).await;
    assert_eq!(outcome(&trial), "strict pass");
}
