"""How many people can this data tell apart? Encodings and their information."""
