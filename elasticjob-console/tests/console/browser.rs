//! Headless Chromium, driven through WebDriver.

use std::process::Command;

use base64::{Engine, prelude::BASE64_STANDARD};
use elasticjob_tests::{Port, Process, wait_for, wait_until};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::http::Site;

const FLAGS: &[&str] = &[
    "--headless",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--hide-scrollbars",
    "--no-first-run",
    // Chromium ends with its driver.
    "--remote-debugging-pipe",
    // It reaches nothing but loopback.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

pub struct Browser {
    session: Site,
    _driver: (Process, Port, TempDir),
}

impl Browser {
    pub fn start() -> Self {
        let (port, profile) = (Port::reserve(), TempDir::new().unwrap());
        let mut command = Command::new("chromedriver");
        let driver =
            Process::spawn("chromedriver", command.arg(format!("--port={}", port.number())));
        driver.wait_for_log("started successfully");
        let mut flags: Vec<_> = FLAGS.iter().map(ToString::to_string).collect();
        flags.push(format!("--user-data-dir={}", profile.path().display()));
        // Chromium's sandbox does not start as root.
        flags.extend(rustix::process::geteuid().is_root().then(|| "--no-sandbox".to_owned()));
        let wanted = json!({
            "goog:chromeOptions": { "args": flags },
            "goog:loggingPrefs": { "browser": "ALL" },
        });
        let sessions = Site::new(format!("http://{}/session", port.address()));
        let reply =
            sessions.post("", json!({ "capabilities": { "alwaysMatch": wanted } })).json(200);
        let id = reply["value"]["sessionId"].as_str().unwrap();
        let session = Site::new(format!("{}/{id}", sessions.base));
        let browser = Self { session, _driver: (driver, port, profile) };
        browser.resize(1280, 900);
        browser
    }

    fn try_call(&self, path: &str, body: Value) -> Option<Value> {
        let reply = self.session.post(path, body);
        (reply.status == 200).then(|| reply.json(200)["value"].take())
    }

    #[track_caller]
    fn call(&self, path: &str, body: Value) -> Value {
        self.session.post(path, body).json(200)["value"].take()
    }

    fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.call("/goog/cdp/execute", json!({ "cmd": command, "params": parameters }))
    }

    pub fn open(&self, url: &str) {
        self.call("/url", json!({ "url": url }));
    }

    pub fn resize(&self, width: u64, height: u64) {
        let screen =
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.devtools("Emulation.setDeviceMetricsOverride", screen);
    }

    pub fn prefer(&self, scheme: &str) {
        let feature = json!({ "name": "prefers-color-scheme", "value": scheme });
        self.devtools("Emulation.setEmulatedMedia", json!({ "features": [feature] }));
    }

    pub fn screenshot(&self) -> Vec<u8> {
        let shot = self.devtools("Page.captureScreenshot", json!({}));
        BASE64_STANDARD.decode(shot["data"].as_str().unwrap()).unwrap()
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        self.call("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    /// No script has failed, and the content security policy has blocked nothing.
    #[track_caller]
    pub fn assert_no_errors(&self) {
        let log = self.call("/se/log", json!({ "type": "browser" }));
        let is_error = |entry: &Value| entry["level"] == "SEVERE" && entry["source"] != "network";
        assert!(!log.as_array().unwrap().iter().any(is_error), "{log:#}");
    }

    /// The text of each element that matches. There is none while a page loads.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let script = "return [...document.querySelectorAll(arguments[0])].map(e => e.innerText)";
        let texts = self.try_call("/execute/sync", json!({ "script": script, "args": [selector] }));
        texts.map(|texts| serde_json::from_value(texts).unwrap()).unwrap_or_default()
    }

    #[track_caller]
    pub fn wait_for_text(&self, selector: &str, text: &str) -> String {
        wait_for(&format!("{text:?} in {selector}"), || {
            self.texts(selector).into_iter().find(|shown| shown.contains(text))
        })
    }

    #[track_caller]
    pub fn wait_for_count(&self, selector: &str, count: usize) {
        wait_until(&format!("{count} of {selector}"), || self.texts(selector).len() == count);
    }

    /// A live page can replace an element between finding and using it, so this tries again.
    #[track_caller]
    fn use_element(&self, selector: &str, text: &str, act: impl Fn(&str) -> Option<Value>) {
        let script = "return [...document.querySelectorAll(arguments[0])]\
                      .find(e => e.textContent.includes(arguments[1]))";
        wait_until(&format!("{selector} with {text:?}"), || {
            let found = self
                .try_call("/execute/sync", json!({ "script": script, "args": [selector, text] }));
            let id = found.as_ref().and_then(|found| found.as_object()?.values().next()?.as_str());
            id.and_then(|id| act(&format!("/element/{id}"))).is_some()
        });
    }

    #[track_caller]
    pub fn click(&self, selector: &str, text: &str) {
        self.use_element(selector, text, |element| {
            self.try_call(&format!("{element}/click"), json!({}))
        });
    }

    #[track_caller]
    pub fn fill(&self, name: &str, text: &str) {
        self.use_element(&format!("[name='{name}']"), "", |element| {
            self.try_call(&format!("{element}/clear"), json!({}))?;
            self.try_call(&format!("{element}/value"), json!({ "text": text }))
        });
    }

    /// By keyboard, since the driver's click on an option sends no input event.
    #[track_caller]
    pub fn choose(&self, name: &str, label: &str) {
        self.use_element(&format!("select[name='{name}']"), label, |element| {
            self.try_call(&format!("{element}/value"), json!({ "text": label }))
        });
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- the page says:\n{}", self.texts("body").concat());
        }
        _ = self.session.send("DELETE", "", "");
    }
}
