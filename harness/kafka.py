"""Kafka on loopback: Apache's broker from the jars that ./dev fetches, or librdkafka's mock of one."""

import itertools
import json
import os
import shutil
from typing import Any, Optional, Sequence

import confluent_kafka as kafka  # type: ignore
from confluent_kafka.admin import AdminClient  # type: ignore

from harness.servers import PEERS, Server, free_port

NUMBERS = itertools.count()
QUIET: dict[str, object] = {"log_level": 0, "fetch.wait.max.ms": 10}


class KafkaServer(Server):
    engine = "kafka"

    def __init__(self, settings: Sequence[str] = ()) -> None:
        super().__init__()
        controller = free_port()
        shutil.copytree(PEERS / "kafka", self.folder / "jars")
        lines = [
            "process.roles=broker,controller",
            "node.id=1",
            f"controller.quorum.voters=1@127.0.0.1:{controller}",
            f"listeners=OPEN://127.0.0.1:{self.port},CONTROLLER://127.0.0.1:{controller}",
            "listener.security.protocol.map=OPEN:PLAINTEXT,CONTROLLER:PLAINTEXT,SAFE:SASL_SSL",
            "inter.broker.listener.name=OPEN",
            "controller.listener.names=CONTROLLER",
            f"log.dirs={self.folder}/data",
            "num.partitions=4",
            "group.initial.rebalance.delay.ms=0",
            "transaction.state.log.min.isr=1",
            *(f"{topic}.replication.factor=1" for topic in ("offsets.topic", "transaction.state.log")),
            *(f"{topic}.num.partitions=1" for topic in ("offsets.topic", "transaction.state.log")),
            *(each.format(port=self.port, controller=controller) for each in settings),
        ]
        (self.folder / "settings").write_text("\n".join(lines))
        self.prepare(
            [*self.java(), "kafka.tools.StorageTool", "format", "-t", f"cluster{self.port:015}", "-c", "settings"]
        )
        self.start()

    def java(self) -> list[str]:
        return ["java", "-Xmx1g", "-XX:+UseSerialGC", "-cp", f"{self.folder}/jars/*"]

    def command(self) -> list[str]:
        return [*self.java(), "kafka.Kafka", "settings"]

    def is_ready(self) -> bool:
        return super().is_ready() and bool(self.admin().list_topics(timeout=60).brokers)

    def admin(self) -> Any:
        return AdminClient({"bootstrap.servers": f"127.0.0.1:{self.port}", "log_level": 0})


class MockKafka:
    """It shows aborted messages, keeps 5 MB of a partition, and cannot delete or restart."""

    def __init__(self) -> None:
        self.owner = kafka.Producer({"test.mock.num.brokers": 1, "log_level": 0})
        self.port: int = next(iter(self.owner.list_topics(timeout=30).brokers.values())).port

    def remove(self) -> None:
        del self.owner


class Topics:
    """The topics of one prefix, read and written through Kafka's own clients."""

    def __init__(self, server: KafkaServer | MockKafka) -> None:
        self.server = server
        self.prefix = f"p{os.getpid()}-{next(NUMBERS)}"
        self.brokers: dict[str, object] = {"bootstrap.servers": f"127.0.0.1:{server.port}"}
        self.address = f"kafka://127.0.0.1:{server.port}/{self.prefix}"
        self.watcher: Any = None

    def send(self, table: str, messages: Sequence[tuple[object, object]], partition: int = 0) -> None:
        def encoded(part: object) -> Optional[bytes]:
            return part if part is None or isinstance(part, bytes) else json.dumps(part, separators=(",", ":")).encode()

        producer = kafka.Producer(self.brokers | {"log_level": 0})
        for key, value in messages:
            producer.produce(f"{self.prefix}.{table}", encoded(value), encoded(key), partition)
        assert producer.flush(60) == 0

    def consumer(self) -> Any:
        settings: dict[str, object] = {"group.id": "judge", "enable.partition.eof": True, "enable.auto.commit": False}
        return kafka.Consumer(self.brokers | QUIET | settings)

    def written(self) -> int:
        """The sum of all partitions' last offsets."""
        if not self.watcher:
            self.watcher = self.consumer()
        try:
            return sum(
                self.watcher.get_watermark_offsets(kafka.TopicPartition(name, number), timeout=30)[1]
                for name, topic in self.watcher.list_topics(timeout=30).topics.items()
                if name.startswith(f"{self.prefix}.")
                for number in topic.partitions
            )
        except kafka.KafkaException:  # a new topic has no leader yet
            return 0

    def read(self, table: str) -> list[tuple[Any, Any]]:
        """The committed keys and values, in the order of each partition."""
        consumer = self.consumer()
        topic = f"{self.prefix}.{table}"
        known = consumer.list_topics(timeout=30).topics
        partitions = set(known[topic].partitions) if topic in known else set()
        consumer.assign([kafka.TopicPartition(topic, number, kafka.OFFSET_BEGINNING) for number in partitions])
        found = []
        while partitions:
            message = consumer.poll(60)
            if message.error():
                assert message.error().code() == kafka.KafkaError._PARTITION_EOF, message.error()
                partitions.discard(message.partition())
            else:
                found.append((json.loads(message.key() or "null"), json.loads(message.value() or "null")))
        consumer.close()
        return found
