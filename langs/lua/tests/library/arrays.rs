//! How much memory arrays take.

use perigord_lua::embed::Lua;

#[test]
fn an_array_of_numbers_takes_eight_bytes_an_element_however_it_is_filled() {
    let fillings = [
        "for i = 1, n do t[i] = value(i) end",
        "for i = 0, n do t[i] = value(i) end",
        "for i = n, 1, -1 do t[i] = value(i) end",
        "for i = 1, n do t[#t + 1] = value(i) end",
        "for i = 1, n do table.insert(t, value(i)) end",
        "for i = 1, n do t[i] = value(i) end t = {table.unpack(t)}",
        "for i = 1, n do t[i] = value(i) end t = table.move(t, 1, n, 1, {})",
        "for row = 1, n // 1000 do t[row] = {} for i = 1, 1000 do t[row][i] = value(i) end end",
    ];
    for (value, bytes) in [
        ("i", 8.0),
        ("i + 0.5", 8.0),
        ("i % 2 == 0 and i or 0.5", 16.0),
    ] {
        for filling in fillings {
            let program = format!(
                "local n, t = 130000, {{}}
                 local function value(i) return {value} end
                 collectgarbage()
                 local before = collectgarbage 'count'
                 {filling}
                 collectgarbage()
                 return (collectgarbage 'count' - before) * 1024 / n, t"
            );
            let each: f64 = Lua::new().load(&program).eval().unwrap();
            assert!(
                (bytes..bytes * 1.2).contains(&each),
                "{each} for {value}: {filling}"
            );
        }
    }
}
