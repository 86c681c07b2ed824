function make(kind, n) {
  o = new();
  if (kind > 0) { o.a = 0; }
  if (kind > 1) { o.b = 0; }
  if (kind > 2) { o.c = 0; o.d = 0; }
  if (kind > 3) { o.e = 0; }
  if (kind > 4) { o.f = 0; }
  o.n = n;
  return o;
}

function main() {
  sum = 0; i = 0;
  while (i < 600) { sum = sum + make(i / 100, i).n; i = i + 1; }
  println(sum);

  squares = new(); i = 0;
  while (i < 300) { squares[i] = i * i; i = i + 1; }
  println(squares["17"] + squares[299]);

  ring = new(); ring.next = ring; ring.n = 0; i = 1;
  while (i < 500) { link = new(); link.n = i; link.next = ring.next; ring.next = link; i = i + 1; }
  sum = 0; at = ring.next;
  while (at != ring) { sum = sum + at.n; at = at.next; }
  println(sum);

  ring.method = make;
  println(ring.method(0, "no receiver").n);
  println(ring);
}
