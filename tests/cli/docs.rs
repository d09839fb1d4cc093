//! The docs against the program.

use crate::common::{Files, Folder, checkout};

fn pages() -> Vec<(String, String)> {
    let docs = Files::under(&checkout("docs"));
    let pages = docs.paths().into_iter().map(|name| (format!("docs/{name}"), docs.text(name).to_owned()));
    pages.chain([("README.md".to_owned(), std::fs::read_to_string(checkout("README.md")).unwrap())]).collect()
}

fn blocks<'t>(page: &'t str, language: &str) -> Vec<&'t str> {
    page.split(&format!("\n```{language}\n")).skip(1).filter_map(|rest| Some(&rest[..=rest.find("\n```")?])).collect()
}

/// A page's `sh` blocks run in order in one folder. Each of its `text output` blocks, but for `...` lines, is what they print.
#[test]
fn commands_run_and_print_what_the_pages_show() {
    let mut ran = 0;
    for (name, page) in pages() {
        let script = blocks(&page, "sh").concat().replace("cargo run --release --", "kubekiln");
        let run = Folder::like_a_checkout().shell(&format!("set -e\nexec 2>&1\n{script}"));
        assert_eq!(run.status, Some(0), "{name}:\n{}", run.stdout);
        for excerpt in blocks(&page, "text output").iter().flat_map(|block| block.split("...\n")) {
            assert!(run.stdout.contains(excerpt), "{name} shows\n{excerpt}\nbut its commands print\n{}", run.stdout);
        }
        ran += script.matches("kubekiln ").count();
    }
    assert!(ran > 20, "{ran}");
}

#[test]
fn the_reference_is_what_the_program_generates() {
    let generated = Folder::empty().run("schema --report markdown").succeeds().stdout;
    let page = std::fs::read_to_string(checkout("docs/reference/parameters.md")).unwrap();
    assert!(page == generated, "run: cargo run -- schema --report markdown > docs/reference/parameters.md");
}

#[test]
fn links_lead_to_headings_and_the_readme_lists_every_page() {
    let pages = pages();
    let (_, readme) = pages.last().unwrap();
    for (name, page) in &pages {
        assert!(name == "README.md" || readme.contains(&format!("]({name})")), "the README does not list {name}");
        for link in page.split("](").skip(1).filter_map(|rest| rest.split(')').next()) {
            let (target, anchor) = link.split_once('#').unwrap_or((link, ""));
            if !target.ends_with(".md") && !target.is_empty() {
                continue;
            }
            let path = if target.is_empty() { checkout(name) } else { checkout(name).with_file_name(target) };
            let text = std::fs::read_to_string(path).unwrap_or_else(|_| panic!("{name} links to {target}"));
            assert!(anchor.is_empty() || anchors(&text).any(|it| it == anchor), "{name} links to {link}");
        }
    }
}

/// As GitHub names the headings.
fn anchors(page: &str) -> impl Iterator<Item = String> {
    let headings = page.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches(['#', ' ']));
    let is_kept = |c: char| c.is_alphanumeric() || "-_".contains(c);
    headings.map(move |heading| heading.to_lowercase().replace(' ', "-").replace(|c| !is_kept(c), ""))
}
