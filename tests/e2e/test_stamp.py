"""The hazards of a cursor, where the cursor is Syncline's own column."""

import pytest
from workload import fill

pytestmark = pytest.mark.modes("stamp")


def test_h27_rows_from_before_the_set_up_have_no_stamp(route):
    fill(route.source, 400)
    route.settle()
    assert route.source.count("t", "_syncline_stamp IS NULL") == 400
    assert route.track("UPDATE t SET n = -1 WHERE id = 1; DELETE FROM t WHERE id = 2") == (0, 1, 1, 0)


def test_h25_h30_one_statement_stamps_many_rows(route):
    fill(route.source, 5000)
    route.settle()
    assert route.track("UPDATE t SET n = -1 WHERE id <= 4000") == (0, 4000, 0, 0)
    assert route.track("UPDATE t SET n = -2 WHERE id IN (1, 4000, 4001)") == (0, 3, 0, 0)


def test_h28_edits_in_quick_succession(route):
    fill(route.source, 400)
    route.settle()
    for value in range(1, 6):
        assert route.track(f"UPDATE t SET n = -{value} WHERE id = 1") == (0, 1, 0, 0)
