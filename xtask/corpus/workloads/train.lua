-- A service's chores: JSON, word counts, an event simulation, routes and templates.
-- Runs on both Lua 5.4 and Luau.

local scale = ...
local seed = 7
local function pick(limit)
  seed = seed * 16807 % 2147483647
  return seed % limit + 1
end

local syllables = { "ka", "lo", "mi", "ren", "to", "sha", "vu", "el", "dor", "pi" }
local function word()
  local text = ""
  for _ = 1, pick(3) do text = text .. syllables[pick(#syllables)] end
  return text
end

local function sorted_keys(map)
  local keys = {}
  for key in pairs(map) do keys[#keys + 1] = key end
  table.sort(keys)
  return keys
end

local function encode(value)
  if type(value) == "string" then return '"' .. value .. '"' end
  if type(value) ~= "table" then return tostring(value) end
  local parts = {}
  if value[1] ~= nil then
    for i, item in ipairs(value) do parts[i] = encode(item) end
    return "[" .. table.concat(parts, ",") .. "]"
  end
  for _, key in ipairs(sorted_keys(value)) do
    table.insert(parts, string.format("%q:%s", key, encode(value[key])))
  end
  return "{" .. table.concat(parts, ",") .. "}"
end

local function decode(text, at)
  local first = text:sub(at, at)
  if first == '"' then return text:match('^"([^"]*)"()', at) end
  if first == "[" or first == "{" then
    local result = {}
    repeat
      local key = #result + 1
      if first == "{" then key, at = decode(text, at + 1) end
      result[key], at = decode(text, at + 1)
    until text:byte(at) ~= 44
    return result, at + 1
  end
  local token, after = text:match("^([%w.]+)()", at)
  if not token then error({ at = at }) end
  return tonumber(token) or token == "true", after
end

local function json()
  local total = 0
  for id = 1, 700 do
    local text = encode({
      id = id, name = word(), active = pick(2) == 1, price = pick(900) + 0.5,
      tags = { word(), word() }, place = { x = pick(99), y = pick(99) },
    })
    if id % 25 == 0 then text = text:sub(1, 10) end
    local ok, record = pcall(decode, text, 1)
    total = total + (ok and record.place.x + #record.tags[2] or 1)
  end
  return total
end

local function word_counts()
  local words = {}
  for i = 1, 9000 do words[i] = pick(9) == 1 and word():upper() .. "." or word() end
  local counts = {}
  for found in table.concat(words, " "):gmatch("%a+") do
    found = found:lower()
    counts[found] = (counts[found] or 0) + 1
  end
  local ranking = sorted_keys(counts)
  table.sort(ranking, function(a, b)
    if counts[a] ~= counts[b] then return counts[a] > counts[b] end
    return a < b
  end)
  return counts[ranking[1]] + #ranking
end

local Heap = {}
Heap.__index = Heap

function Heap.new() return setmetatable({ size = 0 }, Heap) end

function Heap:push(item)
  self.size = self.size + 1
  local at = self.size
  while at > 1 and self[at // 2].key > item.key do
    self[at] = self[at // 2]
    at = at // 2
  end
  self[at] = item
end

function Heap:pop()
  local top, last, at = self[1], self[self.size], 1
  self.size = self.size - 1
  while at * 2 <= self.size do
    local child = at * 2
    if child < self.size and self[child + 1].key < self[child].key then child = child + 1 end
    if last.key <= self[child].key then break end
    self[at], at = self[child], child
  end
  self[at] = last
  return top
end

local function simulation()
  local queue, served = Heap.new(), 0
  for _ = 1, 150 do
    queue:push({ key = pick(50), client = coroutine.wrap(function()
      for _ = 1, 50 do coroutine.yield(math.sqrt(pick(400)) * 1.5) end
    end) })
  end
  while queue.size > 0 do
    local event = queue:pop()
    local delay = event.client()
    if delay then
      served = served + math.floor(delay)
      queue:push({ key = event.key + delay, client = event.client })
    end
  end
  return served
end

local function routes()
  local roads = {}
  for town = 1, 3000 do
    roads[town] = {}
    for i = 1, 4 do roads[town][i] = { to = pick(3000), length = pick(90) } end
  end
  local queue, distance, farthest = Heap.new(), {}, 0
  queue:push({ key = 0, town = 1 })
  while queue.size > 0 do
    local here = queue:pop()
    if not distance[here.town] then
      distance[here.town], farthest = here.key, math.max(farthest, here.key)
      for _, road in ipairs(roads[here.town]) do
        queue:push({ key = here.key + road.length, town = road.to })
      end
    end
  end
  return farthest
end

local function templates()
  local length = 0
  for i = 1, 400 do
    local template = "Dear " .. word() .. " ${name}, you owe ${owed * " .. i .. " + 3} by ${day or 'today'}."
    local body = template:gsub("%${(.-)}", function(code) return '", tostring(' .. code .. '), "' end)
    local render = load('local name, owed, day = ... return table.concat({"' .. body .. '"})')
    for _ = 1, 4 do length = length + #render(word(), pick(500)) end
  end
  return length
end

for index, task in ipairs({ json, word_counts, simulation, routes, templates }) do
  local total = 0
  for _ = 1, 2 * scale do total = total + task() end
  print(index, total)
end
