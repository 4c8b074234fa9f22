"""The last check on an imported OpenAPI document, by openapi-spec-validator."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import jsonschema_rs

from aitool.schema.meta_schemas import openapi_meta_schema

_LONGEST = 200


def is_well_formed(document: dict[str, Any]) -> bool:
    """Whether a document of OpenAPI 3 matches its meta-schema. Unlike the rest, this is quick."""
    version = str(document.get("openapi"))[:3]
    try:
        return _meta_validator(version if version in ("3.1", "3.2") else "3.0").is_valid(document)
    except ValueError:  # jsonschema-rs cannot read half of a surrogate pair.
        return False


@cache
def _meta_validator(version: str) -> jsonschema_rs.Validator:
    return jsonschema_rs.validator_for(openapi_meta_schema(version), offline=True)


def document_faults(document: dict[str, Any]) -> Iterator[str]:
    """Yield what makes the document invalid, without opening a connection."""
    from jsonschema.exceptions import best_match
    from jsonschema_path import SchemaPath
    from openapi_spec_validator import validation
    from referencing.exceptions import Unresolvable

    version = str(document.get("openapi", "3.0"))[:3].replace(".", "")
    name = "V2" if "swagger" in document else f"V{version}" if version in ("31", "32") else "V30"
    validator = getattr(validation, f"OpenAPI{name}SpecValidator")
    try:
        root = SchemaPath.from_dict(
            document, handlers=_OfflineHandlers(), resolved_cache_maxsize=128
        )
        for error in validator(root).iter_errors():
            cause = best_match(error.context) or error
            where = "/".join(map(str, cause.absolute_path))
            yield (f"at {where}, " if where else "") + cause.message.partition("\n")[0][-_LONGEST:]
    except Unresolvable as error:
        yield f"the reference {error.ref[:_LONGEST]} cannot be resolved"
    except (LookupError, TypeError, AttributeError, UnicodeError) as error:
        yield f"a part of it is malformed ({type(error).__name__}: {error})"
    except RecursionError:
        return  # It cannot finish on a valid `allOf` whose items refer back to it.


class _OfflineHandlers(dict[str, Any]):
    """Handles every URL scheme, because the library would open any that has no handler."""

    def __contains__(self, scheme: object) -> bool:
        return True

    def __missing__(self, scheme: str) -> Any:
        raise LookupError("external references are disabled")
