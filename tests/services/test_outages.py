"""The classifier while the bus or the registry is away. The servers are these tests' own."""

import json

from bus.support import Kafka, Redis, until
from cli.user import SEED, lines, model

from taxostream.bus import Message

SECRET = "s3cr3t-word"


def faults(classifier):
    status, body = classifier.get("/readyz")
    found = {part for part, word in json.loads(body)["checks"].items() if word != "ok"}
    assert status == (503 if found else 200)
    return found


def test_it_serves_and_starts_without_redis(embedded, redis_url):
    user = embedded
    with Redis({"requirepass": SECRET}) as redis:
        user.settings["registry"] = redis.url.replace("//", f"//:{SECRET}@")
        user.publish(model())
        first = user.classifier()
        until(first.ready, 180)
        until(lambda: list(user.folder.glob(".taxostream/last-good/*.model")))
        redis.kill()
        until(lambda: faults(first) == {"registry"})
        first.process.kill()

        second = user.classifier()
        user.run("send", "pages", "-", input=lines(SEED[:1]))
        assert user.tail("results", 1)[0]["model"] == model().version
        shown = second.get("/readyz")[1] + user.run("models", "list", code=1).stderr
        redis.restart(empty=True)
        until(second.ready)
        user.publish(model(2))
        second.logged(f"serving version {model(2).version}")
    assert SECRET not in shown + first.log.read_text() + second.log.read_text()


def test_it_outlives_the_broker(embedded, kafka_url):
    user = embedded
    with Kafka() as kafka:
        user.settings = {"bus": kafka.url, "partitions": 2}
        user.publish(model())
        user.settings["bus_timeout"] = 3
        classifier = user.classifier()
        del user.settings["bus_timeout"]
        user.run("send", "pages", "-", input=lines(SEED[:200]))
        until(lambda: classifier.results() >= 200, 180)
        kafka.kill()
        until(lambda: "bus" in faults(classifier))
        assert classifier.get("/healthz")[0] == 200
        kafka.start()
        until(classifier.ready)
        user.run("send", "pages", "-", input=lines(SEED[200:]))
        with user.open().open_bus() as bus:
            until(lambda: bus.lag("pages", "classifier") == 0)
            results = user.tail("results", sum(bus.end_offsets("results").values()))
        assert {result["id"] for result in results} == {page.id for page in SEED}
        classifier.process.terminate()
        assert classifier.process.wait() == 0


def test_nothing_is_committed_until_its_dead_letters_are_stored(embedded):
    user = embedded
    user.publish(model())
    path = user.folder / ".taxostream/bus/taxostream.dead-letters.sqlite"
    aside = path.rename(path.with_name("aside"))
    with user.open().open_bus() as bus:
        bus.send("pages", [Message(b"nonsense", b"k"), Message(lines(SEED[:1]), b"k")])
        classifier = user.classifier()
        classifier.logged("trying again")
        assert faults(classifier) == {"sending"}
        classifier.process.terminate()
        assert classifier.process.wait() == 0
        assert bus.lag("pages", "classifier") == 2
        aside.rename(path)
        user.classifier()
        until(lambda: bus.lag("pages", "classifier") == 0)
    assert "not valid JSON" in user.tail("dead-letters", 1)[0]["reason"]
