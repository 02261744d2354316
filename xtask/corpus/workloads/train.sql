-- A shop: loading, order entry, then reports.
CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT NOT NULL, city TEXT, credit REAL);
CREATE TABLE product(id INTEGER PRIMARY KEY, title TEXT, kind INT, price REAL, stock INT, details TEXT);
CREATE TABLE sale(id INTEGER PRIMARY KEY, customer INT REFERENCES customer, day TEXT, state TEXT DEFAULT 'new');
CREATE TABLE item(sale INT, line INT, product INT, amount INT CHECK (amount > 0), PRIMARY KEY (sale, line)) WITHOUT ROWID;
CREATE TABLE audit(product INT, old REAL, new REAL);
CREATE INDEX sale_customer ON sale(customer, day);
CREATE TRIGGER repriced AFTER UPDATE OF price ON product
BEGIN INSERT INTO audit VALUES (old.id, old.price, new.price); END;
CREATE VIEW revenue AS
  SELECT s.id, s.customer, s.day, p.kind, i.amount * p.price AS total
  FROM sale s JOIN item i ON i.sale = s.id JOIN product p ON p.id = i.product;

BEGIN;
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1500)
INSERT INTO customer SELECT i, word() || ' ' || word(), substr(word(), 1, 2), pick(100000) / 100.0 FROM n;
INSERT INTO product
SELECT id, upper(word()), pick(25), 1 + pick(9000) / 100.0, pick(500),
       json_object('colour', word(), 'weight', pick(900)) FROM customer WHERE id <= 600;
INSERT INTO sale(customer, day)
SELECT 1 + pick(1500), date('2024-01-01', '+' || pick(365) || ' days') FROM customer, (VALUES (1), (2));
INSERT INTO item SELECT id, column1, 1 + pick(600), 1 + pick(9) FROM sale, (VALUES (1), (2), (3));
CREATE INDEX item_product ON item(product);
CREATE INDEX customer_name ON customer(name COLLATE NOCASE);
COMMIT;

-- repeat 400
INSERT INTO sale(customer, day) VALUES (1 + pick(1500), '2025-01-0' || (1 + pick(9)));
-- repeat 400
SELECT name, credit FROM customer WHERE id = (SELECT 1 + pick(1500));
-- repeat 250
SELECT s.day, p.title, i.amount FROM sale s JOIN item i ON i.sale = s.id JOIN product p ON p.id = i.product
WHERE s.customer = (SELECT 1 + pick(1500)) ORDER BY s.day DESC LIMIT 5;
-- repeat 250
UPDATE product SET stock = stock - 1, price = round(price * 1.01, 2) WHERE id = (SELECT 1 + pick(600));
-- repeat 150
DELETE FROM item WHERE sale = (SELECT 1 + pick(3000)) AND line > 1;

SELECT kind, count(*), round(sum(total), 2), round(avg(total), 2) FROM revenue GROUP BY kind ORDER BY 3 DESC;
SELECT substr(day, 1, 7) AS month, count(DISTINCT customer) FROM sale GROUP BY month;
SELECT c.name, round(sum(r.total)) AS spent FROM customer c LEFT JOIN revenue r ON r.customer = c.id
GROUP BY c.id HAVING spent > 900 ORDER BY spent DESC, c.name LIMIT 50;
SELECT city, name, rank() OVER (PARTITION BY city ORDER BY credit DESC) FROM customer;
SELECT title, details ->> 'colour' FROM product WHERE details ->> 'weight' BETWEEN 100 AND 400 ORDER BY 2, 1;
SELECT count(*) FROM customer c WHERE NOT EXISTS (SELECT 1 FROM sale WHERE customer = c.id AND day > '2024-06');
-- repeat 8
SELECT name FROM customer WHERE name LIKE '%' || (SELECT substr(word(), 1, 3)) || '%' ORDER BY name;
SELECT product FROM item WHERE amount > 7 INTERSECT SELECT product FROM audit;
UPDATE sale SET state = CASE WHEN day < '2024-09' THEN 'paid' ELSE 'sent' END WHERE customer % 3 <> 0;
DELETE FROM item WHERE sale IN (SELECT id FROM sale WHERE state = 'paid');
SELECT state, count(*), min(day), max(day) FROM sale GROUP BY state;
