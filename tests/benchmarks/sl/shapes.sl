// A polymorphic method call on a list of objects with three layouts.
function null() {}

function squareArea(self) { return self.side * self.side; }
function rectangleArea(self) { return self.width * self.height; }
function triangleArea(self) { return self.base * self.altitude / 2; }

function shape(n, next) {
  self = new();
  kind = n - n / 3 * 3;
  if (kind == 0) {
    self.side = n;
    self.area = squareArea;
  }
  if (kind == 1) {
    self.width = n;
    self.height = n + 1;
    self.area = rectangleArea;
  }
  if (kind == 2) {
    self.base = n;
    self.altitude = n + 2;
    self.area = triangleArea;
  }
  self.next = next;
  return self;
}

function benchmark(size) {
  first = null();
  n = 0;
  while (n < 300) {
    first = shape(n, first);
    n = n + 1;
  }
  total = 0;
  pass = 0;
  while (pass < size) {
    each = first;
    while (each != null()) {
      total = total + each.area(each);
      each = each.next;
    }
    pass = pass + 1;
  }
  return total;
}
