"""The mathematics: arrays in, arrays out. No files, clocks, logging, data frames or global random state."""
