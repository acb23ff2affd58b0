"""The rates of each matcher, encoder or rule, and the model that follows from them.

`row` measures one of them, and a `panel` holds the rows of one input. `evaluation` makes the panel
of the matchers; `searches` and `trials` add the fusion to it, and `capacity` the information.
"""
