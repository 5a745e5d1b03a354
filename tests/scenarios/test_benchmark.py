import json

import pytest

from tests.kit.installation import Installation


@pytest.mark.any_database
def test_each_path_is_measured_beside_its_floor(tmp_path):
    """It shows that the benchmarks still run. At this size their figures mean nothing."""
    with Installation(tmp_path, DATABASE_URL="") as installation:
        done = installation.run("benchmark", "filing", "books", "--scale=0.005", "--json")
    figures = json.loads(done.stdout)
    assert [figure["ratio"] > 0 for figure in figures if figure["floor"]] == [True] * 3
    assert [figure["value"] for figure in figures if "errors" in figure["name"]] == [0]
