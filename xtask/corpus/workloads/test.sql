-- A forum: posting, browsing, moderation and statistics.
CREATE TABLE member(id INTEGER PRIMARY KEY, handle TEXT UNIQUE, karma INT DEFAULT 0, joined INT);
CREATE TABLE post(id INTEGER PRIMARY KEY, parent INT, author INT NOT NULL, at INT, body TEXT, score REAL);
CREATE TABLE follow(who INT, whom INT, PRIMARY KEY (who, whom));
CREATE TABLE tag(name TEXT PRIMARY KEY, uses INT) WITHOUT ROWID;
CREATE INDEX post_parent ON post(parent) WHERE parent IS NOT NULL;
CREATE INDEX post_author ON post(author, at DESC);
CREATE TRIGGER removed BEFORE DELETE ON post
BEGIN UPDATE member SET karma = karma - 2 WHERE id = old.author; END;

WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n LIMIT 1000)
INSERT INTO member SELECT i, printf('%s_%d', word(), i), pick(50), 1600000000 + pick(90000000) FROM n;
WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n LIMIT 4500)
INSERT INTO post
SELECT i, CASE WHEN pick(5) > 0 AND i > 1 THEN 1 + pick(i - 1) END, 1 + pick(1 + pick(1000)), 1700000000 + i * 977,
       word() || ' ' || word() || ', ' || word() || ' ' || word() || '.', pick(1000) / 8.0 FROM n;
INSERT OR IGNORE INTO follow SELECT a.id, 1 + pick(1000) FROM member a, member b WHERE b.id <= 4;

SAVEPOINT session;
-- repeat 450
INSERT INTO tag VALUES (substr(word(), 1, 3), 1) ON CONFLICT DO UPDATE SET uses = uses + 1;
-- repeat 200
SELECT m.handle, p.body FROM follow f, post p, member m
WHERE f.who = (SELECT pick(1000)) AND p.author = f.whom AND m.id = p.author ORDER BY p.at DESC LIMIT 8;
-- repeat 100
WITH RECURSIVE thread(id, depth) AS (
  SELECT 100 + pick(2000), 0 UNION ALL SELECT p.id, depth + 1 FROM post p JOIN thread t ON p.parent = t.id)
SELECT count(*), max(depth) FROM thread;
-- repeat 400
UPDATE post SET score = score + 1, body = body || '!' WHERE id = (SELECT pick(4500));
-- repeat 300
SELECT count(*), total(score) FROM post WHERE author = (SELECT pick(1000)) AND at > 1701000000;
RELEASE session;

SELECT strftime('%w', at, 'unixepoch') AS weekday, count(*), round(avg(length(body)), 1) FROM post GROUP BY 1;
SELECT handle, (SELECT count(*) FROM post WHERE author = m.id) AS posts FROM member m ORDER BY posts DESC, handle LIMIT 30;
SELECT count(DISTINCT b.whom) FROM follow a JOIN follow b ON b.who = a.whom WHERE a.who < 500;
SELECT id, sum(score) OVER (ORDER BY at ROWS 5 PRECEDING) FROM post WHERE parent IS NULL;
SELECT author, group_concat(substr(body, 1, instr(body, ' ') - 1)) FROM post WHERE score > 60 GROUP BY author;
SELECT json_group_array(json_array(name, uses)) FROM tag WHERE uses > 1;
-- repeat 3
SELECT id, replace(body, ',', ';') FROM post WHERE body GLOB '*' || (SELECT substr(word(), 1, 4)) || '*' OR score = 1;
SELECT who FROM follow EXCEPT SELECT author FROM post WHERE score > 100;
CREATE INDEX post_body ON post(lower(body));
DELETE FROM post WHERE score < 25 AND id NOT IN (SELECT parent FROM post WHERE parent IS NOT NULL);
SELECT karma / 10, count(*) FROM member GROUP BY 1;
