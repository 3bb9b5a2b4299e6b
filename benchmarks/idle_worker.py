"""A worker process with fetching and classifying taken out: every item is at once a new picture."""

import hashlib
import random
import threading
import time
from functools import partial

from classifiers.results import Scored
from classifiers.spec import ChainSpec
from pixsieve.runners.cluster_broker import TASK, Broker
from pixsieve.settings import load_settings
from store.codes import CLUSTER_POOL
from store.database import Store
from store.names.urls import parse_url
from store.queue.lanes import OriginNews
from store.queue.processes import HEARTBEAT_SECONDS, Role, beat, new_process_id
from worker.recording.record import record
from worker.results import ImageResult, Report, Result
from worker.work import Work, take_up


def made_up_report(work: Work) -> Report:
    scores = {label: random.random() / 3 for label in ChainSpec.from_json(work.chain.spec).labels}
    results: dict[int, Result] = {}
    for item in work.items.values():
        sha256 = hashlib.sha256(item.url.encode()).digest()
        scored = Scored(
            scores=scores, phash=random.getrandbits(63), width=640, height=480, skin=0.1, graphic=False
        )
        results[item.id] = ImageResult(sha256, scored, parse_url(item.url), etag=f'"{sha256.hex()[:32]}"')
    news = {
        origin: OriginNews(answered=True, opened=True, robots=None if lane.answered else "")
        for origin, lane in work.lanes.items()
    }
    return Report(results, news)


def main() -> None:
    settings, node_id = load_settings(), new_process_id()
    store, app, process_id = Store(settings.database_url), Broker(settings), f"{node_id}.1"
    app.set_default()
    app.consume_only(node_id)

    @app.task(name=TASK, shared=False)
    def run(batch_id: int, process_id: str) -> None:
        if work := store.write(partial(take_up, batch_id=batch_id, process_id=process_id)):
            store.write(partial(record, work=work, report=made_up_report(work)))

    node = app.WorkController(
        hostname=node_id, pool_cls="threads", concurrency=1, without_gossip=True, without_mingle=True
    )
    threading.Thread(target=node.start, daemon=True).start()
    while True:
        store.write(lambda connection: beat(connection, process_id, Role.WORKER, CLUSTER_POOL))
        time.sleep(HEARTBEAT_SECONDS)


if __name__ == "__main__":
    main()
