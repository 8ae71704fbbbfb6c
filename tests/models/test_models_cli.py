"""Revising through a provider, as a user does."""

import pytest
from kit import RIGHT, fenced
from model_server import ModelServer

both = pytest.mark.parametrize("model", ["openai:test", "anthropic:test"])


@both
def test_a_plan_is_revised_by_one_call_that_is_never_repeated(shop, model):
    with ModelServer(lambda call: fenced(RIGHT)) as server:
        shop.env |= server.env()
        shop.cli("revise", "--model", model)
        shop.cli("revise", "--model", model)
    assert len(server.calls) == 1
    assert shop.sql("SELECT DISTINCT decision, model FROM revisions WHERE model IS NOT NULL") == [
        {"decision": "accepted", "model": model}
    ]
