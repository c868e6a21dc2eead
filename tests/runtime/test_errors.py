import json

import pytest

from fleet.runtime import errors

TOO_LARGE = {"details": {"causes": [{"reason": "ResourceVersionTooLarge"}]}}
ANSWERS = [
    (400, {}, errors.Invalid),
    (401, {}, errors.Unauthorized),
    (403, {}, errors.Forbidden),
    (404, {}, errors.NotFound),
    (405, {}, errors.ApiError),
    (409, {}, errors.Conflict),
    (409, {"reason": "AlreadyExists"}, errors.AlreadyExists),
    (410, {}, errors.Gone),
    (413, {}, errors.Invalid),
    (422, {}, errors.Invalid),
    (429, {}, errors.Throttled),
    (503, {}, errors.ServerError),
    (504, TOO_LARGE, errors.Gone),
]


@pytest.mark.parametrize(("code", "fields", "kind"), ANSWERS)
def test_an_answer_is_sorted_by_what_to_do_about_it(code, fields, kind):
    body = json.dumps({"kind": "Status", "code": code, "message": "why", **fields}).encode()
    error = errors.error_from_response(code, body, None)
    assert (type(error), str(error)) == (kind, "why")


@pytest.mark.parametrize("body", [b"", b"[]", b"\xff", b"<html>" * 1000])
def test_a_gateways_page_is_a_short_error(body):
    error = errors.error_from_response(502, body, None)
    assert isinstance(error, errors.ServerError)
    assert str(error).startswith("HTTP 502")
    assert len(str(error)) < 250


@pytest.mark.parametrize(("header", "seconds"), [("3", 3), ("86400", 30), (None, 1), ("tomorrow", 1), ("-1", 1)])
def test_retry_after_is_honoured_within_reason(header, seconds):
    assert errors.error_from_response(429, b"", header).retry_after == seconds
