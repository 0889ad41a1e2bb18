"""The bits of `wvc_quality_flag`, with OSI SAF's values and names."""

from enum import IntFlag

import numpy as np

from scatwind.conventions.arrays import BoolArray, IntArray


class Flag(IntFlag):
    FAR_FROM_MODEL = 1 << 6
    REDUNDANT = 1 << 7
    NO_BACKGROUND = 1 << 8
    RAIN = 1 << 9
    RAIN_FLAG_UNUSABLE = 1 << 10
    SMALL_WIND = 1 << 11
    LARGE_WIND = 1 << 12
    INVERSION_FAILED = 1 << 13
    ICE = 1 << 14
    LAND = 1 << 15
    VARIATIONAL_REJECTED = 1 << 16
    REJECTED = 1 << 17
    MONITORING_EVENT = 1 << 18
    MONITORING_UNUSED = 1 << 19
    NOISY_BEAM = 1 << 20
    POOR_AZIMUTH_DIVERSITY = 1 << 21
    NO_TRIPLET = 1 << 22


MEANINGS = {
    Flag.FAR_FROM_MODEL: "distance_to_gmf_too_large",
    Flag.REDUNDANT: "data_are_redundant",
    Flag.NO_BACKGROUND: "no_meteorological_background_used",
    Flag.RAIN: "rain_detected",
    Flag.RAIN_FLAG_UNUSABLE: "rain_flag_not_usable",
    Flag.SMALL_WIND: "small_wind_less_than_or_equal_to_3_m_s",
    Flag.LARGE_WIND: "large_wind_greater_than_30_m_s",
    Flag.INVERSION_FAILED: "wind_inversion_not_successful",
    Flag.ICE: "some_portion_of_wvc_is_over_ice",
    Flag.LAND: "some_portion_of_wvc_is_over_land",
    Flag.VARIATIONAL_REJECTED: "variational_quality_control_fails",
    Flag.REJECTED: "knmi_quality_control_fails",
    Flag.MONITORING_EVENT: "product_monitoring_event_flag",
    Flag.MONITORING_UNUSED: "product_monitoring_not_used",
    Flag.NOISY_BEAM: "any_beam_noise_content_above_threshold",
    Flag.POOR_AZIMUTH_DIVERSITY: "poor_azimuth_diversity",
    Flag.NO_TRIPLET: "not_enough_good_sigma0_for_wind_retrieval",
}

#: Bit 16 doubts the direction alone, bit 17 the cell, and bit 18 a stretch of the pass. Such a wind stays in
#: Level 2, and nowhere else. Our ice always has bit 17 too; another maker's may not.
UNTRUSTED = Flag.REJECTED | Flag.VARIATIONAL_REJECTED | Flag.MONITORING_EVENT | Flag.ICE


def flagged(flags: IntArray, bits: Flag) -> BoolArray:
    """Where any of `bits` is set."""
    return (flags & int(bits)) != 0


def trusted(flags: IntArray, *, speed_only: bool = False) -> BoolArray:
    """Where a wind may be used, if the cell has one.

    Parameters
    ----------
    flags
        Values of `wvc_quality_flag`, as an array or a DataArray.
    speed_only
        Also pass a wind whose direction alone is in doubt.

    Examples
    --------
    >>> good = l2.where(trusted(l2.wvc_quality_flag))
    """
    return ~flagged(flags, UNTRUSTED & ~Flag.VARIATIONAL_REJECTED if speed_only else UNTRUSTED)


def bits_where(condition: BoolArray, bits: Flag) -> IntArray:
    """`bits` where the condition holds, and 0 elsewhere."""
    return condition * np.int32(bits)
