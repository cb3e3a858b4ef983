"""How Debezium reads one of the harness's databases."""

from pathlib import Path

from harness.databases import Mysql, Postgres


def source_settings(source: Postgres | Mysql, folder: Path, prefix: str) -> dict[str, object]:
    settings: dict[str, object] = {
        "name": source.name,
        "topic.prefix": prefix,
        "database.hostname": "127.0.0.1",
        "database.port": source.server.port,
        "database.password": "",
    }
    if isinstance(source, Postgres):
        return settings | {
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "database.user": "postgres",
            "database.dbname": source.name,
            "plugin.name": "pgoutput",
            "slot.name": f"debezium_{source.name}",
        }
    connector = "mariadb.MariaDbConnector" if source.server.is_mariadb else "mysql.MySqlConnector"
    return settings | {
        "connector.class": f"io.debezium.connector.{connector}",
        "database.user": "root",
        "database.server.id": 5000,
        "database.include.list": source.name,
        "database.connectionTimeZone": "Europe/Paris",
        "schema.history.internal": "io.debezium.storage.file.history.FileSchemaHistory",
        "schema.history.internal.file.filename": folder / f"{source.name}.history",
    }
