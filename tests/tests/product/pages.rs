//! The pages of the manual that quote an example.

fn read(file: &str) -> String {
    let path = format!("{}/../{file}", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(&path).expect(&path)
}

fn unindented(text: &str) -> String {
    text.lines().map(str::trim).collect::<Vec<_>>().join("\n")
}

/// A block's first line names a file in the example's folder, and `// …` stands for lines left out.
#[test]
fn each_block_of_rust_is_a_piece_of_the_file_that_it_names() {
    for (page, folder) in [("tutorial", "tutorial"), ("bytecode", "vm")] {
        let page = read(&format!("docs/{page}.md"));
        let blocks: Vec<_> = page.split("```rust").skip(1).collect();
        assert!(!blocks.is_empty());
        for block in blocks {
            let (block, _) = block.split_once("```").unwrap();
            let named = block.trim().strip_prefix("// ").expect(block);
            let (file, code) = named.split_once('\n').expect(block);
            let text = unindented(&read(&format!("langs/{folder}/{file}")));
            for piece in unindented(code).split("// …") {
                assert!(text.contains(piece.trim()), "not in {file}:\n{piece}");
            }
        }
    }
}
