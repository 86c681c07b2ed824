// Many small trees are built and dropped while a large one stays alive.
function null() {}

function tree(depth) {
  if (depth == 0) {
    return null();
  }
  self = new();
  self.left = tree(depth - 1);
  self.right = tree(depth - 1);
  return self;
}

function count(self) {
  if (self == null()) {
    return 0;
  }
  return 1 + count(self.left) + count(self.right);
}

function benchmark(size) {
  kept = tree(size);
  total = 0;
  n = 0;
  while (n < 20) {
    total = total + count(tree(size - 1));
    n = n + 1;
  }
  return total + count(kept);
}
