// The error comes once `run` is hot.
function run(x) {
  return x();
}

function main() {
  good = new; bad = missing;
  i = 0;
  while (i < 300) { run(good); i = i + 1; }
  println("before");
  run(bad);
}
