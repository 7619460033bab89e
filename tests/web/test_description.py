"""Schemathesis sends what the OpenAPI description allows, and what it does not."""

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

pytestmark = pytest.mark.slow

schemathesis = pytest.importorskip("schemathesis")

EXAMPLES = 6


def test_no_request_meets_a_server_error_or_an_undescribed_answer(server, repo, story, monkeypatch):
    from schemathesis.checks import not_a_server_error
    from schemathesis.specs.openapi.checks import (
        response_schema_conformance,
        status_code_conformance,
    )

    checks = [not_a_server_error, response_schema_conformance, status_code_conformance]
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    headers = {"Authorization": f"Bearer {server.token}"}
    schema = schemathesis.openapi.from_url(f"{server.url}/openapi.json", headers=headers)
    schema.config.generation.update(with_security_parameters=False)
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) > 15
    statuses = set()

    for operation in operations:
        cases = [operation.as_strategy(generation_mode=m) for m in schemathesis.GenerationMode]

        @settings(
            max_examples=EXAMPLES, suppress_health_check=list(HealthCheck), phases=[Phase.generate]
        )
        # The simplest example is always tried, so each route gets one that is valid and placed.
        @given(st.one_of(cases), st.sampled_from([True, False]))
        def send(case, placed):
            for fields in case.query, case.body:
                if not isinstance(fields, dict):
                    continue
                # Random names lead nowhere, so some requests get a real place. None leaves it.
                if placed:
                    for name in "cwd", "project", "revision", "commit", "since", "until":
                        fields.pop(name, None)
                if "cwd" in fields or (placed and "sessions" in case.path):
                    fields["cwd"] = f"{repo.path}/{str(fields.get('cwd', '')).replace('..', '')}"
            statuses.add(case.call_and_validate(headers=headers, checks=checks).status_code)

        send()
    assert statuses >= {200, 202, 404, 422}
