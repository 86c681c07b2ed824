-- Strings and patterns: writes a log, then parses, rewrites and scans it.
local levels = { "info", "warning", "error", "debug" }

function benchmark(size)
  local lines = {}
  for n = 1, size do
    lines[n] = string.format("%02d:%02d [%s] user%d took %dms", n % 24, n % 60, levels[n % 4 + 1], n % 97, n % 1000)
  end
  local log = table.concat(lines, "\n")
  local total = 0
  for hour, level, time in log:gmatch("(%d+):%d+ %[(%a+)%] %w+ took (%d+)ms") do
    total = total + tonumber(hour) + #level + tonumber(time)
  end
  local rewritten, count = log:gsub("user(%d+)", function(number) return "<" .. number .. ">" end)
  for position = 1, #rewritten do
    if rewritten:byte(position) == 60 and rewritten:sub(position + 1, position + 1) == "7" then
      total = total + 1
    end
  end
  return total + count + #rewritten:upper()
end
