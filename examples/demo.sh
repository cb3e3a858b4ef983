#!/usr/bin/env bash
# Syncs a small SQLite shop, changes it, and syncs again. Needs syncline and sqlite3 on the PATH.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
cd "$folder"

show() {
  printf '\n$ %s\n' "$*"
  "$@" 2>/dev/null
}

sqlite3 shop.db <<'END'
CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT NOT NULL, cents INTEGER NOT NULL);
CREATE TABLE orders (id INTEGER PRIMARY KEY, product_id INTEGER REFERENCES products, quantity INTEGER, day DATE);
INSERT INTO products VALUES (1, 'kettle', 3450), (2, 'teapot', 2200), (3, 'mug', 750);
INSERT INTO orders SELECT value, 1 + value % 2, 1 + value % 5, date('2026-01-01', (value / 100) || ' days')
  FROM generate_series(1, 10000);
END
echo "shop.db has 3 products and 10,000 orders. The first run copies it."
show syncline sync shop.db replica.db

printf '\nThe shop changes a price, adds a product and drops another. The next run sends only that.\n'
sqlite3 shop.db "UPDATE products SET cents = 2990 WHERE id = 1; INSERT INTO products VALUES (4, 'tray', 1500);
  DELETE FROM products WHERE id = 3"
show syncline sync shop.db replica.db

printf '\nThe replica:\n'
sqlite3 -box replica.db "SELECT id, name, cents, _syncline_deleted_at FROM products"
