import os

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from tests.cloud.rig import Rig, new_token, verdict

EXAMPLES = int(os.environ.get("ROTORWATCH_FUZZ_EXAMPLES", 5))
ENDLESS_OR_SELF_DEFEATING = ("/api/v1/stream", "/api/v1/logout")


def test_generated_requests_get_no_500_and_answers_fit_the_schema(postgres):
    """On Postgres, which is the stricter about what it is handed."""
    with Rig(database_url=postgres.url) as rig:
        rig.send(rig.edge.manifest())
        rig.run(2, verdict("P0", "rub"))
        schema = schemathesis.openapi.from_asgi("/openapi.json", rig.app)
        operations = [result.ok() for result in schema.get_all_operations()]
        assert len(operations) > 35
        for number, operation in enumerate(operations):
            if operation.path not in ENDLESS_OR_SELF_DEFEATING:
                _fuzz(operation, new_token(rig.cloud, name=f"fuzzer-{number}"))


def _fuzz(operation, token):
    valid, invalid = (operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode)

    @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
    @given(valid | invalid)
    def call(case):
        def check():
            headers = {"Authorization": f"Bearer {token}"}
            case.call_and_validate(headers=headers, checks=[not_a_server_error, response_schema_conformance])

        check()
        if case.path_parameters and "{id}" in case.path:  # and again at an item that exists
            case.path_parameters["id"] = 1
            check()

    call()
