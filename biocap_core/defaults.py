"""The operating points and the margin that are used where none is asked for, as fractions."""

DEFAULT_FMRS = (0.01, 0.001, 0.0001)
DEFAULT_FPIR = 0.01
#: The prior of a mated trial in the detection cost, as VoxCeleb's challenges set it.
DEFAULT_P_TARGET = 0.05
#: The smallest gain in rank-1 that is worth fusing for.
DEFAULT_MARGIN = 0.02
