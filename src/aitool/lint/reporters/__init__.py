"""A report as text, a diff, JSON, SARIF or GitHub annotations."""

from aitool.lint.finding import Report


def render(report: Report, format: str) -> str:
    """Write `report` in the named format."""
    from aitool.lint.reporters import ci, diff, text  # `text` alone must stay quick to import.

    others = {"diff": diff.render, "json": ci.as_json, "sarif": ci.as_sarif, "github": ci.as_github}
    return text.render(report) if format == "text" else others[format](report)
