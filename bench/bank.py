"""pgbench's tables and transaction, for the lines that capture changes."""

import re
import subprocess

from harness.databases import Database, Mysql, Postgres
from harness.servers import program

TABLES = [f"pgbench_{name}" for name in ("accounts", "branches", "history", "tellers")]
SCALE = 10


def pgbench(db: Postgres, *arguments: str) -> str:
    command = [program("pgbench", db.server.programs), *arguments, db.address]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def create(db: Postgres) -> None:
    pgbench(db, "-i", "-q", "-s", str(SCALE))
    db.run("ALTER TABLE pgbench_history ADD id bigserial PRIMARY KEY; VACUUM ANALYZE")


def transactions_per_second(db: Postgres, seconds: int) -> float:
    found = re.search(r"tps = ([\d.]+)", pgbench(db, "-n", "-c", "2", "-T", str(seconds)))
    assert found
    return float(found[1])


def make_backlog(db: Postgres, transactions: int, half: int = -1) -> None:
    """Each transaction makes four changes. With `half` 0 or 1, only to the rows whose keys have that parity."""
    pick = "1 + floor(random() * {})::int" if half < 0 else f"2 * floor(random() * {{}} / 2)::int + 2 - {half}"
    account, teller, branch = (pick.format(SCALE * size) for size in (100_000, 10, 1))
    db.run(
        f"SET synchronous_commit = off; DO $$ DECLARE a int; t int; b int; d int; BEGIN FOR i IN 1..{transactions} LOOP"
        f" a := {account}; t := {teller}; b := {branch}; d := 1 + floor(random() * 5000);"
        " UPDATE pgbench_accounts SET abalance = abalance + d WHERE aid = a;"
        " UPDATE pgbench_tellers SET tbalance = tbalance + d WHERE tid = t;"
        " UPDATE pgbench_branches SET bbalance = bbalance + d WHERE bid = b;"
        " INSERT INTO pgbench_history (tid, bid, aid, delta, mtime) VALUES (t, b, a, d, now());"
        " COMMIT; END LOOP; END $$; VACUUM ANALYZE; CHECKPOINT"
    )


def create_in_mariadb(db: Mysql) -> None:
    db.run(
        "CREATE TABLE pgbench_accounts (aid int PRIMARY KEY, bid int, abalance int, filler char(84));"
        "CREATE TABLE pgbench_tellers (tid int PRIMARY KEY, bid int, tbalance int, filler char(84));"
        "CREATE TABLE pgbench_branches (bid int PRIMARY KEY, bbalance int, filler char(88));"
        "CREATE TABLE pgbench_history (tid int, bid int, aid int, delta int, mtime datetime(6), filler char(22),"
        " id bigint AUTO_INCREMENT PRIMARY KEY);"
        f"INSERT INTO pgbench_accounts SELECT seq, 1 + seq DIV 100000, 0, '' FROM seq_1_to_{SCALE * 100_000};"
        f"INSERT INTO pgbench_tellers SELECT seq, 1 + seq DIV 10, 0, NULL FROM seq_1_to_{SCALE * 10};"
        f"INSERT INTO pgbench_branches SELECT seq, 0, NULL FROM seq_1_to_{SCALE}"
    )


def make_backlog_in_mariadb(db: Mysql, transactions: int) -> None:
    account, teller, branch = (f"1 + floor(rand() * {SCALE * size})" for size in (100_000, 10, 1))
    db.run(
        f"SET GLOBAL innodb_flush_log_at_trx_commit = 0;\nDELIMITER //\nFOR i IN 1..{transactions} DO SET @a ="
        f" {account}, @t = {teller}, @b = {branch}, @d = 1 + floor(rand() * 5000); START TRANSACTION; UPDATE"
        " pgbench_accounts SET abalance = abalance + @d WHERE aid = @a; UPDATE pgbench_tellers SET tbalance = tbalance"
        " + @d WHERE tid = @t; UPDATE pgbench_branches SET bbalance = bbalance + @d WHERE bid = @b; INSERT INTO"
        " pgbench_history (tid, bid, aid, delta, mtime) VALUES (@t, @b, @a, @d, now(6)); COMMIT; END FOR//\nDELIMITER"
        " ;\nSET GLOBAL innodb_flush_log_at_trx_commit = 1"
    )


def checksum(db: Database) -> object:
    pairs = [("aid", "abalance"), ("bid", "bbalance"), ("id", "delta"), ("tid", "tbalance")]
    sums = [f"sum(CAST({key} AS decimal(20)) * {value})" for key, value in pairs]
    return [db.query(f"SELECT count(*), {total} FROM {table}") for table, total in zip(TABLES, sums)]
