"""Seeded random values, as SQL, for every built-in type of each engine. Each can be stored by all three targets."""

import datetime
import json
import math
import struct
import uuid

CHARACTERS = "abcXYZ019 _-'\"\\\t\n\r,;%{}()éß€中🦊"


def quoted(text):
    return "'" + text.replace("'", "''") + "'"


def text(longest, alphabet=CHARACTERS):
    return lambda rng: quoted("".join(rng.choices(alphabet, k=rng.randint(0, longest))))


def one_of(*choices):
    return lambda rng: rng.choice(choices)


def literals(*choices):
    return one_of(*map(quoted, choices))


def integer(bits, unsigned=False):
    low, high = (0, 2**bits - 1) if unsigned else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
    return lambda rng: str(rng.choice([low, high, 0, rng.randint(low, high), rng.randint(0, 100)]))


def decimal(precision, scale, signs=("", "-")):
    def make(rng):
        whole = rng.randrange(10 ** rng.randint(0, precision - scale))
        fraction = "".join(rng.choices("0000123456789", k=rng.randint(0, scale)))
        return f"{rng.choice(signs)}{whole}{'.' if fraction else ''}{fraction}"

    return make


def floating(code):
    def make(rng):
        number = struct.unpack(code, rng.randbytes(struct.calcsize(code)))[0]
        return f"{rng.choice([number if math.isfinite(number) else 0.5, 0.0, 0.25, float(rng.randrange(1000))]):.17e}"

    return make


def moment(pattern, first=1, last=9999, digits=6):
    def make(rng):
        start = datetime.datetime(rng.randint(first, last), 1, 1)
        when = start + datetime.timedelta(days=rng.randrange(365), seconds=rng.randrange(86400))
        fraction = rng.choice(["", "." + "".join(rng.choices("0123456789", k=digits))]) if digits else ""
        return quoted(pattern.format(date=when.date().isoformat(), time=f"{when.time()}{fraction}"))

    return make


def duration(digits):
    def make(rng):
        fraction = "." + "".join(rng.choices("0123456789", k=digits)) if digits else ""
        sign, hours, minutes, seconds = map(rng.choice, (["", "-"], [0, 5, 837], [0, 59], [0, 7]))
        return f"'{sign}{hours}:{minutes:02}:{seconds:02}{fraction}'"

    return make


def blob(pattern, longest, shortest=0):
    return lambda rng: pattern.format(rng.randbytes(rng.randint(shortest, longest)).hex())


def bits(longest, shortest):
    return lambda rng: "b'" + "".join(rng.choices("01", k=rng.randint(shortest, longest))) + "'"


def document(rng):
    value = rng.choice([None, 2**63 + 1, 'é"\\', {"b": [1, None], "a": {"": 0.1}}, []])
    return quoted(json.dumps(value, ensure_ascii=False))


def identifier(rng):
    return f"'{uuid.UUID(int=rng.getrandbits(128), version=4)}'"


def shape(*shapes):
    return lambda rng: f"ST_GeomFromText('{rng.choice(shapes)}', {rng.choice([0, 3857])})"


POSTGRES_SETUP = """
    CREATE TYPE mood AS ENUM ('sad', 'it''s ok', '');
    CREATE DOMAIN price AS numeric(8,2) CHECK (VALUE > -1e7);
    CREATE DOMAIN feeling AS mood;
    CREATE SCHEMA kinds;
    CREATE TYPE kinds.pair AS (n integer, "the mood" mood);
    CREATE TYPE span AS RANGE (subtype = float8);
    CREATE EXTENSION citext;
    CREATE EXTENSION hstore;
"""

# These travel in binary. One column without a binary codec makes the whole table travel as text.
POSTGRES_BINARY = {
    "boolean": one_of("true", "false"),
    "smallint": integer(16),
    "integer": integer(32),
    "bigint": integer(64),
    "oid": integer(32, True),
    "real": floating("f"),
    "double precision": floating("d"),
    "numeric": decimal(300, 120),
    "numeric(12,3)": decimal(12, 3),
    "numeric(65,30)": decimal(65, 30),
    "numeric(90,0)": decimal(90, 0),
    "money": lambda rng: decimal(16, 2)(rng) + "::numeric",
    "text": text(300),
    "varchar(20)": text(20),
    "char(6)": text(6),
    'text COLLATE "POSIX"': text(5),
    "name": text(10),
    "bytea": blob("'\\x{}'", 2000),
    "date": moment("{date}"),
    "time": moment("{time}"),
    "time(0)": moment("{time}", digits=0),
    "timestamp": moment("{date} {time}"),
    "timestamp(3)": moment("{date} {time}", digits=3),
    "timestamptz": moment("{date} {time}+05:45", 2, 9998),
    "uuid": identifier,
    "json": document,
    "jsonb": document,
    "mood": literals("sad", "it's ok", ""),
    "feeling": literals("sad"),
    "price": decimal(8, 2),
    "citext": text(10),
}
POSTGRES_TEXT = {
    "bit(1)": bits(1, 1),
    "bit(13)": bits(13, 13),
    "bit(70)": bits(70, 70),
    "varbit": bits(90, 0),
    "interval": literals("1 year 2 mons -3 days 04:05:06.789", "-00:00:00.000001", "0", "24 hours", "1 day"),
    "interval day to second(2)": literals("3 days 04:05:06.78"),
    "timetz": moment("{time}-03:30"),
    "integer[]": literals("{}", "{1,NULL,-3}", "{{1,2},{3,4}}"),
    "text[]": literals('{"a,b",NULL,"NULL","\\\\"}', "{é}"),
    "numeric[]": literals("{1.50,123456789012345678901234567890.1}"),
    "jsonb[]": literals('{"null",NULL}'),
    "timestamptz[]": literals('{"2024-10-27 00:20:00+00"}'),
    "mood[]": literals("{sad,NULL}"),
    "kinds.pair": literals("(1,sad)", "(,)"),
    "span": literals("[0.30000000000000004,2)", "empty"),
    "int4range": literals("[1,5)", "empty", "(,3)"),
    "int8range": literals("[1,9007199254740993)"),
    "numrange": literals("[1.50,2.000]"),
    "daterange": literals("[2024-01-02,2024-03-04)"),
    "tsrange": literals("[2024-01-02 03:04:05.678,)"),
    "tstzrange": literals("[2024-01-02 03:04:05+02,infinity)"),
    "int4multirange": literals("{[1,2),[5,9)}"),
    "inet": literals("10.0.0.1", "::1/64"),
    "cidr": literals("10.0.0.0/8"),
    "macaddr": literals("08:00:2b:01:02:03"),
    "macaddr8": literals("08:00:2b:01:02:03:04:05"),
    "point": literals("(0.30000000000000004,-2)"),
    "line": literals("{1,2,3}"),
    "lseg": literals("[(1,2),(3,4)]"),
    "box": literals("(3,4),(1,2)"),
    "path": literals("[(1,2),(3,4)]"),
    "polygon": literals("((1,2),(3,4),(5,0))"),
    "circle": literals("<(1,2),3>"),
    "xml": literals("<a b='c'>é</a>", "bare text"),
    "tsvector": literals("'a':1 'b c':2A"),
    "tsquery": literals("a & !b"),
    "jsonpath": literals("$.a[*] ? (@ > 1)"),
    "hstore": literals('"a"=>"b", "c"=>NULL'),
    "pg_lsn": literals("16/B374D848"),
    "pg_snapshot": literals("10:20:10,14"),
    "xid8": literals("18446744073709551615"),
    "tid": literals("(1,2)"),
    "regclass": literals("pg_class"),
    '"char"': literals("a"),
}

MYSQL = {
    **{
        f"{name}{' unsigned' * unsigned}": integer(size, unsigned)
        for unsigned in (False, True)
        for name, size in {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}.items()
    },
    "tinyint(1)": integer(8),
    "int(6) zerofill": integer(16, True),
    "decimal(65,30)": decimal(65, 30),
    "decimal(10,0)": decimal(10, 0),
    "decimal(8,2) zerofill": decimal(8, 2, signs=[""]),
    "float": floating("f"),
    "double": floating("d"),
    "float(7,2)": decimal(6, 2),
    "double(12,4)": decimal(12, 4),
    "bit(1)": bits(1, 1),
    "bit(13)": bits(13, 13),
    "bit(64)": bits(64, 64),
    "year": one_of("0", "1901", "2155"),
    "date": moment("{date}"),
    "time": duration(0),
    "time(6)": duration(6),
    "datetime": moment("{date} {time}", digits=0),
    "datetime(6)": moment("{date} {time}"),
    "timestamp(3) NULL": moment("{date} {time}", 1971, 2037, 3),
    "char(6)": text(6),
    "varchar(20)": text(20),
    "varchar(9) CHARACTER SET latin1": text(9, "aé€\\ "),
    "varchar(9) CHARACTER SET utf16": text(9),
    "varchar(9) CHARACTER SET sjis": text(9, "a中表"),
    "tinytext": text(40),
    "text": text(2000),
    "mediumtext CHARACTER SET utf8mb3": text(10, "aé中"),
    "longtext": text(10),
    "binary(4)": blob("x'{}'", 4),
    "varbinary(30)": blob("x'{}'", 30),
    "tinyblob": blob("x'{}'", 200),
    "blob": blob("x'{}'", 3000),
    "mediumblob": blob("x'{}'", 9),
    "longblob": blob("x'{}'", 9),
    "enum('2','1','it''s','a,b','b\\c','é','')": literals("2", "1", "it's", "a,b", "b\\c", "é", ""),
    "enum('🦊','b')": literals("🦊"),
    "set('r','w','x')": literals("", "r,x", "w"),
    "json": document,
    "geometry": shape("POINT(120.123456789 10.5)", "LINESTRING(0 0,1 1)", "GEOMETRYCOLLECTION(POINT(1 1))"),
    "point": shape("POINT(1 2)"),
    "multipolygon": shape("MULTIPOLYGON(((0 0,1 0,1 1,0 0)))"),
}
MARIADB_ONLY = {"uuid": identifier, "inet4": literals("10.0.0.1"), "inet6": literals("::1")}

SQLITE = {
    "INTEGER": integer(64),
    "UNSIGNED BIG INT": integer(64),
    "TINYINT": integer(32),
    "REAL": floating("d"),
    "FLOAT": floating("d"),
    "NUMERIC": decimal(12, 4),
    "DECIMAL(10,2)": decimal(10, 2),
    "BOOLEAN": one_of("0", "1"),
    "TEXT": text(300),
    "VARCHAR(20)": text(20),
    "NCHAR(3)": text(12),
    "CLOB COLLATE NOCASE": text(9),
    "BLOB": blob("x'{}'", 2000),
    "DATE": moment("{date}"),
    "TIME": moment("{time}"),
    "DATETIME": moment("{date} {time}"),
    "TIMESTAMP": moment("{date}T{time}"),
    "TIMESTAMPTZ": moment("{date} {time}+00:00"),
    "UUID": identifier,
    "JSON": literals('{"a": 1}', "not json"),
    "": integer(64),
    " ": blob("x'{}'", 9),
    "  ": one_of("1", "'1'", "2.5", "x'00ff'"),
    '"my type"': text(5, "abc"),
}
