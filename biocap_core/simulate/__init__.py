"""Seeded simulators whose truth is known. All that they return is labelled simulated."""
