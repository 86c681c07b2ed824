-- Closures: made in a loop, composed, and sharing variables that change.
local function adder(amount)
  return function(n) return n + amount end
end

local function compose(first, second)
  return function(n) return second(first(n)) end
end

local function account(balance)
  return function(amount) balance = balance + amount end, function() return balance end
end

function benchmark(size)
  local kept, total = {}, 0
  for n = 1, 64 do kept[n] = adder(n) end
  for n = 1, size do
    local deposit, balance = account(n % 10)
    deposit(compose(adder(n % 7), kept[n % 64 + 1])(1))
    if n % 16 == 0 then kept[n % 61 + 1] = adder(balance() % 100) end
    total = total + balance()
  end
  return total
end
