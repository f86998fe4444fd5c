"""Growth as it really comes: the programs of corpus/growth, and their twins."""

import pytest
from labelled_runs import assert_answer, rows_of


@pytest.mark.parametrize("row", rows_of("growth"), ids=lambda row: row["file"])
def test_program(jobs, row):
    assert_answer(jobs, "growth", row["arguments"], row["want"], row["holder"])
