//! The page of `explain --html`.

use crate::explain::{HEALTHY, sprawling_program};
use crate::folder::Folder;
use perigord_test_support::backend_test;
use std::collections::HashSet;

/// Its name, its text and one of its strings are markup. Without a back end the page quotes only lines
/// that were sampled, so the loop is long and has markup of its own.
const MARKUP: &str = r#"local f = load([[
  local sum = 0 -- </p></div><script>document.title = 'run'</script>
  for i = 1, 900000 do sum = sum + #tostring(i) end -- <script>document.title &amp; "
]], [[="><img src=x>]])
f()"#;

fn page_of(program: &str) -> (Folder, String) {
    let folder = Folder::with("a.lua", program);
    folder
        .run("explain --sync-compile --html p.html a.lua")
        .is(0, "", "optimised");
    let page = std::fs::read_to_string(folder.path().join("p.html")).unwrap();
    (folder, page)
}

fn values_of<'a>(text: &'a str, attribute: &str) -> Vec<&'a str> {
    let rests = text.split(attribute).skip(1);
    rests.map(|rest| rest.split('"').next().unwrap()).collect()
}

#[backend_test]
fn the_page_leads_from_a_line_of_source_to_its_machine_code_and_back() {
    let (_, page) = page_of(HEALTHY);
    check_links(&page);
    let (_, code) = page.split_once("<summary>Code of twice").unwrap();
    let line_with = |text: &str| code.lines().find(|line| line.contains(text)).unwrap();
    let follow = |line: &str, arrow: &str| {
        let (before, _) = line.split_once(&format!("\">{arrow}</a>")).expect(line);
        line_with(&format!(" id=\"{}\"", before.rsplit('#').next().unwrap()))
    };
    let node = follow(line_with("return x + x"), "›");
    assert!(follow(node, "‹").contains("return x + x"), "{node}");
    let instruction = line_with(" = add ");
    assert!(follow(instruction, "‹").contains(": Add "), "{instruction}");
    assert_eq!(follow(follow(instruction, "›"), "‹"), instruction);
}

#[track_caller]
fn check_markup_stays_text(html: &str) {
    assert!(
        !html.contains("<script") && !html.contains("<img"),
        "{html}"
    );
    assert!(
        html.contains("img src=x") && html.contains("document.title"),
        "{html}"
    );
}

#[test]
fn guest_text_stays_text_on_the_page() {
    check_markup_stays_text(&page_of(MARKUP).1);
}

#[test]
#[cfg(unix)]
#[ignore = "needs chromium on PATH"]
fn a_browser_reads_the_page_as_it_was_meant() {
    use std::os::unix::fs::MetadataExt;
    use std::process::Command;
    let (folder, page) = page_of(MARKUP);
    let is_root = folder.path().metadata().unwrap().uid() == 0;
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom \
                 --disable-background-networking --disable-component-update --user-data-dir=browser";
    let output = Command::new("chromium")
        .args(
            flags
                .split_whitespace()
                .chain(is_root.then_some("--no-sandbox")),
        )
        .arg(folder.path().join("p.html"))
        .current_dir(folder.path())
        .output();
    let document = String::from_utf8(output.unwrap().stdout).unwrap();
    check_markup_stays_text(&document);
    assert!(document.contains("<title>Where the time went</title>"));
    assert_eq!(values_of(&document, " id=\""), values_of(&page, " id=\""));
}

#[track_caller]
fn check_links(page: &str) {
    let ids: HashSet<_> = values_of(page, " id=\"").into_iter().collect();
    for link in values_of(page, " href=\"") {
        assert!(link.starts_with('#') && ids.contains(&link[1..]), "{link}");
    }
}

#[backend_test]
fn the_page_of_any_program_is_small_and_whole() {
    let huge = "x = x + t[i % 7] * 3 // (i + 1);\n".repeat(300);
    let huge = format!(
        "local t, x = {{ [0] = 0, 1, 2, 3, 4, 5, 6 }}, 0 function a(i)\n{huge} end for i = 1, 9 do a(i) end\n"
    );
    let folder = Folder::with("a.lua", &(huge + &sprawling_program()));
    let outcome = folder.run("explain --stress=compile --html p.html a.lua");
    outcome.is(0, "", "optimised");
    let page = std::fs::read_to_string(folder.path().join("p.html")).unwrap();
    assert!(page.len() < 3_000_000, "{}", page.len());
    for part in [
        "<summary>Code of ",
        " not shown</p>",
        "Colder functions not shown",
    ] {
        assert!(page.contains(part), "no '{part}'");
    }
    check_links(&page);
}
