"""axe-core, which .ci/run installs."""

from functools import cache
from pathlib import Path

import pytest

AXE = Path(__file__).parents[2] / ".tools/axe/node_modules/axe-core/axe.min.js"
_RUN = (
    "rules => axe.run(document, {resultTypes: ['violations'], runOnly: rules || undefined, preload: false})"
)


@cache
def _source():
    if not AXE.exists():
        pytest.skip("axe-core is not installed; see .ci/run")
    return AXE.read_text()


def serious_faults(page, rules=None):
    """Of the page as it stands. What is evaluated from outside is not subject to its security policy."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(f"() => {{{_source()}\n}}")
    return [
        (fault["id"], node["html"][:150], node["failureSummary"][:250])
        for fault in page.evaluate(_RUN, rules)["violations"]
        if fault["impact"] in ("serious", "critical")
        for node in fault["nodes"][:3]
    ]
