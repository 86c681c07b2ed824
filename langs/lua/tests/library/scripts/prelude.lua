-- Helpers for the library scripts, which pass on stock Lua 5.4 too.

-- Checks all the values of a call: `same(1, 2)(f())`. Integers and floats differ.
function same(...)
  local expected = table.pack(...)
  return function(...)
    local actual = table.pack(...)
    if actual.n ~= expected.n then
      error(("expected %d values, got %d"):format(expected.n, actual.n), 2)
    end
    for i = 1, actual.n do
      local a, e = actual[i], expected[i]
      if a ~= e or math.type(a) ~= math.type(e) then
        error(("value %d: expected %s, got %s"):format(i, tostring(e), tostring(a)), 2)
      end
    end
  end
end

function fails(text, f, ...)
  local ok, message = pcall(f, ...)
  if ok or not tostring(message):find(text, 1, true) then
    error(("expected an error with %q, got %s"):format(text, tostring(message)), 2)
  end
end

-- Calls `f` with its first arguments until it is compiled, then with each other list of
-- arguments, and checks that a cold copy of `f` gives the same results and errors.
function agrees(source, warm, ...)
  local chunk = "local a, b, c = ... return " .. source
  local hot = load(chunk, "=case")
  for _ = 1, 3000 do hot(table.unpack(warm, 1, 3)) end
  for _, arguments in ipairs { warm, ... } do
    local cold = load(chunk, "=case")
    same(pcall(cold, table.unpack(arguments, 1, 3)))(pcall(hot, table.unpack(arguments, 1, 3)))
  end
end
