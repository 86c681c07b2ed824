-- LuaUnit: runs tests with set-up, deep comparisons and expected errors. One in ten fails.
package.path = package.path .. ";/usr/share/lua/5.1/?.lua"
local lu = require "luaunit"

local function suite(number)
  local tests = {}
  function tests:setUp() self.record = { id = number, path = { "a", "b", { depth = 3 } } } end
  for n = 1, 10 do
    tests["test_" .. n] = function(self)
      lu.assertEquals(self.record, { id = number, path = { "a", "b", { depth = n == 10 and 4 or 3 } } })
      lu.assertItemsEquals({ 1, 2, n, "x" }, { "x", n, 2, 1 })
      lu.assertStrMatches("case " .. n, "%a+ %d+")
      lu.assertAlmostEquals(n / 3 * 3, n, 1e-9)
      lu.assertErrorMsgContains("refused", error, "refused " .. n)
    end
  end
  return { "Suite" .. number, tests }
end

function benchmark(size)
  local suites = {}
  for n = 1, size do suites[n] = suite(n) end
  local runner = lu.LuaUnit.new()
  runner:setOutputType("nil")
  runner:runSuiteByInstances(suites, "--quiet")
  return runner.result.successCount
end
