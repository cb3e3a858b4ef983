"""Decides whether a copy is exact, from what the databases' own clients show."""

import re
from collections import Counter
from decimal import Decimal

DELETED_AT = "_syncline_deleted_at"

CLASSES = [
    (r".*\[\]$", "array"),
    (r"(point|geom|linestring|polygon|multi)", "geometry"),
    (r"(tiny|small|medium|big)?int(eger)?\b|year|oid", "integer"),
    (r"bool", "boolean"),
    (r"numeric|decimal|money", "decimal"),
    (r"real|float|double", "float"),
    (r"bytea|(var)?binary|(tiny|medium|long)?blob", "bytes"),
    (r"bit", "bits"),
    (r"date$|datetime|timestamp|time.* without", "moment"),
    (r"time($|\(\d\)$)", "duration"),
]


def class_of(db, declared):
    found = next((name for pattern, name in CLASSES if re.match(pattern, declared)), "text")
    builtin_shape = found == "geometry" and db.engine != "mysql" and not declared.startswith("geometry")
    return "text" if builtin_shape else found


def expression(db, name, declared, same_engine):
    column, kind = db.quote(name), class_of(db, declared)
    if db.engine == "postgres":
        if same_engine:
            return column
        if kind == "array":
            return f"to_json({column}{'::text[]' if declared.startswith('json') else ''})"
        return column + {"float": "::float8", "decimal": "::numeric", "boolean": "::int"}.get(kind, "")
    if kind in ("bytes", "geometry"):
        return f"HEX({column})"
    if kind == "bits":
        return f"LPAD(BIN({column}), {re.search(r'[0-9]+', declared)[0]}, '0')"
    return f"{column} + 0e0" if kind == "float" else f"HEX(CONVERT({column} USING utf8mb4))"


def decode(db, value, declared, same_engine):
    kind = class_of(db, declared)
    if value is None or (db.engine == "postgres" and same_engine):
        return value
    if db.engine == "postgres":
        return bytes.fromhex(value.removeprefix("\\x")) if kind in ("bytes", "geometry") else value
    if kind == "geometry":
        stored = bytes.fromhex(value)
        return stored[4:] if stored[:4] == bytes(4) else stored[4:8] + b"\x20" + stored[:4] + stored[9:]
    if kind in ("bits", "float"):
        return value
    return bytes.fromhex(value) if kind == "bytes" else bytes.fromhex(value).decode()


def dump(db, table, names, where="1 = 1", same_engine=False):
    if db.engine == "sqlite":
        return db.typed(f"SELECT {', '.join(map(db.quote, names))} FROM {db.quote(table)} WHERE {where}")
    types = db.columns(table)
    select = ", ".join(expression(db, name, types[name], same_engine) for name in names)
    return [
        tuple(decode(db, value, types[name], same_engine) for name, value in zip(names, row))
        for row in db.query(f"SELECT {select} FROM {db.quote(table)} WHERE {where}")
    ]


def microseconds(text):
    if text.startswith("P"):
        parts = re.fullmatch(r"PT(?:(-?\d+)H)?(?:(-?\d+)M)?(?:(-?[\d.]+)S)?", text).groups("0")
    else:
        parts = [("-" if text.startswith("-") else "") + part for part in text.lstrip("-").split(":")]
    return sum(Decimal(part) * unit * 10**6 for part, unit in zip(parts, (3600, 60, 1)))


def normal(value, kind):
    """One spelling for a value, whichever engine showed it."""
    if value is None:
        return None
    if kind in ("integer", "boolean", "decimal"):
        text = format(Decimal(repr(value) if isinstance(value, float) else value), "f")
        return text.rstrip("0").rstrip(".") if "." in text else text
    if kind == "float":
        return repr(float(value) + 0.0)
    if kind == "moment":
        text = re.sub(r"(:\d\d(\.\d+)?)\+00(:00)?", r"\1", value.replace("T", " "))
        return re.sub(r"\.0+\b|(\.\d*?[1-9])0+\b", lambda match: match[1] or "", text)
    if kind == "duration":
        return microseconds(value)
    if kind in ("bytes", "geometry"):
        return value if isinstance(value, bytes) else str(value).encode()
    return "\\x" + value.hex() if isinstance(value, bytes) else str(value)


def differences(source, target, table, target_table=None, where="1 = 1", renamed=None, alike=True, skipped=()):
    """Rows that only the source has, and live rows that only the target has. Unless `alike`, types may differ even
    within one engine."""
    target_table = target_table or table
    types, target_types = source.columns(table), target.columns(target_table)
    types = {name: declared for name, declared in types.items() if name not in skipped}
    target_names = [(renamed or {}).get(name, name) for name in types]
    same_engine = alike and source.engine == target.engine
    left = dump(source, table, list(types), where, same_engine)
    live = f"{DELETED_AT} IS NULL" if DELETED_AT in target_types else "1 = 1"
    right = dump(target, target_table, target_names, live, same_engine)
    if source.engine == "sqlite":  # its declarations bind nothing
        kinds = [class_of(target, target_types[name]) for name in target_names]
    else:
        kinds = [class_of(source, declared) for declared in types.values()]

    def counted(rows):
        return Counter(repr(row) if same_engine else tuple(map(normal, row, kinds)) for row in rows)

    left, right = counted(left), counted(right)
    return list((left - right).elements()), list((right - left).elements())


def assert_equal(source, target, table=None, **options):
    for name in [table] if table else source.tables():
        missing, extra = differences(source, target, name, **options)
        if missing and extra and not isinstance(missing[0], str):
            twin = next((row for row in extra if row[0] == missing[0][0]), extra[0])
            cells = [(at, a, b) for at, (a, b) in enumerate(zip(missing[0], twin)) if a != b]
            raise AssertionError(f"{name}: {len(missing)} missing, {len(extra)} extra; cells {str(cells)[:1500]}")
        assert not missing and not extra, f"{name}: missing {str(missing)[:1500]}, extra {str(extra)[:1500]}"
