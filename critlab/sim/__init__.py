"""Simulated data whose tipping point, or lack of one, is known."""

from critlab.sim._counts import NULLS, TRANSITIONS, time_course
from critlab.sim._dynamics import euler_maruyama, normal_form
from critlab.sim._eight_node import eight_node, eight_node_drift, eight_node_state

__all__ = [name for name in dir() if not name.startswith("_")]
