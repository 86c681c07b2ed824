// Every operator on every pair of numbers around the edges of 64 bits.
function bit(truth) { if (truth) { return 1; } return 0; }

function show(a, b) {
  quotient = "-";
  if (b != 0) { quotient = a / b; }
  order = "" + bit(a < b) + bit(a <= b) + bit(a > b) + bit(a >= b) + bit(a == b) + bit(a != b);
  println((a + b) + " " + (a - b) + " " + a * b + " " + quotient + " " + order);
}

function main() {
  numbers = new();
  numbers[0] = 0;
  numbers[1] = 1;
  numbers[2] = 0 - 1;
  numbers[3] = 7;
  numbers[4] = 0 - 2;
  numbers[5] = 2147483648;
  numbers[6] = 4294967297;
  numbers[7] = 9223372036854775807;
  numbers[8] = 0 - 9223372036854775808;
  numbers[9] = 9223372036854775808;
  numbers[10] = 0 - 9223372036854775809;
  numbers[11] = 1000000000000000000000000000000;
  i = 0;
  while (i < 12) {
    j = 0;
    while (j < 12) { show(numbers[i], numbers[j]); j = j + 1; }
    i = i + 1;
  }
}
