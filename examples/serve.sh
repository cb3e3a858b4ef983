#!/usr/bin/env bash
# A head office with three shops, a replica and a CRM, all kept busy until you press Ctrl-C. Needs syncline, sqlite3
# and python3.
set -euo pipefail
examples=$(cd "$(dirname "$0")" && pwd)
folder=$(mktemp -d)
servers=()
trap 'kill "${servers[@]}" 2>/dev/null; wait; rm -r "$folder"' EXIT
trap 'exit 0' INT TERM
cd "$folder"
export SYNCLINE_SECRET_KEY=$RANDOM$RANDOM$RANDOM

sql() { sqlite3 -cmd '.timeout 10000' "$1.db" "$2" >/dev/null; }
rows() { echo "generate_series(1, $1)"; }

sql office "PRAGMA journal_mode = WAL;
  CREATE TABLE products (name TEXT NOT NULL PRIMARY KEY, cents INTEGER NOT NULL, stock INTEGER NOT NULL);
  CREATE TABLE sales (receipt TEXT NOT NULL PRIMARY KEY, shop TEXT, product TEXT REFERENCES products);
  INSERT INTO products VALUES ('kettle', 3450, 900000), ('mug', 750, 900000), ('teapot', 2100, 900000)"
sql web "PRAGMA journal_mode = WAL; CREATE TABLE visits (id INTEGER PRIMARY KEY, page TEXT)"
sql crm "PRAGMA journal_mode = WAL; CREATE TABLE contacts (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, age INTEGER,
    modified TEXT DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')));
  INSERT INTO contacts (name, age) VALUES ('Customer 0', 'unknown')"
for shop in north south harbour airport; do
  address=$shop.db
  [[ $shop == harbour ]] && address=site:harbour
  syncline subscriber add office.db $shop $address --where "sales=shop = '$shop'" --description "The $shop shop" \
    --on-conflict products.stock=sum --on-conflict products.cents=manual >/dev/null
done
syncline publish office.db north south airport >/dev/null
syncline subscriber deactivate office.db airport >/dev/null
sql office "UPDATE products SET cents = 700 WHERE name = 'mug'"
sql south "UPDATE products SET cents = 690 WHERE name = 'mug'"

cat >syncline.yaml <<END
jobs:
  reporting: {source: web.db, target: reports.db, capture: trigger, follow: true}
  contacts: {source: "adapter:crm", target: contacts.db, every: 5s}
  nightly-export: {source: office.db, target: sales.csv, table: sales, cron: "30 2 * * *", time-zone: Europe/Berlin}
publishers:
  office: {database: office.db, follow: true, every: 500ms}
adapters:
  crm:
    command: python3 "$examples/adapters/sample.py"
    parameters: {database: crm.db}
END
token=$(syncline token add admin)
syncline serve --listen "${SYNCLINE_DEMO_LISTEN:-127.0.0.1:0}" 2>log &
servers+=($!)
until url=$(grep -os 'http://.*' log); do
  kill -0 "${servers[0]}" 2>/dev/null || { cat log >&2 && exit 1; }
  sleep 0.1
done

# The harbour shop has a server of its own, which dials in.
mkdir harbour
echo "sites: {harbour: {database: ../harbour.db, url: '$url', token: $(syncline token add site:harbour)}}" >harbour/syncline.yaml
syncline serve -c harbour/syncline.yaml --listen :0 2>harbour/log &
servers+=($!)
until grep -qs . <(sqlite3 -readonly harbour.db 'SELECT * FROM products' 2>/dev/null); do sleep 0.1; done

printf 'The dashboard is at\n\n  %s/#token=%s\n\nPress Ctrl-C to end the demo.\n' "$url" "$token"
if [[ -t 1 ]] && command -v xdg-open >/dev/null; then xdg-open "$url/#token=$token" >/dev/null 2>&1 || true; fi
for ((beat = 0; ; ++beat)); do
  wave=$((beat % 80 < 40 ? beat % 40 : 40 - beat % 40))
  sql web "INSERT INTO visits (page) SELECT '/item/' || value FROM $(rows $((60 + 4 * wave + RANDOM % 30)));
    DELETE FROM visits WHERE id < (SELECT max(id) - 200000 FROM visits)"
  sql crm "INSERT INTO contacts (name, age) SELECT 'Customer $beat.' || value, 20 + value FROM $(rows $((RANDOM % 9)))"
  for shop in north south harbour; do
    sold=$((5 + RANDOM % 20))
    sql $shop "BEGIN IMMEDIATE; INSERT INTO sales SELECT '$shop-$beat-' || value, '$shop', 'kettle' FROM $(rows $sold);
      UPDATE products SET stock = stock - $sold WHERE name = 'kettle'; COMMIT"
  done
  sleep 0.4
done
