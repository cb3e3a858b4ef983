"""How Debezium reads one of the harness's databases."""

import contextlib
import shutil
import urllib.request
from pathlib import Path

from harness.databases import Mysql, Postgres
from harness.kafka import Topics
from harness.servers import PEERS, Server, wait_until

JARS = PEERS / "debezium"
SINK_JARS = PEERS / "debezium-sink"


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


def sink_settings(target: Postgres, topic: str, table: str) -> dict[str, object]:
    return {
        "name": target.name,
        "connector.class": "io.debezium.connector.jdbc.JdbcSinkConnector",
        "topics": topic,
        "collection.name.format": table,
        "connection.url": f"jdbc:postgresql://127.0.0.1:{target.server.port}/{target.name}?reWriteBatchedInserts=true",
        "connection.username": "postgres",
        "connection.password": "none",
        "insert.mode": "upsert",
        "primary.key.mode": "record_key",
        "delete.enabled": "true",
        "schema.evolution": "basic",
    }


class Connect(Server):
    """Kafka Connect with one of Debezium's connectors. It writes a database's changes to the topics, or with
    `sink_settings` and no source, a topic to a database."""

    engine = "connect"

    def __init__(self, source: Postgres | Mysql | None, topics: Topics, settings: dict[str, object]) -> None:
        super().__init__()
        self.topics = topics
        shutil.copytree(JARS if source else SINK_JARS, self.folder / "jars")
        worker = {
            **topics.brokers,
            "listeners": f"http://127.0.0.1:{self.port}",
            "key.converter": "org.apache.kafka.connect.json.JsonConverter",
            "value.converter": "org.apache.kafka.connect.json.JsonConverter",
            "offset.storage.file.filename": self.folder / "offsets",
            "plugin.discovery": "service_load",
            "connector.client.config.override.policy": "All",
        }
        connector = (source_settings(source, self.folder, topics.prefix) if source else {}) | settings
        for name, lines in (("worker", worker), ("connector", connector)):
            (self.folder / f"{name}.properties").write_text("".join(f"{key}={value}\n" for key, value in lines.items()))
        self.start()

    def command(self) -> list[str]:
        java = ["java", "-Xmx2g", "-XX:+UseParallelGC", "-cp", f"{self.folder}/jars/*"]
        return [*java, "org.apache.kafka.connect.cli.ConnectStandalone", "worker.properties", "connector.properties"]

    def wait_for(self, table: str, messages: int) -> None:
        def has_them() -> bool:
            with contextlib.suppress(OSError):
                with urllib.request.urlopen(f"http://127.0.0.1:{self.port}/connectors?expand=status") as answer:
                    status = answer.read().decode()
                if '"FAILED"' in status:
                    raise RuntimeError(status)
            return len(self.topics.read(table)) >= messages

        wait_until(has_them, f"{messages} messages from Debezium", 60)
