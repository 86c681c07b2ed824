-- dkjson: encodes a list of nested records, and decodes it again.
package.path = package.path .. ";/usr/share/lua/5.1/?.lua"
local json = require "dkjson"

local function order(n)
  local items = {}
  for k = 1, n % 5 + 1 do
    items[k] = { sku = "item-" .. n * k % 997, quantity = k, price = (n * k % 4000) / 8 }
  end
  return {
    id = n, paid = n % 3 == 0, items = items, tags = { "new", "région " .. n % 12 },
    customer = { name = 'Customer "' .. n .. '"', address = n % 90 .. " High Street\nSarlat" },
  }
end

function benchmark(size)
  local orders, total = {}, 0
  for n = 1, size do orders[n] = order(n) end
  for _, decoded in ipairs(json.decode(json.encode(orders, { indent = true }))) do
    total = total + #decoded.customer.name + #decoded.tags[2]
    for _, item in ipairs(decoded.items) do total = total + item.quantity * item.price * 8 end
  end
  return math.floor(total)
end
