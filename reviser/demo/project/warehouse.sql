CREATE TABLE orders (id VARCHAR, account VARCHAR, amount INTEGER, placed DATE);
INSERT INTO orders VALUES
    ('ORD-01', 'ACC-01', 400, '2026-02-20'), ('ORD-02', 'ACC-02', 900, '2026-02-11'),
    ('ORD-03', 'ACC-03', 2400, '2026-01-28'), ('ORD-04', 'ACC-04', 3000, '2026-02-02'),
    ('ORD-05', 'ACC-05', 650, '2025-11-14'), ('ORD-06', 'ACC-06', 800, '2025-12-31'),
    ('ORD-07', 'ACC-07', 500, '2026-02-05'), ('ORD-08', 'ACC-08', 600, '2026-01-19'),
    ('ORD-09', 'ACC-09', 1200, '2026-01-01'), ('ORD-10', 'ACC-10', 1500, '2026-02-16');

CREATE TABLE refunds (order_id VARCHAR NOT NULL, amount INTEGER NOT NULL, issued DATE NOT NULL);
INSERT INTO refunds VALUES
    ('ORD-07', 200, '2026-02-09'), ('ORD-08', 150, '2026-01-26'), ('ORD-08', 250, '2026-02-10'),
    ('ORD-10', 300, '2026-02-23');

-- Accounts 1 to 12 went live two at a time, every twelve days from the first of December.
CREATE TABLE usage AS
SELECT
    printf('ACC-%02d', a) AS account,
    DATE '2025-12-01' + d::INTEGER AS day,
    ['dashboards', 'exports', 'search'][f] AS feature,
    ((a * 7 + d * 3 + f * 5) % 11 + 1) * (1 + (a + f) % 3) * (1 + a % 4) AS events
FROM range(1, 13) AS accounts(a), range(90) AS days(d), range(1, 4) AS features(f)
WHERE d >= (a - 1) // 2 * 12;
