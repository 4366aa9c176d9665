"""The processes that `service.py` sets beside the classifier: service_loops.py bare|metered"""

import os
import sys
import time


def bare() -> None:
    """Consume, produce, commit and nothing else, with the service's guarantees and tuning."""
    from kafka import KafkaConsumer, KafkaProducer
    from kafka.partitioner import murmur2

    from taxostream import limits
    from taxostream.bus.kafka_client import PRODUCE_BATCH_BYTES
    from taxostream_services.runtime.collector import calm_collector

    prefix = os.environ["TAXOSTREAM_PREFIX"]
    common = {
        "bootstrap_servers": os.environ["TAXOSTREAM_BUS"].removeprefix("kafka://"),
        "metrics_enabled": False,
    }
    consumer = KafkaConsumer(
        f"{prefix}pages",
        group_id=f"{prefix}bare",
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        max_poll_records=limits.POLL_MESSAGES,
        **common,
    )
    producer = KafkaProducer(
        acks="all", enable_idempotence=True, linger_ms=50, batch_size=PRODUCE_BATCH_BYTES, **common
    )
    results = f"{prefix}results"
    count = len(producer.partitions_for(results))
    calm_collector()
    while True:
        if fetched := consumer.poll(1000):
            for records in fetched.values():
                for record in records:
                    partition = (murmur2(record.key) & 0x7FFF_FFFF) % count
                    producer.send(results, record.value, record.key, None, partition)
            producer.flush()
            consumer.commit()


def metered() -> None:
    """The classifier, which ends by printing the CPU seconds that it spent on counting results.

    Two runs differ by more than the metrics cost, so their difference would say nothing.
    """
    from taxostream_services.classifier.tally import Tally
    from taxostream_services.cli import main

    count, spent = Tally.count, 0.0

    def timed(*arguments: object) -> None:
        nonlocal spent
        start = time.thread_time()
        count(*arguments)
        spent += time.thread_time() - start

    Tally.count = timed
    sys.argv[1:] = ["run", "classifier"]
    try:
        main()
    finally:
        print(f"counting {spent}", flush=True)


if __name__ == "__main__":
    {"bare": bare, "metered": metered}[sys.argv[1]]()
