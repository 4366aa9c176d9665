"""The classifier: pages in, results out, and nothing committed before it is acknowledged."""

import time

from taxostream.feedback.review import ReviewSampler
from taxostream_services.classifier.messages import read_pages, send_results, send_reviews
from taxostream_services.classifier.tally import Tally
from taxostream_services.runtime.collector import calm_collector
from taxostream_services.runtime.dead_letters import send_dead_letters
from taxostream_services.runtime.service import Service
from taxostream_services.runtime.serving import ServingModel


def run_classifier(service: Service) -> None:
    """Classify until the service stops. After a crash a page may get its result twice."""
    settings = service.settings
    tally = Tally(service.metrics)
    sampler = ReviewSampler(settings.review_share, settings.review_per_minute)
    models = ServingModel(service)
    models.current()  # A member without a model would hold partitions that others could serve.
    calm_collector()

    for batch in service.batches("pages"):
        records, pages, refusals = read_pages(batch.records)
        model = models.current()
        results = model.classify(
            pages,
            min_confidence=settings.min_confidence,
            top=settings.top,
            explain=settings.explain,
        )
        refusals += send_results(service, records, results)
        send_dead_letters(service, "pages", refusals)
        reviews = send_reviews(service, sampler.pick(pages, results, time.monotonic()))
        tally.count(records, results, reviews, model.taxonomy)
        batch.commit()
        del model  # or, while no page comes, it would stay in memory beside its successors
