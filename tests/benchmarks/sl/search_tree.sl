// Long-lived objects that change: counts pseudo-random keys in a binary search tree.
function null() {}

function leaf(key) {
  self = new();
  self.key = key;
  self.count = 1;
  self.left = null();
  self.right = null();
  return self;
}

// Returns how often the key has been added.
function add(node, key) {
  while (node.key != key) {
    if (key < node.key) {
      if (node.left == null()) {
        node.left = leaf(key);
        return 1;
      }
      node = node.left;
    } else {
      if (node.right == null()) {
        node.right = leaf(key);
        return 1;
      }
      node = node.right;
    }
  }
  return node.count = node.count + 1;
}

function benchmark(size) {
  root = leaf(8192);
  seed = 1;
  total = 0;
  n = 0;
  while (n < size) {
    seed = seed * 48271;
    seed = seed - seed / 2147483647 * 2147483647;
    total = total + add(root, seed / 131072);
    n = n + 1;
  }
  return total;
}
