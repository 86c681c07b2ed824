function nothing() { }
function same(a, b) { if (a == b) { return "1"; } return "0"; }

function main() {
  v = new();
  v[0] = 1; v[1] = 3 - 2;
  v[2] = 100000000000000000000; v[3] = 10000000000 * 10000000000;
  v[4] = "1"; v[5] = "" + 1;
  v[6] = 1 == 1; v[7] = 1 == 2; v[8] = nothing();
  v[9] = main; v[10] = same;
  v[11] = new(); v[12] = new();
  v[13] = typeOf(1);
  i = 0;
  while (i < 14) {
    row = ""; j = 0;
    while (j < 14) { row = row + same(v[i], v[j]); j = j + 1; }
    println(row);
    i = i + 1;
  }
}
