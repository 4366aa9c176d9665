"""Questions about topics and groups. kafka-python asks them, whichever client moves messages."""

import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.admin import ConfigResource, ConfigResourceType, OffsetSpec

from taxostream.bus.kafka_client import Cluster
from taxostream.bus.kafka_python import connect, explained
from taxostream.bus.port import missing_topic
from taxostream.errors import TaxostreamError

T = TypeVar("T")


class Admin:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._client: Any = None
        self._mutex = threading.RLock()

    def exists(self, name: str) -> bool:
        return self._ask(lambda client: _describe(client, name)) is not None

    def partitions(self, name: str) -> list[int]:
        return sorted(each["partition_index"] for each in self._topic(name)["partitions"])

    def topic_id(self, name: str) -> str:
        return str(self._topic(name)["topic_id"])

    def offsets(self, name: str, end: bool) -> dict[int, int]:
        spec = OffsetSpec.LATEST if end else OffsetSpec.EARLIEST
        wanted = {TopicPartition(name, part): spec for part in self.partitions(name)}
        found = self._ask(lambda client: client.list_partition_offsets(wanted))
        return {each.partition: found[each].offset for each in wanted}

    def committed(self, name: str, group: str) -> dict[int, int]:
        found = self._ask(lambda client: client.list_group_offsets(group))[group]
        return {each.partition: mark.offset for each, mark in found.items() if each.topic == name}

    def settings(self, name: str) -> dict[str, str]:
        """The topic's settings, defaults included; none if this user may not see them."""
        resource = ConfigResource(ConfigResourceType.TOPIC, name)
        found = self._ask(lambda client: client.describe_configs([resource], config_filter="all"))
        return {key: setting["value"] for key, setting in found["topic"][name].items()}

    def create(self, topics: dict[str, dict[str, object]]) -> None:
        """Return once the topics can be used. One that another made meanwhile is no error."""
        answer = self._ask(lambda client: client.create_topics(topics, raise_errors=False))
        for topic in answer["topics"]:
            error = errors.for_code(topic["error_code"])
            if error not in (errors.NoError, errors.TopicAlreadyExistsError):
                raise TaxostreamError(
                    f"{self._cluster.place}: cannot create {topic['name']} "
                    f"({topic['error_message'] or error.__name__}); ask its operators to"
                )
        self._ask(lambda client: client.wait_for_topics(list(topics), self._cluster.timeout_ms))

    def close(self) -> None:
        with self._mutex:
            if self._client is not None:
                self._client.close()
                self._client = None

    def _topic(self, name: str) -> Any:
        topic = self._ask(lambda client: _describe(client, name))
        if topic is None:
            raise missing_topic(name)
        return topic

    def _ask(self, question: Callable[[Any], T]) -> T:
        """Ask again on a new connection while the failure may pass, as after an election."""
        deadline = time.monotonic() + self._cluster.timeout / 2
        with self._mutex, explained(self._cluster):
            while True:
                if self._client is None:
                    self._client = connect(KafkaAdminClient, self._cluster)
                try:
                    return question(self._client)
                except errors.RetriableError:
                    self.close()
                    if time.monotonic() > deadline:
                        raise
                    time.sleep(0.1)


def _describe(client: Any, name: str) -> Any:
    (topic,) = client.describe_topics([name])
    error = errors.for_code(topic["error_code"])
    if error is errors.UnknownTopicOrPartitionError:
        return None
    if error is not errors.NoError:
        raise error(name)
    return topic
