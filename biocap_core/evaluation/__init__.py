"""Identification accuracy: the CMC, open-set rates, intervals and the forecast."""
