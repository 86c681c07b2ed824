same("2001-09-09 01:46:40 Sun %")(os.date("!%F %T %a %%", 1000000000))
local date = os.date("!*t", 1000000000)
same(2001, 9, 9, 1, 46, 40, 1, 252, false)(date.year, date.month, date.day, date.hour, date.min, date.sec, date.wday, date.yday, date.isdst)
same(1000000000)(os.time(os.date("*t", 1000000000)))
fails("invalid conversion specifier '%Ez'", os.date, "%Ez")
fails("cannot be represented", os.date, "%Y", 1 << 60)

date = { year = 2023, month = 14, day = 30 }
os.time(date)
same(2024, 3, 1, 12)(date.year, date.month, date.day, date.hour)
fails("field 'day' missing in date table", os.time, { year = 1, month = 1 })
fails("field 'day' is not an integer", os.time, { year = 1, month = 1, day = 1.5 })
fails("field 'year' is out-of-bound", os.time, { year = 1 << 40, month = 1, day = 1 })
same(5.0, "float", "integer")(os.difftime(7, 2), math.type(os.clock()), math.type(os.time()))

same(true)(os.execute())
same(nil, "string")(os.getenv("PERIGORD_NO_SUCH_VARIABLE"), type(os.getenv("PATH")))
same("C", "C", nil)(os.setlocale(), os.setlocale("C", "numeric"), os.setlocale("no such locale"))

local path = os.tmpname()
same(true)(os.rename(path, path .. ".moved"))
same(nil, path .. ": No such file or directory", 2)(os.remove(path))
same(true)(os.remove(path .. ".moved"))
