struct Node {
    key: i64,
    count: i64,
    left: Option<Box<Node>>,
    right: Option<Box<Node>>,
}

fn leaf(key: i64) -> Box<Node> {
    Box::new(Node { key, count: 1, left: None, right: None })
}

fn add(mut node: &mut Node, key: i64) -> i64 {
    while node.key != key {
        let child = if key < node.key { &mut node.left } else { &mut node.right };
        match child {
            Some(child) => node = child,
            None => return child.insert(leaf(key)).count,
        }
    }
    node.count += 1;
    node.count
}

fn benchmark(size: i64) -> i64 {
    let (mut root, mut seed, mut total) = (leaf(8192), 1i64, 0);
    for _ in 0..size {
        seed *= 48271;
        seed -= seed / 2147483647 * 2147483647;
        total += add(&mut root, seed / 131072);
    }
    total
}
