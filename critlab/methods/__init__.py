"""The methods, with plain arrays in and out. Start with `ccne.py` and `sctc.py`."""
