import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from serving.scripted_client import ScriptedClient, make_constant_model


def test_health_check_before_during_and_after_game(start_server):
    server, wait_for_message = start_server(Toy=make_constant_model(1))
    with grpc.insecure_channel(f"127.0.0.1:{server.port}") as channel:
        stub, statuses = HealthStub(channel), []

        def check_health():
            statuses.append(stub.Check(HealthCheckRequest(), timeout=10).status)

        updates = stub.Watch(HealthCheckRequest(), timeout=30)
        assert next(updates).status == HealthCheckResponse.SERVING
        check_health()
        game = ScriptedClient(server.port, {1: check_health, 3: lambda: None})
        wait_for_message("waiting")
        check_health()
        assert (statuses, game.taken) == ([HealthCheckResponse.SERVING] * 3, [[[1] * 4]])
        server.stop_event.set()
        assert next(updates).status == HealthCheckResponse.NOT_SERVING
