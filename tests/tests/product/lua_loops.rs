//! Typical Lua loops compile to code without a call or an allocation.

use crate::support::check_with;
use perigord_lua::LuaLanguage;
use perigord_osr::Jit;
use perigord_osr::testing::{Mode, Run};
use perigord_test_support::backend_test;

/// Every loop of `program` counts, so it must build its data without one.
#[track_caller]
fn assert_clean(program: &str, output: &str) {
    let run = Run::compiled::<LuaLanguage>(program);
    assert_eq!(run.transcript(), output);
    let interpreted = Run::new::<LuaLanguage>(Mode::Interpreted, program);
    assert_eq!(interpreted.transcript(), output);
    run.assert_loops_are_clean();
}

/// Makes `list`, of 256 integers, without a loop.
const LIST: &str = "local list = {string.unpack(('B'):rep(255), ('\\1\\2\\3'):rep(85))}";

#[test]
fn floats() {
    assert_clean(
        "local x, y = 0.0, 1.0
         for i = 1, 1000 do x = x + math.sqrt(i * i) / 2 y = math.max(y, math.abs(-x) // 1) end
         print(x, y)",
        "250250.0\t250250.0\n",
    );
}

#[backend_test]
fn a_sum_that_starts_as_an_integer_goes_on_as_a_float_alone() {
    let run = check_with::<LuaLanguage>(
        Jit::new().synchronous(true),
        "local function fill(rows, size, element)
           for i = 1, size do
             local row = {}
             for j = 1, size do row[j] = element(i, j) end
             rows[i] = row
           end
         end
         local a, product = {}, {}
         for i = 1, 8 do a[i] = {0.5, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, i + 0.5} end
         local function dot(i, j)
           local row, column, sum = a[i], a[j], 0
           for k = 1, #row do sum = sum + row[k] * column[k] end
           return sum
         end
         for _ = 1, 200 do fill(product, 8, dot) end
         print(product[8][8])",
    );
    assert_eq!(run.output, "186.0\n");
    let code = &run.listing("fill").disassembly;
    assert!(
        code.contains("mulsd") && !code.contains("cvtsi2sd"),
        "{code}"
    );
}

#[test]
fn arrays() {
    let kernel = "local sum = 0
         for round = 1, 10 do
           for i = 2, #list do list[i] = list[i - 1] % 7 + 1 sum = sum + list[i] end
         end
         print(sum)";
    assert_clean(&format!("{LIST} {kernel}"), "10170\n");
}

#[test]
fn methods_and_short_lived_objects() {
    assert_clean(
        "local Point = {} Point.__index = Point
         function Point.new(x, y) return setmetatable({x = x, y = y}, Point) end
         function Point:plus(other) return Point.new(self.x + other.x, self.y + other.y) end
         function Point:norm() return self.x * self.x + self.y * self.y end
         local step, sum = Point.new(1, 2), 0
         for i = 1, 1000 do sum = sum + Point.new(i, 0):plus(step):norm() end
         print(sum)",
        "334839500\n",
    );
}

#[test]
fn closures() {
    assert_clean(
        "local function counter() local n = 0 return function(by) n = n + by return n end end
         local function apply(f, x) return f(x) end
         local count, sum = counter(), 0
         for i = 1, 1000 do sum = sum + apply(function(x) return x + i end, count(1)) end
         print(sum)",
        "1001000\n",
    );
}

#[test]
fn ipairs() {
    let kernel = "local sum = 0
         for round = 1, 10 do for i, value in ipairs(list) do sum = sum + i * value end end
         print(sum)";
    assert_clean(&format!("{LIST} {kernel}"), "1309860\n");
}

#[test]
fn varargs() {
    assert_clean(
        "local function total(...) return select('#', ...) + ... end
         local sum = 0
         for i = 1, 1000 do sum = sum + total(i, 0) end
         print(sum)",
        "502500\n",
    );
}

#[backend_test]
#[should_panic(expected = "left in a compiled loop")]
fn a_loop_that_keeps_its_objects_is_not_clean() {
    assert_clean("local last for i = 1, 1000 do last = {last} end", "");
}
