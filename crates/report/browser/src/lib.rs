//! Headless Chromium, driven by the DevTools protocol over a pair of pipes.
//!
//! The executable is `chromium` on the path, or `$REHEAT_CHROMIUM`.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

/// Chromium takes commands on descriptor 3 and answers on 4. A hung one ends with its time limit.
const LAUNCH: &str = r#"exec timeout 300 "${REHEAT_CHROMIUM:-chromium}" "$@" 3<&0 4>&1 <&- >&2"#;
const FLAGS: &str = "--headless --remote-debugging-pipe --disable-gpu --disable-quic \
    --no-first-run --disable-background-networking --disable-component-update --disable-sync";

/// A browser with one tab. Any exception or console error of the page fails the next call.
pub struct Browser {
    process: Child,
    answers: BufReader<ChildStdout>,
    session: Option<Value>,
    has_loaded: bool,
    _data: TempDir,
}

impl Browser {
    /// Starts it with a window of this size.
    pub fn start(width: u32, height: u32) -> Result<Self> {
        let data = tempfile::tempdir()?;
        let mut process = Command::new("sh")
            .args(["-c", LAUNCH, "sh"])
            .args(FLAGS.split_whitespace())
            .arg(format!("--user-data-dir={}", data.path().display()))
            // It refuses to start as root with its sandbox.
            .args(nix::unistd::geteuid().is_root().then_some("--no-sandbox"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let mut browser = Self {
            answers: BufReader::new(process.stdout.take().context("no pipe")?),
            process,
            session: None,
            has_loaded: false,
            _data: data,
        };
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let tab = tab.context("cannot start Chromium; install it, or set REHEAT_CHROMIUM")?;
        let attach = json!({"targetId": tab["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", attach)?["sessionId"].take());
        for domain in ["Page", "Runtime", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}))?;
        }
        browser.resize(width, height)?;
        Ok(browser)
    }

    /// Sends a command of the protocol, and waits for its result.
    pub fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        let mut message = json!({"id": 1, "method": method, "params": params});
        if let Some(session) = &self.session {
            message["sessionId"] = session.clone();
        }
        let commands = self.process.stdin.as_mut().context("no pipe")?;
        commands.write_all(format!("{message}\0").as_bytes())?;
        loop {
            let mut answer = self.receive()?;
            if answer["id"] == 1 {
                ensure!(answer["error"].is_null(), "{method}: {}", answer["error"]);
                return Ok(answer["result"].take());
            }
        }
    }

    /// Changes the size of the window.
    pub fn resize(&mut self, width: u32, height: u32) -> Result<()> {
        let size =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", size)
            .map(drop)
    }

    /// Opens the file at an absolute path, and waits until it has loaded.
    pub fn open(&mut self, page: &Path) -> Result<()> {
        self.has_loaded = false;
        let url = format!("file://{}", page.display());
        let opened = self.call("Page.navigate", json!({"url": url}))?;
        ensure!(opened["errorText"].is_null(), "{url}: {opened}");
        while !self.has_loaded {
            self.receive()?;
        }
        Ok(())
    }

    /// The value of a JavaScript expression, after the page has drawn what was due.
    pub fn evaluate(&mut self, expression: &str) -> Result<Value> {
        // After input, a frame is drawn ahead of queued events such as `hashchange`. A task of the
        // lowest priority waits for those.
        let expression = format!(
            "scheduler.postTask(() => {{}}, {{priority: 'background'}})
                .then(() => new Promise(requestAnimationFrame))
                .then(() => ({expression}))"
        );
        let params = json!({"expression": expression, "returnByValue": true, "awaitPromise": true});
        let mut answer = self.call("Runtime.evaluate", params)?;
        ensure!(
            answer["exceptionDetails"].is_null(),
            "{expression}: {answer}"
        );
        Ok(answer["result"]["value"].take())
    }

    /// The text of every element that matches a CSS selector.
    pub fn texts(&mut self, selector: &str) -> Result<Vec<String>> {
        let all = format!("document.querySelectorAll({})", json!(selector));
        let texts = self.evaluate(&format!("[...{all}].map((it) => it.textContent)"))?;
        Ok(serde_json::from_value(texts)?)
    }

    /// Presses a key, such as `a` or `ArrowDown`.
    pub fn press(&mut self, key: &str) -> Result<()> {
        let (text, code) = match key {
            "Enter" => ("\r", 13),
            "Tab" => ("", 9),
            "Backspace" => ("", 8),
            _ if key.chars().count() == 1 => (key, 0),
            _ => ("", 0),
        };
        for kind in ["keyDown", "keyUp"] {
            let event =
                json!({"type": kind, "key": key, "text": text, "windowsVirtualKeyCode": code});
            self.call("Input.dispatchKeyEvent", event)?;
        }
        Ok(())
    }

    /// Presses the key of each letter.
    pub fn type_text(&mut self, text: &str) -> Result<()> {
        (text.chars()).try_for_each(|letter| self.press(&letter.to_string()))
    }

    /// Clicks an element, `x` and `y` pixels from its top left corner.
    pub fn click(&mut self, selector: &str, x: u32, y: u32) -> Result<()> {
        let point = self.evaluate(&format!(
            "((it) => {{
                it.scrollIntoView({{block: 'nearest'}});
                const {{left, top}} = it.getBoundingClientRect();
                return [left + {x}, top + {y}];
            }})(document.querySelector({}))",
            json!(selector)
        ))?;
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({"type": kind, "x": point[0], "y": point[1], "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event)?;
        }
        Ok(())
    }

    fn receive(&mut self) -> Result<Value> {
        let mut bytes = Vec::new();
        self.answers.read_until(0, &mut bytes)?;
        ensure!(bytes.pop() == Some(0), "the browser has ended");
        let message: Value = serde_json::from_slice(&bytes)?;
        match message["method"].as_str() {
            Some("Page.loadEventFired") => self.has_loaded = true,
            Some("Runtime.exceptionThrown") => bail!("the page threw {}", message["params"]),
            Some("Log.entryAdded") if message["params"]["entry"]["level"] == "error" => {
                bail!("the page logged {}", message["params"])
            }
            _ => {}
        }
        Ok(message)
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Waiting closes its pipe of commands, upon which it ends.
        let _ = self.process.wait();
    }
}
