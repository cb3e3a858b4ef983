#!/usr/bin/env bash
# Two shops sell offline and merge; then one is restored from a backup and recovered. Needs syncline and sqlite3.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
cd "$folder"

show() {
  printf '\n$ %s\n' "$*"
  "$@" 2>&1
}

sell() { # SHOP RECEIPT PRODUCT QUANTITY
  sqlite3 "$1.db" "BEGIN; INSERT INTO sales VALUES ('$1-$2', '$3', $4);
    UPDATE products SET stock = stock - $4 WHERE name = '$3'; COMMIT"
}

sqlite3 office.db <<'END'
CREATE TABLE products (name TEXT NOT NULL PRIMARY KEY, cents INTEGER NOT NULL, stock INTEGER NOT NULL);
CREATE TABLE sales (receipt TEXT NOT NULL PRIMARY KEY, product TEXT NOT NULL REFERENCES products, quantity INTEGER);
INSERT INTO products VALUES ('kettle', 3450, 20), ('mug', 750, 100);
END
echo "The head office has 20 kettles and 100 mugs, and two shops. Stock is a counter, so each sale counts."
show syncline subscriber add office.db north north.db --on-conflict products.stock=sum
show syncline subscriber add office.db south south.db
show syncline publish office.db
sqlite3 north.db '.backup last-night.db'

printf '\nBoth shops go offline. North sells 2 kettles and south 3, and each changes the price of a mug.\n'
sell north 1 kettle 2
sell south 1 kettle 3
sqlite3 north.db "UPDATE products SET cents = 700 WHERE name = 'mug'"
sleep 0.1
sqlite3 south.db "UPDATE products SET cents = 690 WHERE name = 'mug'"
show syncline publish office.db north
show syncline publish office.db south
show syncline publish office.db north
show syncline conflicts office.db
show sqlite3 -box north.db 'SELECT * FROM products'

printf "\nNorth's disk fails. It is restored from last night's backup, and sells a kettle before anyone notices.\n"
sqlite3 north.db '.restore last-night.db'
sell north 2 kettle 1
show syncline publish office.db || echo "Exit status $?."
show syncline subscriber recover office.db north --dry-run
show syncline subscriber recover office.db north
show syncline publish office.db south

printf '\nNo sale is lost, and none counts twice.\n'
for site in office north south; do
  sqlite3 "$site.db" "SELECT '$site: ' || (SELECT count(*) FROM sales) || ' sales, ' || stock || ' kettles'
    FROM products WHERE name = 'kettle'"
done
