"""Code that the methods share. Any module in this folder can be imported by its name."""

import base64
import json

from secret_mask import mask, masked_error
from type_hints import BadArguments, File, call, parse_arguments


def answer(event, run):
    """Call `run` with the arguments in `event`, and answer in the form that the caller expects.

    InvokeFunction passes the arguments as they are; an HTTP trigger wraps them in an envelope.
    """
    try:
        return _respond(event, run)
    except BadArguments as error:  # The caller's mistake needs no trace of this code.
        failure = masked_error(error).with_traceback(None)
    except Exception as error:
        failure = masked_error(error)
    raise failure  # Out here, Python does not attach the unmasked error to it.


def _respond(event, run):
    payload = parse_arguments(event)
    if not _is_envelope(payload):
        result = call(run, payload)
        return _as_json(_wrapped(result) if isinstance(result, File) else result)
    try:
        return _http_response(200, call(run, _unwrap(payload)))
    except BadArguments as error:
        return _http_response(400, {"error": mask(str(error))})


def _wrapped(file):
    """InvokeFunction's result has no media type, so a file goes into an object that names it."""
    content = base64.b64encode(file).decode()
    return {"result": content, "encoding": "base64", "type": file.media_type, "name": file.name}


def _http_response(status, result):
    is_file = isinstance(result, File)
    headers = result.headers if is_file else {"Content-Type": "application/json; charset=utf-8"}
    return {
        "statusCode": status,
        "headers": headers,
        "isBase64Encoded": is_file,
        "body": base64.b64encode(result).decode() if is_file else _as_json(result),
    }


def _is_envelope(payload):
    return (
        payload.get("version") == "v1"
        and isinstance(payload.get("rawPath"), str)
        and isinstance(payload.get("requestContext"), dict)
    )


def _unwrap(envelope):
    body = envelope.get("body")
    if not body:
        return envelope.get("queryParameters") or {}
    return parse_arguments(base64.b64decode(body) if envelope.get("isBase64Encoded") else body)


def _as_json(result):
    return json.dumps(result, ensure_ascii=False, allow_nan=False)
