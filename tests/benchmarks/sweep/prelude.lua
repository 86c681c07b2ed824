-- Inputs that the entries share. Each entry's program is this file, the entry, and a line that prints `sum`.
local sum = 0

-- Words, numbers and punctuation in lines, `length` bytes in all.
local function text(length)
  local line = "The quick (brown) fox, 42 jumps; over_the 3.5 lazy dog=1.\n"
  return line:rep(length // #line + 1):sub(1, length)
end

-- A list of `make(1)` to `make(count)`, or else of those numbers.
local function list(count, make)
  local values = {}
  for i = 1, count do values[i] = make and make(i) or i end
  return values
end

local function key(i) return "key" .. i end
local function scattered(i) return i * 7919 % 100003 end

-- A table from `make(i)` to `i`, and the list of its keys.
local function map(count, make)
  local entries, keys = {}, list(count, make)
  for i = 1, count do entries[keys[i]] = i end
  return entries, keys
end

-- `count` copies of `pattern`, with each `#` replaced by the copy's number.
local function copies(count, pattern, separator)
  return table.concat(list(count, function(i) return (pattern:gsub("#", i)) end), separator or " ")
end

-- Calls `run` under `depth` more Lua calls.
local function under(depth, run)
  if depth == 0 then run() else under(depth - 1, run) end
end

-- Calls `run` with the name of a temporary file that holds `contents`.
local function with_file(contents, run)
  local name = os.tmpname()
  assert(assert(io.open(name, "wb")):write(contents)):close()
  run(name)
  os.remove(name)
end

-- A temporary file, ready to read `contents`.
local function holding(contents)
  local file = io.tmpfile():write(contents)
  file:seek("set")
  return file
end
