"""Fast versions of the slow steps, each tested against its plain version in `methods`."""
