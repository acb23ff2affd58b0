"""What the two report notebooks compute, store and say."""
