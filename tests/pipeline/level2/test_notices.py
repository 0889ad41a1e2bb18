import numpy as np

from scatwind.conventions import level2
from scatwind.conventions.flags import Flag
from scatwind.pipeline.level2.notices import notices


def flagged_rows(*spans):
    flags = np.full((20, 3), Flag.LAND, np.int32)
    for span in spans:
        flags[span] |= Flag.MONITORING_EVENT
    time = np.datetime64("2017-02-20T05:00", "ns") + np.arange(20)[:, None].repeat(3, 1) * 4 * 10**9
    zeros = np.zeros(flags.shape, np.float32)
    return level2.dataset({"lat": zeros, "lon": zeros, "time": time, "wvc_quality_flag": flags}, {})


def test_a_sound_pass_has_no_notice():
    assert notices(flagged_rows()) == []


def test_each_failed_stretch_is_named_by_its_rows_and_times():
    first, second = notices(flagged_rows(slice(0, 3), slice(15, 20)).chunk())
    assert "rows 0 to 2 (2017-02-20T05:00:00 to 2017-02-20T05:00:08 UTC)" in first
    assert "rows 15 to 19" in second
