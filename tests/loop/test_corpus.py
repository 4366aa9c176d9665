import random

import pytest
from loop.support import records

from taxostream import Category, Taxonomy, TaxostreamError
from taxostream.feedback.corpus import Corpus, Labelled
from taxostream.feedback.events import Feedback, Retraction, TaxonomyChange
from taxostream.feedback.selection import within_budget
from taxostream.feedback.tables import Tables


def taxonomy(*ids, **former):
    return TaxonomyChange(Taxonomy([Category(id, id.title()) for id in ids], **former).to_json())


def label(id, category, **more):
    return Feedback(id, text=f"about {id}", label=category, **more)


def corpus_of(*events):
    corpus = Corpus(Tables())
    corpus.apply(records([taxonomy("golf", "chess", "polo"), *events]))
    return corpus


def labels(corpus, **when):
    return {found.page: found.category for found in corpus.labels(**when)}


def test_the_latest_label_wins_and_a_number_is_the_same_id_as_its_text():
    corpus = corpus_of(label(7, "golf"), label("7", ["Chess"]), label("b", "polo"))
    assert labels(corpus) == {"7": "chess", "b": "polo"}
    assert labels(corpus, through=1) == {"7": "golf"}
    assert corpus.page(next(corpus.labels())).text == "about 7"


def test_a_repeat_counts_once_so_one_retraction_restores_the_label_before():
    events = [label("a", "golf"), label("a", "chess"), label("a", "chess"), Retraction("a")]
    assert labels(corpus_of(*events)) == {"a": "golf"}
    assert labels(corpus_of(*events, Retraction("a"))) == {}


def test_a_repeat_does_not_undo_a_retraction_but_a_new_event_does():
    events = [label("a", "golf"), Retraction("a"), label("a", "golf")]
    corpus = corpus_of(*events)
    assert labels(corpus) == {}
    assert "repeats a retracted label" in corpus.refused()[0][1]
    assert labels(corpus_of(*events, label("a", "golf", event="again"))) == {"a": "golf"}


def test_going_back_to_an_earlier_label_wins_unless_it_is_the_same_event():
    there_and_back = [label("a", "golf"), label("a", "chess"), label("a", "golf")]
    assert labels(corpus_of(*there_and_back)) == {"a": "golf"}
    first = label("a", "golf", event="1")
    assert labels(corpus_of(first, label("a", "chess"), first)) == {"a": "chess"}


def test_a_retraction_with_an_offset_may_come_twice():
    undo = Retraction("a", offset=2)
    assert labels(corpus_of(label("a", "golf"), label("a", "polo"), undo, undo)) == {"a": "golf"}


def test_retracting_by_source_and_time_spares_earlier_and_later_labels():
    corpus = corpus_of(
        label("a", "golf"),
        label("b", "chess", source="x"),
        label("a", "chess", source="x"),
        label("a", "polo", source="x"),
        label("c", "polo", source="y"),
        Retraction(source="x", since=3),
        label("d", "golf", source="x"),
    )
    assert labels(corpus) == {"a": "golf", "b": "chess", "c": "polo", "d": "golf"}
    assert (corpus.retracted_since(3), corpus.retracted_since(6)) == (1, 0)


def test_labels_resolve_at_their_offset_and_follow_merges():
    edited = taxonomy("golf", "darts", merged={"polo": "golf"}, retired=["chess"])
    before = [label("a", "polo"), label("b", "chess"), label("c", "darts")]
    corpus = corpus_of(*before, edited, label("d", "polo"), label("e", "darts"))
    assert labels(corpus) == {"a": "golf", "d": "golf", "e": "darts"}
    assert [offset for offset, *_ in corpus.refused()] == [3]
    corpus.apply(records([taxonomy("golf", "chess", "polo", "darts")], corpus.position))
    assert labels(corpus) == {"a": "polo", "b": "chess", "d": "golf", "e": "darts"}


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        (label("a", "gollf"), 'did you mean "Golf"'),
        (Feedback("a", label="golf"), 'no "title"'),
        (Feedback("a", text="words"), 'no "label"'),
        (b"", "empty"),
        (b"\xff{", "not valid"),
        (b'{"text": "x", "label": "golf", "kind": "guess"}', "kind"),
        (b'{"taxostream": "retraction"}', "names no labels"),
        (b'{"taxostream": "taxonomy", "taxonomy": {"categories": 3}}', "not a taxonomy"),
        (b'{"taxostream": "retraction", "id": 1, "offset": 1' + b"0" * 30 + b"}", "offset"),
        (taxonomy(), "no categories"),
        (b'{"taxostream": "prophecy"}', "does not know"),
    ],
)
def test_a_bad_event_is_set_aside_with_its_reason_and_the_rest_go_on(event, reason):
    corpus = corpus_of(event, label("z", "golf"))
    assert labels(corpus) == {"z": "golf"}
    ((offset, found, _),) = corpus.refused()
    assert offset == 1
    assert reason in found


def test_any_batching_by_any_process_gives_the_same_corpus(tmp_path):
    chance = random.Random(0)
    events = [taxonomy("golf", "chess", "polo")]
    for _ in range(600):
        id, source = chance.randrange(20), chance.choice("xyz")
        given = label(id, chance.choice(["golf", "polo"]), source=source, ts=chance.randrange(9))
        undo = chance.choice([Retraction(id)] * 9 + [Retraction(source=source)])
        events.append(given if chance.random() < 0.9 else undo)
    whole, topic = Corpus(Tables()), records(events)
    whole.apply(topic)
    sharers = [Corpus(Tables(tmp_path, "corpus")) for _ in range(2)]
    while (position := sharers[0].position) < len(topic):
        start = max(0, position - chance.randrange(10))
        chance.choice(sharers).apply(topic[start : start + 20])
    assert list(sharers[1].labels()) == list(whole.labels()) != []
    assert list(whole.labels(through=len(topic))) == list(whole.labels())


def test_a_damaged_file_names_itself_and_the_remedy(tmp_path):
    (tmp_path / "corpus-1.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(TaxostreamError, match=r"corpus-1\.sqlite.*delete the file"):
        Tables(tmp_path, "corpus")


def test_a_budget_takes_the_oldest_pages_of_the_largest_categories_only():
    sizes = {"huge": 1000, "large": 200, "rare": 3}
    order = [category for category, size in reversed(sizes.items()) for _ in range(size)]
    pages = [Labelled(at, str(at), c, "seed", None, 0, 10) for at, c in enumerate(order)]
    for budget in ((103, 10**9), (10**9, 1030)):
        kept = within_budget(lambda: pages, *budget)
        assert kept == pages[:3] + pages[153:203] + pages[-50:]
    assert within_budget(lambda: pages, 10**9, 10**9) == pages
    assert {page.category for page in within_budget(lambda: pages, 1, 1)} == set(sizes)
