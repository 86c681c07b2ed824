trait Shape {
    fn area(&self) -> i64;
}

struct Square(i64);
struct Rectangle(i64, i64);
struct Triangle(i64, i64);

impl Shape for Square {
    fn area(&self) -> i64 {
        self.0 * self.0
    }
}

impl Shape for Rectangle {
    fn area(&self) -> i64 {
        self.0 * self.1
    }
}

impl Shape for Triangle {
    fn area(&self) -> i64 {
        self.0 * self.1 / 2
    }
}

struct Link<S: ?Sized> {
    next: Option<Box<Link<dyn Shape>>>,
    shape: S,
}

fn benchmark(size: i64) -> i64 {
    let mut next: Option<Box<Link<dyn Shape>>> = None;
    for n in 0..300 {
        next = Some(match n % 3 {
            0 => Box::new(Link { next, shape: Square(n) }),
            1 => Box::new(Link { next, shape: Rectangle(n, n + 1) }),
            _ => Box::new(Link { next, shape: Triangle(n, n + 2) }),
        });
    }
    let mut total = 0;
    for _ in 0..size {
        let mut each = &next;
        while let Some(link) = each {
            total += link.shape.area();
            each = &link.next;
        }
    }
    total
}
