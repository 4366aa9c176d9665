"""Whether all is well, at a glance."""

import time
from typing import Final

from fastapi import APIRouter
from starlette.responses import Response

from taxostream.drift.summary import worst
from taxostream_services.console.catalogue import catalogue_of
from taxostream_services.console.charts import quality_chart, traffic_chart
from taxostream_services.console.given import Here
from taxostream_services.console.labelling import MOST_COUNTED
from taxostream_services.console.rendering import render
from taxostream_services.operations.status import SILENT_SECONDS

router = APIRouter()

_LISTED: Final = 6


@router.get("/")
def overview(here: Here) -> Response:
    rollout, summary, model = here.rollout(), here.summary(), here.model()
    opened = [incident for incident in here.incidents() if incident.state == "opened"]
    openings = {i.id: i for i in (*opened, *here.local.drift.copy()) if i.state == "opened"}
    rates, history = here.traffic.rates(), summary.history if summary else []
    lately = [rate for _, rate in rates[-3:]]
    quality = quality_chart(history, openings.values(), rollout.state) if history[1:] else None
    weakest = []
    if summary and model:
        ids = [id for id in worst(summary, _LISTED) if id in model.taxonomy]
        weakest = catalogue_of(model).rows(ids, summary)
    heard = time.time() - SILENT_SECONDS
    return render(
        here,
        "overview.html",
        rollout=rollout,
        summary=summary,
        model=model,
        monitor_running=summary is not None and summary.at > heard,
        adjuster_running=rollout.pulse is not None and rollout.pulse.at > heard,
        incidents=opened[:_LISTED],
        open_count=len(opened),
        traffic=here.traffic,
        rate=sum(lately) / len(lately) if lately and "bus" not in dict(here.faults()) else None,
        traffic_chart=traffic_chart(rates) if rates[1:] else None,
        quality_chart=quality,
        weakest=weakest,
        waiting=here.queue.waiting() if here.local.ready else None,
        most_counted=MOST_COUNTED,
        names=here.namer(),
    )
