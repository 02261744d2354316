-- A game's chores: particles, a search tree, a save file, spelling, a calculator and a cache.
-- Runs on both Lua 5.4 and Luau.

local scale = ...
local state = 12345
local function random(limit)
  state = state * 48271 % 2147483647
  return 1 + state % limit
end

local function name()
  local letters = {}
  for i = 1, 3 + random(5) do letters[i] = string.char(96 + random(i % 2 == 0 and 5 or 20)) end
  return table.concat(letters)
end

local Vector = {}
Vector.__index = Vector
local function vector(x, y) return setmetatable({ x = x, y = y }, Vector) end
function Vector.__add(a, b) return vector(a.x + b.x, a.y + b.y) end
function Vector:scaled(factor) return vector(self.x * factor, self.y * factor) end
function Vector:length() return math.sqrt(self.x * self.x + self.y * self.y) end

local function particles()
  local all, bounces = {}, 0
  for i = 1, 200 do
    all[i] = { place = vector(random(60), random(60)), speed = vector(random(9) - 5, random(9) - 5) }
  end
  for _ = 1, 60 do
    for _, particle in ipairs(all) do
      particle.place = particle.place + particle.speed:scaled(0.7)
      if particle.place:length() > 90 then
        particle.speed, bounces = particle.speed:scaled(-0.9), bounces + 1
      end
    end
  end
  return bounces
end

local function insert(node, key)
  if not node then return { key = key, count = 1 } end
  if key < node.key then
    node.left = insert(node.left, key)
  elseif key > node.key then
    node.right = insert(node.right, key)
  else
    node.count = node.count + 1
  end
  return node
end

local function walk(node)
  if not node then return end
  walk(node.left)
  coroutine.yield(node.key, node.count)
  walk(node.right)
end

local function search_tree()
  local root, total = nil, 0
  for _ = 1, 3500 do root = insert(root, name()) end
  for key, count in coroutine.wrap(function() walk(root) end) do total = total + #key * count end
  return total
end

local function save_file()
  local lines = {}
  for i = 1, 1500 do
    lines[i] = ("%s; level=%d; gold=%.2f; guild=%s"):format(name(), random(60), random(9999) / 7, name():sub(1, 2))
  end
  local players = {}
  for line in table.concat(lines, "\n"):gmatch("[^\n]+") do
    local player = { name = line:match("^%l+"):gsub("^.", string.upper), id = #players }
    for key, value in line:gmatch("(%w+)=([^;]+)") do player[key] = tonumber(value) or value end
    table.insert(players, player)
  end
  table.sort(players, function(a, b)
    return a.level > b.level or a.level == b.level and a.id < b.id
  end)
  local guilds, total = {}, 0
  for _, player in ipairs(players) do guilds[player.guild] = (guilds[player.guild] or 0) + player.level end
  for guild, levels in pairs(guilds) do total = total + levels * guild:byte() end
  return total + players[1].id
end

local function spelling()
  local total = 0
  for _ = 1, 700 do
    local a, b, row = name(), name(), {}
    for j = 0, #b do row[j] = j end
    for i = 1, #a do
      local diagonal = row[0]
      row[0] = i
      for j = 1, #b do
        local change = diagonal + (a:byte(i) == b:byte(j) and 0 or 1)
        diagonal, row[j] = row[j], math.min(change, row[j] + 1, row[j - 1] + 1)
      end
    end
    total = total + row[#b]
  end
  return total
end

local function formula(depth)
  if depth == 0 or random(6) == 1 then return random(2) == 1 and "x" or tostring(random(9)) end
  if random(5) == 1 then return "math.abs(" .. formula(depth - 1) .. ")" end
  return "(" .. formula(depth - 1) .. ({ " + ", " - ", " * " })[random(3)] .. formula(depth - 1) .. ")"
end

local function calculator()
  local total = 0
  for _ = 1, 350 do
    local compute = load("local x = ... local y = " .. formula(3) .. " if y < -9 then error('low') end return y")
    for x = 1, 3 do
      local ok, value = pcall(compute, x)
      total = total + (ok and value % 100 or 0)
    end
  end
  return total
end

local function memoised(capacity, compute)
  local known, order = {}, {}
  return function(...)
    local key = select("#", ...) .. ":" .. table.concat({ ... }, ",")
    if known[key] == nil then
      if #order == capacity then known[table.remove(order, 1)] = nil end
      known[key], order[#order + 1] = compute(...), key
    end
    return known[key]
  end
end

local function cache()
  local damage, total = memoised(24, function(attack, armour) return attack * 100 // (10 + armour) end), 0
  for _ = 1, 5000 do total = total + damage(random(8), random(5)) end
  return total
end

for index, task in ipairs({ particles, search_tree, save_file, spelling, calculator, cache }) do
  local total = 0
  for _ = 1, 2 * scale do total = total + task() end
  print(index, total)
end
