//! A trial's time and the server's memory at the usual size of a tree, a patch and a suite, and at ten times that.

use crate::{
    harness::{Server, Submission, TaskFolder, archive, fixtures::*, outcome, patch, tar_gz},
    memory::peak_mb,
    timing::{Times, milliseconds, report},
};

const ROUNDS: usize = 3;

/// A task of some size, and a right submission that differs with each round.
type Shape = fn(size: usize, round: usize) -> (TaskFolder, Submission);

fn tree(files: usize, round: usize) -> (TaskFolder, Submission) {
    let mut all: Vec<_> =
        (0..files).map(|n| (format!("data/{}/{n}.txt", n / 50), format!("{n:>63}\n").repeat(64))).collect();
    let task = all.iter().fold(leap("sized"), |task, (path, text)| task.file(&format!("workspace/{path}"), text));
    all.push(("leap.py".to_owned(), format!("{LEAP_FIX}# {round}\n")));
    (task, archive(tar_gz(all)))
}

/// Every hunk names a line that is three off, so each must be searched for.
fn hunks(count: usize, round: usize) -> (TaskFolder, Submission) {
    let notes: String = (0..count * 10).map(|n| format!("line {n}\n")).collect();
    let mut diff = "--- a/leap.py\n+++ b/leap.py\n@@ -1,3 +1,3 @@\n def is_leap(year):\n-    leap = year % 4 == 0\n\
        +    leap = year % (400 if year % 100 == 0 else 4) == 0\n     return leap\n--- a/notes.txt\n+++ b/notes.txt\n"
        .to_owned();
    for n in (0..count).map(|hunk| hunk * 10 + 5) {
        let (before, after, stated) = (n - 1, n + 1, n - 3);
        diff += &format!("@@ -{stated},3 +{stated},3 @@\n line {before}\n-line {n}\n+round {round}\n line {after}\n");
    }
    (leap("sized").file("workspace/notes.txt", notes), patch(diff))
}

fn tests(count: usize, round: usize) -> (TaskFolder, Submission) {
    let cases = (0..count).map(|n| format!("def test_{n}():\n    assert is_leap({})\n", n * 400));
    let suite = format!("from leap import is_leap\n{}", cases.collect::<String>());
    (leap("sized").file("hidden/test_many.py", suite), leap_source(&format!("{LEAP_FIX}# {round}\n")))
}

/// The median milliseconds to a verdict, and the megabytes that the trials add to a fresh server's peak.
async fn measure(shape: Shape, size: usize) -> [f64; 2] {
    let mut server = Server::start().await;
    server.seal(&shape(size, 0).0).await;
    server.stop().await;
    server.start_again().await;
    let (agent, idle, mut times) = (server.agent(), peak_mb(&server), Vec::new());
    for round in 0..ROUNDS {
        let submission = shape(size, round).1;
        let trial = async { assert_eq!(outcome(&agent.submit("sized", &submission).await), "strict pass") };
        times.push(milliseconds(trial).await);
    }
    [Times::of(times).median(), peak_mb(&server) - idle]
}

pub async fn run() {
    let shapes: [(&str, Shape, usize); 3] = [("files", tree, 1000), ("hunks", hunks, 200), ("tests", tests, 200)];
    for (name, shape, size) in shapes {
        let (usual, tenfold) = (measure(shape, size).await, measure(shape, size * 10).await);
        for (n, (what, unit)) in [("time", "ms"), ("added memory", "MB")].into_iter().enumerate() {
            let growth = tenfold[n] / usual[n];
            report(&format!("{what} with {size} {name}"), usual[n], unit, None);
            report(&format!("{what} with {} {name}", size * 10), tenfold[n], unit, None);
            report(&format!("growth of {what} with {name}"), growth, "times", Some(("at most 10", growth <= 10.0)));
        }
    }
}
