"""The soft mode. `forks` asks whether the cells part, and `verdicts` whether they widened first."""
