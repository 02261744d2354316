//! The page in headless Chromium, used by mouse and by keyboard.

use anyhow::Result;
use reheat_browser::Browser;
use reheat_loader::journal::Refusal;
use tempfile::NamedTempFile;

use super::*;

const NAMES: &str = "#table-body .name";
const FRAME_HEIGHT: u32 = 20;

fn open(browser: &mut Browser, title: &str, profile: &str, evidence: &Evidence) -> Result<()> {
    let mut file = NamedTempFile::with_suffix(".html")?;
    with_report(profile, evidence, |it| it.write_page(title, &mut file))?;
    browser.open(file.path())
}

fn text(browser: &mut Browser, selector: &str) -> Result<String> {
    Ok(browser.texts(selector)?.concat())
}

fn press_all(browser: &mut Browser, keys: &str) -> Result<()> {
    keys.split(' ').try_for_each(|key| browser.press(key))
}

/// The function that the flame graph has at a point, `share` of the way across.
fn frame_at(browser: &mut Browser, share: f64, depth: u32) -> Result<String> {
    browser.evaluate(&format!(
        "((canvas, {{left, top, width}} = canvas.getBoundingClientRect()) =>
            canvas.dispatchEvent(new MouseEvent('mousemove',
                {{clientX: left + width * {share}, clientY: top + {}}}))
        )(document.getElementById('flame'))",
        depth * FRAME_HEIGHT + 5
    ))?;
    text(browser, "#flame-status .name")
}

/// One browser serves all, since starting it takes longer than any of them.
#[test]
fn the_page_works() -> Result<()> {
    let browser = &mut Browser::start(1200, 900)?;
    searches_and_sorts(browser)?;
    zooms(browser)?;
    needs_no_mouse(browser)?;
    keeps_markup_as_text(browser)?;
    reaches_the_last_of_many(browser)
}

fn searches_and_sorts(browser: &mut Browser) -> Result<()> {
    open(browser, "a.prof", PROFILE, &evidence())?;
    assert_eq!(browser.texts(NAMES)?, ["main", "scan", "parse", "item"]);
    browser.click("#sort-own button", 3, 3)?;
    assert_eq!(browser.texts(NAMES)?, ["scan", "parse", "item", "main"]);
    browser.click("#sort-own button", 3, 3)?;
    assert_eq!(browser.texts(NAMES)?, ["main", "item", "parse", "scan"]);
    browser.click("#sort-name button", 3, 3)?;
    assert_eq!(browser.texts(NAMES)?, ["item", "main", "parse", "scan"]);

    browser.click("#search", 3, 3)?;
    browser.type_text("S a")?;
    assert_eq!(browser.texts(NAMES)?, ["parse", "scan"]);
    assert_eq!(text(browser, "#matches")?, "2 of 4");
    browser.click(NAMES, 3, 3)?;
    assert_eq!(text(browser, "#account h2")?, "parse");
    assert_eq!(browser.texts(".neighbours a")?, ["item", "main", "item"]);
    browser.click(".neighbours a", 3, 3)?;
    assert_eq!(text(browser, "#account h2")?, "item");
    Ok(())
}

fn zooms(browser: &mut Browser) -> Result<()> {
    open(browser, "a.prof", PROFILE, &evidence())?;
    assert_eq!(frame_at(browser, 0.8, 1)?, "parse");
    browser.click("#flame", 10, 2 * FRAME_HEIGHT + 5)?;
    assert_eq!(text(browser, "#account h2")?, "scan");
    assert_eq!(frame_at(browser, 0.8, 1)?, "main");
    browser.click("#flame-reset", 3, 3)?;
    assert_eq!(frame_at(browser, 0.8, 1)?, "parse");
    Ok(())
}

fn needs_no_mouse(browser: &mut Browser) -> Result<()> {
    open(browser, "a.prof", PROFILE, &evidence())?;
    press_all(browser, "Tab ArrowDown ArrowRight Enter")?;
    assert_eq!(text(browser, "#account h2")?, "parse");
    assert_eq!(frame_at(browser, 0.1, 1)?, "parse");
    browser.press("Escape")?;
    assert_eq!(frame_at(browser, 0.1, 1)?, "main");

    press_all(browser, "/ a Enter ArrowDown")?;
    assert_eq!(text(browser, "#account h2")?, "scan");
    press_all(browser, "Tab Enter")?;
    assert_eq!(browser.texts(NAMES)?, ["main", "parse", "scan"]);
    press_all(browser, "/ Enter End Enter Tab Enter")?;
    assert_eq!(text(browser, "#account h2")?, "main", "scan's caller");
    Ok(())
}

fn keeps_markup_as_text(browser: &mut Browser) -> Result<()> {
    // Short enough to be shown whole.
    let name = "</script><b/id=made>`";
    let line = "<!--<script></SCRIPT><i id=made>\\u003c \u{2028}&lt;";
    let profile = format!("{name}:90:1\n 1: 90 {name}:90\n");
    let reason = Verdict::Refused(Refusal::Forbidden(line.into()));
    let evidence = Evidence {
        log: Some(vec![
            module(line, false),
            call(&[(name, 1)], name, 90, reason),
            function(name, Outcome::Changed),
        ]),
        ..with_source(name, &[0, 1], line, &format!("{{\n{line}"))
    };
    open(browser, line, &profile, &evidence)?;
    assert_eq!(text(browser, "#title")?, line);
    for place in [NAMES, "#account h2", "#findings a", ".sites a"] {
        assert_eq!(text(browser, place)?, name);
    }
    assert_eq!(browser.texts(".line")?[1], format!("902{line}"));
    let in_path_module_reason_and_source = 4;
    let shown = text(browser, "#account")?.matches(line).count();
    assert_eq!(shown, in_path_module_reason_and_source);
    assert!(browser.texts("#made")?.is_empty());
    Ok(())
}

fn reaches_the_last_of_many(browser: &mut Browser) -> Result<()> {
    let function = |count| format!("f{count}:{count}:1\n 1: {count} g:1\n");
    let profile: String = (1..=5000).map(function).collect();
    open(browser, "a.prof", &profile, &evidence())?;
    assert!(browser.texts(NAMES)?.len() < 50);
    press_all(browser, "/ Enter End ArrowUp")?;
    assert_eq!(text(browser, "[aria-selected=true] .name")?, "f1");
    assert_eq!(text(browser, ".sites a")?, "g");

    browser.resize(360, 700)?;
    let overflow = "document.documentElement.scrollWidth > innerWidth";
    assert_eq!(browser.evaluate(overflow)?, false);
    Ok(())
}
