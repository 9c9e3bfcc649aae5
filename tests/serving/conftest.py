import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from abcrl.games.protocol.ports import find_free_port
from abcrl.onnx_models.watcher import BrainWatcher
from abcrl.serving.server import Server
from onnx_models.toy_brains import save_model


@pytest.fixture
def start_server(tmp_path):
    stop_event, messages = threading.Event(), queue.Queue()
    with ThreadPoolExecutor(1) as pool:
        futures = []

        def start(options=None, /, **brains):
            files = [save_model(model, tmp_path / f"{name}.onnx") for name, model in brains.items()]
            server = Server(
                port=find_free_port(),
                brains=BrainWatcher(files),
                log=messages.put,
                stop_event=stop_event,
                **options or {},
            )
            futures.append(pool.submit(server.run))
            wait_for_message("waiting")
            return server, wait_for_message

        def wait_for_message(substring):
            while substring not in (message := messages.get(timeout=30)):
                pass
            return message

        yield start
        stop_event.set()
        futures[0].result(timeout=10)
