struct Tree(Option<Box<(Tree, Tree)>>);

fn tree(depth: i64) -> Tree {
    Tree((depth != 0).then(|| Box::new((tree(depth - 1), tree(depth - 1)))))
}

fn count(tree: &Tree) -> i64 {
    (tree.0.as_deref()).map_or(0, |(left, right)| 1 + count(left) + count(right))
}

fn benchmark(size: i64) -> i64 {
    let kept = tree(size);
    let total: i64 = (0..20).map(|_| count(&tree(size - 1))).sum();
    total + count(&kept)
}
