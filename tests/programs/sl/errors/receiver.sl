// The error comes once `run` is hot.
function run(x) {
  x[1] = 1;
}

function main() {
  good = new(); bad = 5;
  i = 0;
  while (i < 300) { run(good); i = i + 1; }
  println("before");
  run(bad);
}
