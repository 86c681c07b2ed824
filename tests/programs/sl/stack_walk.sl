function leaf(n) {
  hello = n;
  if (n == 299) { helloEqualsWorld(); println(stacktrace()); }
  return hello;
}

function middle(n, missing) { if (n > 5) { seen = "yes"; } return leaf(n); }

function main() {
  i = 0;
  while (i < 300) { result = middle(i); last = result; i = i + 1; }
  eval("sl", "function main() { x = 1; println(stacktrace()); }");
}
