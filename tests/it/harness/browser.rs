//! Headless Chromium, driven over WebDriver.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::eventually;

/// Dropping it ends the driver and the browser.
pub struct Browser {
    driver: Child,
    http: reqwest::Client,
    url: String,
    _folder: TempDir,
}

impl Browser {
    pub const TAB: &str = "\u{e004}";
    pub const ENTER: &str = "\u{e007}";

    pub async fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let mut command = Command::new("chromedriver");
        command.arg("--port=0").env("TMPDIR", folder.path()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut driver = command.spawn().expect("chromedriver is missing; `make test` installs it");
        let mut printed = BufReader::new(driver.stdout.as_mut().unwrap()).lines().map_while(Result::ok);
        let port = printed.find_map(|line| Some(line.split_once("successfully on port ")?.1.replace('.', "")));
        let url = format!("http://127.0.0.1:{}/session", port.expect("chromedriver did not start"));
        let http = proctor::http_client::plain_builder().no_proxy().build().unwrap();
        let mut browser = Self { driver, http, url, _folder: folder };
        let args = [
            "--headless",
            // Chromium's sandbox refuses to run as root.
            "--no-sandbox",
            // On a pipe, the browser ends with its driver, even when the test is killed.
            "--remote-debugging-pipe",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ];
        let wanted = json!({"capabilities": {"alwaysMatch": {"goog:chromeOptions": {"args": args}}}});
        let session = browser.post("", wanted).await;
        browser.url = format!("{}/{}", browser.url, session["sessionId"].as_str().unwrap());
        browser
    }

    pub async fn open(&self, url: &str) {
        self.post("/url", json!({"url": url})).await;
    }

    /// Types into whatever has the focus.
    pub async fn press(&self, keys: &str) {
        let strokes = keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        let keyboard = json!({"type": "key", "id": "keyboard", "actions": strokes.collect::<Vec<_>>()});
        self.post("/actions", json!({"actions": [keyboard]})).await;
    }

    /// Presses Tab until the focus is on an element that matches the selector.
    pub async fn tab_to(&self, selector: &str) {
        for _ in 0..40 {
            if self.eval(&format!("document.activeElement.matches({})", json!(selector))).await == true {
                return;
            }
            self.press(Self::TAB).await;
        }
        panic!("the keyboard does not reach {selector}");
    }

    /// Waits for a page that shows the text.
    pub async fn sees(&self, text: &str) {
        let shown = format!("document.readyState == 'complete' && document.body.innerText.includes({})", json!(text));
        eventually(&format!("the page shows {text:?}"), async || self.eval(&shown).await == true).await;
    }

    pub async fn resize(&self, width: u32, height: u32) {
        let params = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.post("/goog/cdp/execute", json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": params})).await;
    }

    pub async fn eval(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({"script": format!("return {expression}"), "args": []})).await
    }

    async fn post(&self, path: &str, body: Value) -> Value {
        let response = self.http.post(format!("{}{path}", self.url)).json(&body).send().await.unwrap();
        let (status, mut reply) = (response.status(), response.json::<Value>().await.unwrap());
        assert!(status.is_success(), "{path}: {reply}");
        reply["value"].take()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.driver.kill();
        let _ = self.driver.wait();
    }
}
