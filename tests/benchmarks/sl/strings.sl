// Converts numbers to text, joins strings and compares them.
function label(n) {
  return "item " + n / 10 + ":" + (n - n / 10 * 10);
}

function benchmark(size) {
  matches = 0;
  n = 0;
  while (n < size) {
    if (label(n) + "!" == "item " + n / 10 + ":7!") {
      matches = matches + 1;
    }
    n = n + 1;
  }
  return matches;
}
